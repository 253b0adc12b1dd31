"""Maps chunks over loky's worker processes, which are kept between batches.

They are new interpreters. A fork would copy a trainer's CUDA state and its threads' locks, and
`multiprocessing`'s other ways to start would run the user's script again.

This uses two of loky's private attributes, so pyproject.toml bounds its version.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from lure_hf.parallel import transport
from lure_hf.parallel.caller_state import CallerState
from lure_hf.parallel.workers import WorkerDiedError, WorkersUnusableError

_WATCH_SECONDS = 0.25
# Both are keyed by process id, so that a fork leaves its parent's workers and lock alone.
_POOLS: dict[tuple[int, int], "Pool"] = {}
_LOCKS: dict[int, threading.RLock] = {}


def shared_pool(size: int) -> "Pool":
    return _POOLS.setdefault((os.getpid(), size), Pool(size))


def stop_workers() -> None:
    """End the processes that `workers=` has started, without waiting for the program to end."""
    with _lock():
        for (owner, _), pool in _POOLS.copy().items():
            if owner == os.getpid():
                pool.stop()


def _lock() -> threading.RLock:
    """One thread uses workers at a time, so a worker's death is always that thread's to handle."""
    return _LOCKS.setdefault(os.getpid(), threading.RLock())


class Pool:
    """`size` processes. Call `map` and `run` only while `reserve` holds them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._executor: Any = None
        self._caller_state: CallerState | None = None

    @contextmanager
    def reserve(self) -> Iterator[bool]:
        """Hold the workers for one batch. Gives False if another thread has them."""
        if not _lock().acquire(blocking=False):
            yield False
            return
        try:
            earlier, self._caller_state = self._caller_state, CallerState()
            if earlier and self._caller_state.differs_from(earlier):
                self.stop()
            yield True
        except BaseException:
            self.stop(kill=True)  # They may be busy with rows that nobody will collect.
            raise
        finally:
            _lock().release()

    def map(self, reward: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Each chunk's reply, in order. When one worker dies, loky ends them all."""
        try:
            executor = self._executor = self._executor or _started_executor(self)
        except (OSError, RuntimeError) as error:
            raise WorkersUnusableError(f"No process could be started. {error}") from error
        from loky import BrokenProcessPool

        try:
            tasks = [executor.submit(transport.measure_chunk, reward, chunk) for chunk in chunks]
            for task in tasks:
                yield _result(task, executor)
        except BrokenProcessPool as error:
            self.stop(kill=True)
            raise WorkerDiedError(str(error)) from error
        except RuntimeError as error:  # loky takes no tasks once the main thread has ended.
            raise WorkersUnusableError(str(error)) from error

    def run(self, reward: bytes, chunk: bytes) -> bytes:
        [reply] = self.map(reward, [chunk])
        return reply

    def stop(self, kill: bool = False) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            if kill:
                _kill_workers(executor)
            executor.shutdown(kill_workers=kill)


def _started_executor(pool: Pool) -> Any:
    if os.name != "posix" or getattr(sys, "frozen", False):
        raise RuntimeError("Workers need a Python interpreter on Linux or macOS.")
    # A child of `multiprocessing` waits for its own children as it exits, and skips `atexit`.
    # The priority puts this before the closing of loky's queues, which has 10.
    import_module("multiprocessing.util").Finalize(None, pool.stop, exitpriority=20)
    # Importing loky takes over the start method "loky", which joblib's own copy of it relies on.
    start_methods = vars(import_module("multiprocessing.context"))["_concrete_contexts"]
    registered = start_methods.copy()
    from loky import ProcessPoolExecutor  # Slow to import, and small batches never need it.
    from loky.backend.context import LokyContext

    start_methods.update(registered)
    settings = os.getpid(), list(sys.path), dict(os.environ)
    # loky would take a reward that loads a model for a memory leak, and restart its workers.
    variables = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18", "PYTHONOPTIMIZE": str(sys.flags.optimize)}
    with _allowing_safe_starts():
        executor = ProcessPoolExecutor(
            pool.size,
            context=LokyContext(),
            initializer=_prepare_worker,
            initargs=settings,
            env=variables,
        )
        first_task = executor.submit(os.getpid)  # This starts all the workers.
    executor._result_queue._writer.close()  # The pipe for replies must close when they die.
    first_task.result()
    return executor


def _result(task: Any, executor: Any) -> Any:
    """Wait for a task, and watch for a death that loky misses.

    If a worker dies in the middle of a reply, loky waits for the rest of it, and so sees no death.
    Once every worker is dead, the pipe closes and loky reports a broken pool.
    """
    from concurrent import futures
    from multiprocessing import connection

    while not futures.wait([task], _WATCH_SECONDS).done:
        workers = list(executor._processes.values())
        if connection.wait([worker.sentinel for worker in workers], timeout=0):
            _kill_workers(executor)
    return task.result()


def _kill_workers(executor: Any) -> None:
    for pid in executor._processes.copy():
        with suppress(OSError):  # It has ended, or is too new to lead a process group.
            os.killpg(pid, signal.SIGKILL)


@contextmanager
def _allowing_safe_starts() -> Iterator[None]:
    """Let even a daemon start processes, and keep the working folder off their first imports.

    `multiprocessing` refuses a daemon because its children could be orphaned, but ours watch their
    caller. Without PYTHONSAFEPATH, a `random.py` among the user's files would run in each of them.
    """
    from multiprocessing import current_process

    process, safe_path = current_process(), os.environ.get("PYTHONSAFEPATH")
    is_daemon, process.daemon = process.daemon, False
    os.environ["PYTHONSAFEPATH"] = safe_path or "1"
    try:
        yield
    finally:
        process.daemon = is_daemon
        if safe_path is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = safe_path


def _prepare_worker(caller: int, path: list[str], environment: dict[str, str]) -> None:
    os.setpgrp()  # Ctrl-C then reaches the caller alone, which ends the workers.
    sys.path[:] = path
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=_end_with_caller, args=(caller,), daemon=True).start()


def _end_with_caller(caller: int) -> None:
    """A caller that is killed cannot end its workers, and loky's would wait for ever."""
    while os.getppid() == caller:
        time.sleep(_WATCH_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
