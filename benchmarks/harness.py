"""What every benchmark shares: the answer files, fair timing and the form of a result."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lure_hf import Reward, create_reuse_reward, create_rewrite_reward
from lure_hf.tasks import task_rows

ANSWER_FILES = ("library_tasks", "chat_answers", "stdlib_answers", "reference_solutions")
SANDBOX_SIZES = (16, 160)


@dataclass(frozen=True)
class Result:
    """One line of the benchmark table."""

    work: str
    measured: str


def read_rows(data: Path, name: str) -> list[dict[str, Any]]:
    with (data / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_answers(data: Path, *names: str) -> list[str]:
    """The responses of the named files, or of every answer file."""
    return [row["response"] for name in names or ANSWER_FILES for row in read_rows(data, name)]


def task_answers(tasks: int) -> list[dict[str, Any]]:
    """Two rows for each of some training tasks: its solution, and the one written by hand."""
    rows = task_rows("train", "unstated")
    return [
        {**row, "response": f"```python\n{row[column]}\n```"}
        for row in rows[:: len(rows) // tasks][:tasks]
        for column in ("solution", "by_hand")
    ]


def sandbox_loads(data: Path) -> Iterator[tuple[str, Reward, list[dict[str, Any]]]]:
    """Each reward that runs code, by its name on the command line, with two sizes of input."""
    with_functions = [answer for answer in read_answers(data) if "def " in answer]
    for size in SANDBOX_SIZES:
        yield "reuse", create_reuse_reward(), task_answers(size // 2)
        answers = with_functions[:: len(with_functions) // size][:size]
        yield "rewrites", create_rewrite_reward(), [{"response": answer} for answer in answers]


def row_fields(reward: Reward, row: dict[str, Any]) -> dict[str, Any]:
    return {field.name: row[field.name] for field in reward.fields if field.name in row}


def call_directly(reward: Reward, rows: list[dict[str, Any]]) -> None:
    for row in rows:
        reward(row["response"], **row_fields(reward, row))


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
