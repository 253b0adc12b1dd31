"""The test reward: its speed beside the usual ways of running tests, its accuracy, its stamina."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.harness import Result, read_rows
from lure_hf import create_reuse_reward, create_test_reward
from lure_hf.sandbox import shut_down
from lure_hf.tasks import task_rows

PLAIN = "def add(a, b):\n    return a + b\n"
WITH_PANDAS = "import pandas as pd\ndef add(a, b):\n    return int(pd.Series([a, b]).sum())\n"
SUBMISSIONS = 10_000
THREADS = 8

_serial_numbers = count()


def run(data: Path) -> list[Result]:
    return [*speed(), *task_speed(), *accuracy(data), *stamina()]


def speed() -> list[Result]:
    reward = create_test_reward()

    def ours(code: str, tests: list[str]) -> bool:
        return reward(code, tests=tests) == 1

    jobs = ((ours, PLAIN, 60), (ours, WITH_PANDAS, 15), (_code_eval, PLAIN, 8), (_pytest, PLAIN, 1))
    ours(PLAIN, _new_tests())
    ours(WITH_PANDAS, _new_tests())
    # The methods take turns, so a noisy spell slows them all alike.
    rounds = [[_milliseconds(*job) for job in jobs] for _ in range(5)]
    plain, pandas, code_eval, pytest = map(min, zip(*rounds, strict=True))
    return [
        Result("A warm submission, 8 new tests", f"{plain:.1f} ms"),
        Result("Against a pytest subprocess", f"{pytest / plain:.0f}x ({pytest:.0f} ms)"),
        Result("Against code_eval's way", f"{code_eval / plain:.1f}x ({code_eval:.1f} ms)"),
        Result("A warm submission that uses pandas", f"{pandas:.1f} ms"),
    ]


def task_speed() -> list[Result]:
    """Each task's solution, by the CPU time of all processes. The methods take turns."""
    rows = [*task_rows("train"), *task_rows("test")]
    tests, reuse = create_test_reward(), create_reuse_reward()
    # The reuse reward runs documented code twice, to see that its documentation does no work.
    rewards = {
        "its tests": (tests, ""),
        "the reuse reward": (reuse, ""),
        "the reuse reward, documented": (reuse, '"""This is the answer."""'),
    }

    def grade(name: str, row: dict[str, Any]) -> None:
        reward, comment = rewards[name]
        fields = {field.name: row[field.name] for field in reward.fields if field.name in row}
        if reward(f"{row['solution']}{comment}", **fields) != 1:
            raise RuntimeError(f"The solution of {row['id']} failed")

    for row in rows:
        grade("the reuse reward", row)
    seconds, fresh = dict.fromkeys(rewards, 0.0), 0.0
    for start in range(0, len(rows), 20):
        for name in rewards:
            seconds[name] -= _sandbox_seconds() + time.process_time()
            for row in rows[start : start + 20]:
                grade(name, row)
            seconds[name] += time.process_time() + _sandbox_seconds()
        fresh += sum(_seconds_to_load(row["solution"]) for row in rows[start : start + 20])
    each = 1000 / len(rows)
    return [
        Result(
            f"A task's solution under {name}, against a fresh interpreter that only loads it",
            f"{fresh / spent:.1f}x ({spent * each:.1f} ms, {fresh * each:.0f} ms)",
        )
        for name, spent in seconds.items()
    ]


def _sandbox_seconds() -> float:
    """The CPU time of the sandbox's processes, with that of their children that have ended."""
    time.sleep(0.1)
    family = psutil.Process().children(recursive=True)
    return float(sum(sum(process.cpu_times()[:4]) for process in family))


def _seconds_to_load(code: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}  # Idle threads would count against it.
    subprocess.run([sys.executable, "-c", code], env=one_thread, check=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def accuracy(data: Path) -> list[Result]:
    reward, rows = create_test_reward(), read_rows(data, "humanevalpack")

    def passing(column: str) -> str:
        def passes(row: dict[str, Any]) -> bool:
            code = row["declaration"] + row[column]
            return reward(code, tests=row["test"], entry_point=row["entry_point"]) == 1

        with ThreadPoolExecutor(THREADS) as threads:
            return f"{sum(threads.map(passes, rows))} of {len(rows)}"

    references = read_rows(data, "bigcodebench")
    with ThreadPoolExecutor(THREADS) as threads:
        scores = list(threads.map(lambda x: reward(x["solution"], tests=x["test"]), references))
    return [
        Result("BigCodeBench references that score 1", f"{scores.count(1)} of {len(scores)}"),
        Result("Correct HumanEvalPack solutions that score 1", passing("canonical_solution")),
        Result("Buggy ones that score 1", passing("buggy_solution")),
    ]


def stamina(submissions: int = SUBMISSIONS) -> list[Result]:
    shut_down()
    reward, tests = create_test_reward(), [f"assert add({a}, 1) == {a + 1}" for a in range(8)]
    faults = ("None", "1 // 0", "None", "sys.exit()", "None", "open('note', 'w').write('')", "[]")

    def score(number: int) -> float:
        fault = "os._exit(0)" if number % 97 == 0 else faults[number % len(faults)]
        body = f"return a + b if a < {number % 9} else {fault}"
        return reward(f"import os, sys\ndef add(a, b):\n    {body}  # {number}", tests=tests)

    numbers, tenth = range(submissions), submissions // 10
    one_by_one = list(map(score, numbers))
    with ThreadPoolExecutor(THREADS) as threads:
        threaded = list(threads.map(score, numbers[:tenth]))
        early = _footprint()
        for start in range(tenth, submissions, tenth):
            threaded += threads.map(score, numbers[start : start + tenth])
        late = _footprint()
    same = sum(a == b for a, b in zip(one_by_one, threaded, strict=True))
    work = f"{submissions:,} submissions from {THREADS} threads"
    return [
        Result(f"{work}: the same score as one by one", f"{same:,}"),
        Result("Their memory, after a tenth and after all", f"{early[0]}, {late[0]} MB"),
        Result("Their open descriptors, likewise", f"{early[1]}, {late[1]}"),
    ]


def _footprint() -> tuple[int, int]:
    """The memory and descriptors of this process and all the sandbox's, once they are at rest."""
    time.sleep(0.5)
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(x.memory_full_info().pss for x in family) >> 20, sum(x.num_fds() for x in family)


def _new_tests() -> list[str]:
    b = next(_serial_numbers)
    return [f"assert add({a}, {b}) == {a + b}" for a in range(8)]


def _milliseconds(passes: Callable[[str, list[str]], bool], code: str, calls: int) -> float:
    """The median of calls made back to back, each with code and tests that no cache has seen."""
    times = []
    for _ in range(calls):
        tests = _new_tests()
        started = time.perf_counter()
        if not passes(f"{code}# {next(_serial_numbers)}\n", tests):
            raise RuntimeError("A correct submission failed")
        times.append(time.perf_counter() - started)
    return median(times) * 1000


def _pytest(code: str, tests: list[str]) -> bool:
    functions = "".join(f"def test_{at}():\n    {test}\n" for at, test in enumerate(tests))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(code + functions, encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 0


def _code_eval(code: str, tests: list[str]) -> bool:
    """As evaluate's metric works: a manager for the result, and a fork that runs it all."""
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager:
        verdicts = manager.list()
        worker = context.Process(target=_execute, args=(code + "\n".join(tests), verdicts))
        worker.start()
        worker.join()
        return len(verdicts) == 1


def _execute(program: str, verdicts: Any) -> None:
    with tempfile.TemporaryDirectory():
        exec(program, {})
        verdicts.append("passed")
