"""The library reward on one core, beside lure 0.1.0 and beside CPython's parser alone."""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lure

from benchmarks.harness import ANSWER_FILES, Result, best_seconds, read_answers
from lure_hf import create_library_reward, extract_code_blocks
from lure_hf.parsing.syntax import parse

_TIMED_IMPORT = (
    "import time; t = time.perf_counter(); import lure_hf; print(time.perf_counter() - t)"
)


def _each(work: Callable[[str], object], texts: list[str]) -> None:
    for text in texts:
        work(text)


def run(data: Path) -> list[Result]:
    ours, peer = create_library_reward(), lure.create_library_reward()
    results, totals, count = [], [0.0, 0.0, 0.0], 0
    for name in ANSWER_FILES:
        answers = read_answers(data, name)
        blocks = [code for answer in answers for code in extract_code_blocks(answer)]
        jobs = (
            partial(_each, ours, answers),
            partial(_each, peer, answers),
            partial(_each, parse, blocks),
        )
        with warnings.catch_warnings(action="ignore"):  # The peer lets the parser's through.
            seconds = best_seconds(*jobs, rounds=7, clock=time.process_time)
        results.append(_result(name, len(answers), seconds))
        totals = [total + part for total, part in zip(totals, seconds, strict=True)]
        count += len(answers)
    command = [sys.executable, "-c", _TIMED_IMPORT]
    import_seconds = min(float(subprocess.check_output(command)) for _ in range(5))
    return [
        _result("all files pooled", count, totals),
        *results,
        Result("`import lure_hf`", f"{import_seconds * 1e3:.0f} ms"),
    ]


def _result(name: str, count: int, seconds: list[float]) -> Result:
    ours, peer, parser = (part / count * 1e6 for part in seconds)
    measured = (
        f"{peer / ours:.2f}x: {ours:.0f} µs against {peer:.0f}; `ast.parse` alone {parser:.0f}"
    )
    return Result(f"Library reward on one core, {name}", measured)
