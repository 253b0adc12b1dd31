"""The static and combined rewards at three sizes, and the repair server under 64 clients.

`python -m benchmarks.repair` runs the longer check of memory over 10,000 episodes.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import psutil

import lure_hf
from benchmarks.harness import Result, best_seconds, read_answers
from lure_hf.envs.repair import Task, packaged_tasks
from lure_hf.envs.repair.settings import TOKEN_VARIABLE

CLIENTS = 64

_serial_numbers = count()


def run(data: Path) -> list[Result]:
    return [*rewards(data), *throughput()]


def rewards(data: Path) -> list[Result]:
    usual = read_answers(data, "reference_solutions")[:300]
    sizes = {
        "small": [f"def add_{n}(a, b):\n    return a + b" for n in range(300)],
        "usual": usual,
        "10x": ["\n\n".join(usual[at : at + 10]) for at in range(0, len(usual), 10)],
    }
    parts = {
        "syntax": lure_hf.create_syntax_reward(),
        "quality": lure_hf.create_quality_reward(),
        "library": lure_hf.create_library_reward(),
    }
    timed = {name: parts[name] for name in ("syntax", "quality")}
    timed["syntax, quality and library combined"] = lure_hf.combine_rewards(parts)
    results = []
    for name, reward in timed.items():
        figures = []
        for size, codes in sizes.items():
            answers = [f"Here it is.\n```python\n{code}\n```" for code in codes]
            (seconds,) = best_seconds(partial(_score, reward, answers), clock=time.process_time)
            peak = _peak_kilobytes(reward, answers[:20])
            figures.append(f"{size} {seconds / len(answers) * 1e6:,.0f} µs, {peak:,.0f} kB")
        results.append(Result(f"An answer: {name}", "; ".join(figures)))
    return results


def _score(reward: lure_hf.Reward, answers: list[str]) -> None:
    for answer in answers:
        reward(answer)


def _peak_kilobytes(reward: lure_hf.Reward, answers: list[str]) -> float:
    tracemalloc.start()
    _score(reward, answers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000


def throughput() -> list[Result]:
    tasks = packaged_tasks()
    usual = tasks["medium-bugfix-2"]
    helpers = "".join(usual.code.replace("binary_search", f"search_{n}") for n in range(9))
    loads = (
        ("the easy and bug-fix tasks", tasks[:6], "", 1280),
        ("ten times the code", [usual], helpers, 320),
        ("all 18 tasks", tasks, "", 360),
    )
    results = []
    with _server() as (port, process):
        _play(port, tasks, 2 * CLIENTS)
        for name, chosen, more_code, episodes in loads:
            started, used = time.perf_counter(), _cpu_seconds(process)
            _play(port, chosen, episodes, more_code)
            rate = episodes / (time.perf_counter() - started)
            cost = (_cpu_seconds(process) - used) / episodes * 1000
            work = f"Repair server, {CLIENTS} clients, a reset and a right answer: {name}"
            results.append(Result(work, f"{rate:.0f} steps a second ({cost:.1f} ms of CPU)"))
    return results


def stamina(episodes: int = 10_000, readings: int = 5) -> Iterator[str]:
    with _server() as (port, process):
        for done in range(1, readings + 1):
            _play(port, packaged_tasks()[:6], episodes // readings)
            children = process.children(recursive=True)
            megabytes = process.memory_info().rss / 1e6
            yield (
                f"{done * episodes // readings} episodes: {megabytes:.1f} MB, "
                f"{process.num_fds()} descriptors, {len(children)} child processes"
            )


@contextmanager
def _server() -> Iterator[tuple[int, psutil.Process]]:
    command = [sys.executable, "-m", "lure_hf", "serve", "--port", "0"]
    environment = {**os.environ, TOKEN_VARIABLE: ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            assert server.stderr is not None
            yield int(server.stderr.readline().rpartition(":")[2]), psutil.Process(server.pid)
        finally:
            server.terminate()


def _cpu_seconds(server: psutil.Process) -> float:
    total = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _play(port: int, tasks: Sequence[Task], episodes: int, more_code: str = "") -> None:
    """The clients speak bare HTTP, as they share the server's cores."""
    waiting = iter(range(episodes))

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)

        async def post(path: str, body: dict[str, Any]) -> Any:
            text = json.dumps(body)
            writer.write(
                f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(text)}\r\n\r\n{text}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            length = int(head.partition(b"content-length:")[2].split()[0])
            return json.loads(await reader.readexactly(length))

        for number in waiting:
            task, name = tasks[number % len(tasks)], f"episode-{next(_serial_numbers)}"
            await post("/reset", {"task_id": task.id, "episode_id": name})
            action = {"revised_code": f"# {name}\n{more_code}{task.solution}"}
            result = await post("/step", {"action": action, "episode_id": name})
            state = result["state"]
            if (state["episode_id"], state["step_count"], state["solved"]) != (name, 1, True):
                raise RuntimeError(f"A right answer to {task.id} got {result}")
        writer.close()

    async def all_clients() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    asyncio.run(all_clients())


if __name__ == "__main__":
    for reading in stamina():
        print(reading, flush=True)
