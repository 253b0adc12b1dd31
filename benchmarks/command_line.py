"""The command line: its start, its cost over the direct call, and its growth with the input."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from benchmarks.harness import Result, best_seconds, call_directly, read_answers, sandbox_loads
from lure_hf import Reward, create_library_reward
from lure_hf.sandbox import shut_down

COMMAND = [sys.executable, "-m", "lure_hf"]
SIZES = (500, 5_000, 50_000)
SAMPLES_PER_PROMPT = 4
READ_ONLY = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def run(data: Path) -> list[Result]:
    answers = read_answers(data)
    (start,) = best_seconds(lambda: _quietly([*COMMAND, "--help"]))
    results = [Result("`lure-hf --help`", f"{start * 1000:.0f} ms")]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        results.append(_against_direct_call(answers, folder, SIZES[-1]))
        results += [_in_sandbox(*load, folder) for load in sandbox_loads(data)]
        report = ["--by", "topic", "--html", str(folder / "report.html")]
        scores, comparisons = [], []
        for rows in SIZES:
            scores.append(_cost(["score", _write(folder / "a.jsonl", answers, rows), *report]))
            before = _write(folder / "a.jsonl", answers, rows // 10)
            after = _write(folder / "b.jsonl", answers[::-1], rows // 10)
            comparisons.append(_cost(["compare", before, after, *report]))
    for name, costs, fewer in ("score", scores, 1), ("compare", comparisons, 10):
        sizes = " / ".join(f"{rows // fewer:,}" for rows in SIZES)
        growth = costs[-1].seconds / costs[-2].seconds
        results.append(
            Result(
                f"`{name} --by --html` on all cores, {sizes} rows a file",
                f"{' / '.join(map(str, costs))}; the last step takes {growth:.1f} times as long",
            )
        )
    return results


def _against_direct_call(answers: list[str], folder: Path, rows: int) -> Result:
    path, reward = _write(folder / "a.jsonl", answers, rows), create_library_reward()
    direct, command, reading = best_seconds(
        lambda: [reward(answer) for answer in islice(cycle(answers), rows)],
        lambda: _quietly([*COMMAND, "score", path, "--workers", "1"]),
        lambda: _quietly([sys.executable, "-c", READ_ONLY, path]),
        rounds=1,
    )
    return Result(
        f"`score` on one core, {rows:,} rows",
        f"{(command - reading) / direct - 1:+.0%} ({command:.1f} s, of which `json` alone takes "
        f"{reading:.1f} s, against {direct:.1f} s)",
    )


def _in_sandbox(name: str, reward: Reward, rows: list[dict[str, Any]], folder: Path) -> Result:
    path = folder / "a.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    shut_down()  # The command has to start its sandbox, so the direct call does too.
    direct, command = best_seconds(
        lambda: call_directly(reward, rows),
        lambda: _quietly([*COMMAND, "score", str(path), "--reward", name]),
        rounds=1,
    )
    return Result(
        f"`score --reward {name}` from cold, {len(rows):,} rows",
        f"{command:.1f} s, against {direct:.1f} s for the direct call",
    )


def _write(path: Path, answers: list[str], rows: int) -> str:
    with path.open("w", encoding="utf-8") as file:
        for row, answer in enumerate(islice(cycle(answers), rows)):
            prompt = row // SAMPLES_PER_PROMPT
            cells = {"id": prompt, "topic": prompt % 10, "step": row // 64, "response": answer}
            file.write(json.dumps(cells) + "\n")
    return str(path)


def _quietly(command: list[str]) -> None:
    subprocess.run(command, check=True, capture_output=True)


def _cost(arguments: list[str]) -> Cost:
    """The time, and the most memory that the command and its workers held together."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    _, errors = process.communicate()
    if process.returncode:
        raise RuntimeError(errors)
    return Cost(time.perf_counter() - started, peak / 1e6)
