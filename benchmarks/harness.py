"""What every benchmark shares: the answer files, fair timing and the form of a result."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ANSWER_FILES = ("library_tasks", "chat_answers", "stdlib_answers", "reference_solutions")


@dataclass(frozen=True)
class Result:
    """One line of the benchmark table."""

    work: str
    measured: str
    goal: str = ""


def read_rows(data: Path, name: str) -> list[dict[str, Any]]:
    with (data / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_answers(data: Path, *names: str) -> list[str]:
    """The responses of the named files, or of every answer file."""
    return [row["response"] for name in names or ANSWER_FILES for row in read_rows(data, name)]


def best_seconds(
    *jobs: Callable[[], object], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each job's fastest run. The jobs take turns, so a noisy spell slows them all alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for position, job in enumerate(jobs):
            started = clock()
            job()
            best[position] = min(best[position], clock() - started)
    return best
