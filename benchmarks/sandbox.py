"""The test reward: its speed beside the usual ways of running tests, its accuracy, its stamina."""

import ast
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.harness import Result, call_directly, read_rows
from lure_hf import create_reuse_reward, create_test_reward
from lure_hf.sandbox import shut_down
from lure_hf.tasks import task_rows
from scripts.agreement import ANSWERS

PLAIN = "def add(a, b):\n    return a + b\n"
WITH_PANDAS = "import pandas as pd\ndef add(a, b):\n    return int(pd.Series([a, b]).sum())\n"
SUBMISSIONS = 10_000
TASKS = 100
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
    """The CPU time of all processes for one warm answer. The methods take turns."""
    rows = {x["id"]: x for split in ("train", "test") for x in task_rows(split, "unstated")}
    sample = random.Random(0).sample(list(rows.values()), TASKS)
    tests, reuse = create_test_reward(), create_reuse_reward()
    solutions = [(row, row["solution"]) for row in sample]
    loads = {
        "A task's solution, under the test reward": (tests, solutions),
        "A task's solution, under the reuse reward": (reuse, solutions),
        "The same, documented": (reuse, [(row, _documented(row)) for row in sample]),
    }
    for path in sorted(ANSWERS.glob("*.jsonl")):
        answers = [(rows[x["task"]], x["response"]) for x in read_rows(ANSWERS, path.stem)]
        loads[f"Model-written answers, {path.stem}"] = (reuse, answers[::2])
    results = []
    for name, (reward, answers) in loads.items():
        spent = fresh = 0.0
        for start in range(0, len(answers), 20):
            batch = [{**row, "response": text} for row, text in answers[start : start + 20]]
            call_directly(reward, batch)
            spent -= _sandbox_seconds() + time.process_time()
            call_directly(reward, batch)
            spent += time.process_time() + _sandbox_seconds()
            fresh += sum(_seconds_to_load(row["solution"]) for row in batch)
        each = 1000 / len(answers)
        times = f"{fresh / spent:.1f}x ({spent * each:.1f} ms, {fresh * each:.0f} ms)"
        results.append(Result(f"{name}, against a fresh interpreter", times))
    return results


def _documented(row: dict[str, Any]) -> str:
    """The solution with a docstring, annotations, a check and a demonstration."""
    tree = ast.parse(row["solution"])
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.args.args:
            first = function.args.args[0]
            first.annotation = function.returns = ast.Name("object")
            start = f'"Does the job."\nif {first.arg} is ...: raise ValueError("It is missing.")'
            function.body[:0] = ast.parse(start).body
    return f"{ast.unparse(tree)}\nif __name__ == '__main__':\n    help({row['entry_point']})"


def _sandbox_seconds() -> float:
    """The CPU time of the sandbox's processes, with that of their children that have ended."""
    time.sleep(0.1)
    family = psutil.Process().children(recursive=True)
    return float(sum(sum(process.cpu_times()[:4]) for process in family))


@cache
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
