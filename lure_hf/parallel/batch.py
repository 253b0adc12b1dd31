"""Measures a batch: in the caller while that is quicker, and otherwise in chunks on workers."""

import warnings
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from time import perf_counter

from lure_hf.parallel.cluster import Cluster, joined_cluster
from lure_hf.parallel.pool import Pool, shared_pool
from lure_hf.parallel.transport import pack_chunk, pack_reward, unpack_reply
from lure_hf.parallel.workers import (
    MOST_DEATHS,
    WorkerDiedError,
    Workers,
    WorkersUnusableError,
    checked_workers,
)
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.batch import thread_count, usable_cores
from lure_hf.sample import Sample

# Work stays in the caller unless it takes a few times as long as handing it over does.
_LEAST_ROW_SECONDS = 40e-6
_LEAST_BATCH_SECONDS = 0.025
_LEAST_SECONDS_TO_START_WORKERS = 0.5
_LEAST_CHUNK_SECONDS = 0.005
_SECONDS_PER_REWARD_BYTE = 2e-8  # The pickled reward goes with every chunk.

_LONGEST_CHUNK_SECONDS = 0.1
_MOST_CHUNKS_PER_WORKER = 64  # Sent at one time, which bounds the memory for their pickles.
_CALLER_SECONDS = 0.01  # How long the caller measures before it considers workers again.
_WARM_UP_SECONDS = 0.1  # A reward's first row also pays for imports and tables.
_ROWS_REMEMBERED = 512


def measure_samples(
    reward: Reward, samples: Sequence[Sample], workers: Workers = 1
) -> list[Measurement]:
    """Each sample's measurement, in order, and the same whatever `workers` is.

    Args:
        reward: Any reward.
        samples: What `reward.sample` or `build_samples` gave.
        workers: The most processes to use, or "ray" for the cluster that `ray.init` has joined.
            Work that is quicker done than sent stays in this process. Processes are kept for
            later batches, and end with this one.

    Raises:
        WorkerDiedError: Each worker that was given some row died.
    """
    workers = checked_workers(workers)
    if workers == "ray":
        return _BatchRun(reward, samples, joined_cluster()).measure()
    size = 1 if workers == 1 else min(workers, usable_cores())
    if size == 1 or reward.works_in_processes:  # Such a reward's threads already use every core.
        return reward.measure_batch(samples)
    return _BatchRun(reward, samples, shared_pool(size)).measure()


@dataclass(slots=True)
class _History:
    """What earlier rows have shown about one reward."""

    row_seconds: float = 0.0  # The mean time of the latest rows.
    rows: int = 0  # How many rows that mean rests on.
    unsent_seconds: float = 0.0  # Work that the caller did because no worker was ready.
    pickled_bytes: int = 0
    workers_failed: bool = False

    def record(self, rows: int, seconds: float) -> None:
        if not self.rows:
            seconds = max(1e-9, seconds - _WARM_UP_SECONDS)
        self.row_seconds = (self.row_seconds * self.rows + seconds) / (self.rows + rows)
        self.rows = min(self.rows + rows, _ROWS_REMEMBERED)

    def rows_in(self, seconds: float) -> int:
        return ceil(seconds / self.row_seconds) if self.row_seconds else 0


_HISTORIES: dict[int, _History] = {}  # By id, as a reward need not be hashable.


def _history_of(reward: Reward) -> _History:
    if id(reward) not in _HISTORIES:
        _HISTORIES[id(reward)] = _History()
        weakref.finalize(reward, _HISTORIES.pop, id(reward), None)
    return _HISTORIES[id(reward)]


class _BatchRun:
    """Measures rows from first to last, so `len(self.done)` is always the next row."""

    def __init__(self, reward: Reward, samples: Sequence[Sample], workers: Pool | Cluster) -> None:
        self.reward, self.samples, self.workers = reward, samples, workers
        self.history = _history_of(reward)
        self.threads = thread_count(reward.works_in_processes)
        self.done: list[Measurement] = []

    def measure(self) -> list[Measurement]:
        history, failure = self.history, None
        while rows_left := len(self.samples) - len(self.done):
            # Never more rows than the estimate rests on, as the first may be unusually quick.
            rows = max(self.threads, min(history.rows, history.rows_in(_CALLER_SECONDS)))
            if failure is None and self._is_worth_sending(rows_left):
                try:
                    if self._offer_to_workers(rows_left):
                        continue
                except WorkersUnusableError as error:
                    failure = str(error)
                history.unsent_seconds += min(rows, rows_left) * history.row_seconds
            self._measure_here(rows)
        # Had the fault been the reward's own, measuring here would have raised it by now.
        if failure is not None:
            history.workers_failed = True
            warnings.warn(
                f"Workers cannot run the {self.reward.name} reward, so it is measured in this "
                "process alone. The scores are the same. A reward must pickle, and workers must "
                f"be able to import the modules that it comes from. The cause: {failure}",
                RuntimeWarning,
                stacklevel=3,
            )
        return self.done

    def _is_worth_sending(self, rows: int) -> bool:
        return (
            not self.history.workers_failed
            and self.history.row_seconds > _LEAST_ROW_SECONDS
            and rows * self.history.row_seconds > _LEAST_BATCH_SECONDS
            and rows >= 2 * self._least_chunk_rows()
        )

    def _least_chunk_rows(self) -> int:
        seconds = _LEAST_CHUNK_SECONDS + self.history.pickled_bytes * _SECONDS_PER_REWARD_BYTE
        return max(self.threads, self.history.rows_in(seconds))

    def _offer_to_workers(self, rows_left: int) -> bool:
        """Have workers measure the next rows. False if they are not ready for any."""
        seconds = self.history.unsent_seconds + rows_left * self.history.row_seconds
        with self.workers.reserve(may_start=seconds > _LEAST_SECONDS_TO_START_WORKERS) as ready:
            if ready:
                reward = pack_reward(self.reward)
                self.history.pickled_bytes = len(reward)
                self._send(reward, self._next_chunks())
        return ready

    def _next_chunks(self) -> list[Sequence[Sample]]:
        """Chunks shrink towards the end of the batch, so that the workers finish together."""
        start, size = len(self.done), self.workers.size
        chunks: list[Sequence[Sample]] = []
        while start < len(self.samples) and len(chunks) < size * _MOST_CHUNKS_PER_WORKER:
            half_a_share = (len(self.samples) - start) // (2 * size)
            rows = min(half_a_share, self.history.rows_in(_LONGEST_CHUNK_SECONDS))
            chunks.append(self.samples[start : start + max(rows, self._least_chunk_rows())])
            start += len(chunks[-1])
        return chunks

    def _send(self, reward: bytes, unanswered: list[Sequence[Sample]]) -> None:
        while unanswered:
            try:
                for reply in self.workers.map(reward, map(pack_chunk, unanswered.copy())):
                    chunk = unanswered.pop(0)
                    if reply is None:
                        self._measure_here(len(chunk))
                    else:
                        self._keep(*unpack_reply(reply))
            except WorkerDiedError:
                # Any row of the first unanswered chunk may be the cause, so each runs alone.
                for _ in unanswered.pop(0):
                    self._retry_next_row(reward)

    def _retry_next_row(self, reward: bytes) -> None:
        """The row may crash whatever measures it, so it never runs in the caller."""
        row = len(self.done)
        chunk = pack_chunk([self.samples[row]])
        where = f"row {row} of the batch with the {self.reward.name} reward"
        for _ in range(MOST_DEATHS - 1):
            try:
                return self._keep(*unpack_reply(self.workers.run(reward, chunk)))
            except WorkerDiedError as error:
                last_death = error
            except TimeoutError as error:
                raise WorkerDiedError(
                    f"A worker died while it measured {where}, and {error}. Give the cluster a "
                    "free CPU, or use a number of processes for workers."
                ) from None
        raise WorkerDiedError(
            f"{MOST_DEATHS} workers in turn died while they measured {where}. If memory ran out, "
            "use fewer workers. To see the fault in this process, use workers=1."
        ) from last_death

    def _measure_here(self, rows: int) -> None:
        samples = self.samples[len(self.done) : len(self.done) + rows]
        started = perf_counter()
        measurements = self.reward.measure_batch(samples)
        self._keep(measurements, perf_counter() - started)

    def _keep(self, measurements: list[Measurement], seconds: float) -> None:
        self.done += measurements
        self.history.record(len(measurements), seconds)
