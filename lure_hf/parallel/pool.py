"""Keeps worker processes between batches, and spreads a job over them."""

import os
import threading
import weakref
from multiprocessing.connection import wait
from time import perf_counter, sleep

from lure_hf.parallel.job import MOST_DEATHS, Job
from lure_hf.parallel.process import WorkerProcess
from lure_hf.parallel.surroundings import Surroundings
from lure_hf.parallel.wire import accept_reply, pack_chunk, pack_reward

_CHUNK_SECONDS = 0.1
_LEAST_CHUNK_SECONDS = 0.002
# Long enough for a running worker to load a reward, so that the caller takes no slow row meanwhile.
_LOAD_SECONDS = 0.002
# With few workers and quick rows the caller is one of them, which saves a start and the transport
# of its share. With more or slower ones, the others would spend too long waiting for it.
_MOST_WITH_CALLER = 4
_CALLER_SECONDS = 0.002
# A fork takes it too. One that copied a starting worker's socket would hide that worker's death.
_LOCK = threading.RLock()


class Pool:
    """Lends each process to one job at a time."""

    def __init__(self) -> None:
        self._idle: list[WorkerProcess] = []
        self._lent: set[WorkerProcess] = set()
        self._generation = 0
        self._surroundings: Surroundings | None = None
        weakref.finalize(self, _end_all, self._idle)
        _POOLS.add(self)

    def finish(self, job: Job, size: int) -> None:
        """Do the job on up to `size` processes, or return early if they cannot run its reward."""
        started = perf_counter()
        packed_reward, surroundings = pack_reward(job), Surroundings()
        job.pace.packing_seconds = perf_counter() - started
        if packed_reward is None:
            return
        earlier, self._surroundings = self._surroundings, surroundings
        if earlier and surroundings.differ_from(earlier):
            self.stop()
        _Shift(self, job, packed_reward, size).run()

    def stop(self) -> None:
        """End the idle processes now, and the lent ones when they come back."""
        with _LOCK:
            self._generation += 1
            idle = self._idle.copy()
            self._idle.clear()
        _end_all(idle)

    def borrow(self, size: int) -> WorkerProcess | None:
        """A process, unless other threads' jobs hold all `size` of them."""
        with _LOCK:
            if len(self._lent) >= size:
                return None
            worker = self._idle.pop() if self._idle else WorkerProcess(self._generation)
            self._lent.add(worker)
            return worker

    def give_back(self, worker: WorkerProcess, sound: bool) -> str | None:
        """Keep it, or else end it and say how it ended."""
        with _LOCK:
            self._lent.discard(worker)
            if sound and worker.generation == self._generation:
                self._idle.append(worker)
                return None
        return worker.end()

    def forget(self) -> None:
        """In a fork, the processes are the parent's."""
        for worker in [*self._idle, *self._lent]:
            worker.disown()
        self._idle.clear()
        self._lent.clear()


class _Shift:
    """One job's use of the pool. The caller always measures until some worker is ready."""

    def __init__(self, pool: Pool, job: Job, packed_reward: bytes, size: int) -> None:
        self.pool, self.job, self.packed_reward = pool, job, packed_reward
        self.with_caller = size <= _MOST_WITH_CALLER and job.pace.row_seconds < _CALLER_SECONDS
        self.size = size - 1 if self.with_caller else size
        self.workers: list[WorkerProcess] = []

    def run(self) -> None:
        try:
            self._work()
        except BaseException:
            # Ctrl-C may have cut a message in two, and replies for this job are on their way.
            for worker in self.workers:
                self.pool.give_back(worker, sound=False)
            raise
        for worker in self.workers:
            self.pool.give_back(worker, sound=True)

    def _work(self) -> None:
        job = self.job
        while job.has_rows_to_send or self._is_measuring():
            self._hire()
            loading = [self._instruct(worker) for worker in self.workers.copy()]
            if self.with_caller and job.fresh_rows:
                if not self._listen(0):
                    job.measure_here(job.take_fresh(_CALLER_SECONDS))
            elif self._is_measuring() or (self.workers and not job.fresh_rows and job.has_waiting):
                self._listen(None)
            elif not self._listen(_LOAD_SECONDS if any(loading) else 0):
                if job.fresh_rows:
                    job.measure_here()
                elif job.has_waiting:
                    sleep(_CHUNK_SECONDS)  # Rows that may kill wait for another job's process.

    def _is_measuring(self) -> bool:
        return any(worker.chunk for worker in self.workers)

    def _hire(self) -> None:
        wanted = min(self.size, self.job.fresh_rows or 1)
        try:
            while self.job.has_rows_to_send and len(self.workers) < wanted:
                if not (worker := self.pool.borrow(self.size)):
                    return
                self.workers.append(worker)
        except OSError as error:
            self.size = len(self.workers)
            if not self.workers:
                self.job.take_back(f"No process could be started. {error}")

    def _instruct(self, worker: WorkerProcess) -> bool:
        """Give an idle worker its next request. True if that was to load the reward."""
        if worker.owes_reply or not self.job.has_rows_to_send:
            return False
        chunk = packed = None
        if worker.reward == self.packed_reward:
            chunk = self.job.take(_LEAST_CHUNK_SECONDS, _CHUNK_SECONDS, self.size)
            if (packed := pack_chunk(self.job, chunk)) is None:
                return False
        try:
            if chunk and packed:
                worker.measure(chunk, packed)
            else:
                worker.load(self.packed_reward)
        except OSError:
            if chunk:
                self.job.put_back(chunk)  # It was dead already, so these rows are not to blame.
            worker.chunk = None
            self._bury(worker)
        return chunk is None

    def _listen(self, timeout: float | None) -> bool:
        """Take the replies that come within `timeout`. True if there were any."""
        owing = {worker.connection: worker for worker in self.workers if worker.owes_reply}
        ready = wait(list(owing), timeout) if owing else []
        for worker in [owing[connection] for connection in owing if connection in ready]:
            chunk = worker.chunk
            try:
                reply = worker.receive()
            except (EOFError, OSError):
                self._bury(worker)
            else:
                if chunk:
                    self.job.pace.false_starts = 0
                    self._instruct(worker)  # First, so that it works while its reply is read.
                    accept_reply(self.job, chunk, reply)
        return bool(ready)

    def _bury(self, worker: WorkerProcess) -> None:
        self.workers.remove(worker)
        how = str(self.pool.give_back(worker, sound=False))
        if worker.chunk:
            self.job.retry(worker.chunk, how)
            return
        self.job.pace.false_starts += 1
        if self.job.pace.false_starts >= MOST_DEATHS * max(1, self.size):
            self.job.take_back(f"They die before they get any row; the last {how}.")


def _end_all(workers: list[WorkerProcess]) -> None:
    for worker in workers:
        worker.connection.close()  # All at once, so that they wind up side by side.
    while workers:
        workers.pop().end()


def _forget_all() -> None:
    for pool in _POOLS:
        pool.forget()
    _LOCK.release()


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_forget_all
    )
