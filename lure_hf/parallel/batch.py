"""Measures a batch of samples wherever that is quickest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lure_hf.parallel import cluster
from lure_hf.parallel.job import Job
from lure_hf.parallel.workers import Workers, checked_workers
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.batch import thread_count, usable_cores
from lure_hf.sample import Sample

if TYPE_CHECKING:
    from lure_hf.parallel.pool import Pool

# Less work than this is done before it could be handed over.
LEAST_POOL_SECONDS = 0.01
# A busy machine makes a few quick rows look slow, and is also slow to wake a worker.
FEW_ROWS = 64
LEAST_SECONDS_OF_FEW_ROWS = 0.1
# What starting one process costs, with a margin.
START_SECONDS = 0.15


class Crew:
    """Measures batches, with processes of its own that are started once they pay for themselves.

    It may be used from several threads, and after a fork. A copy starts with no processes.
    """

    def __init__(self) -> None:
        self._pools: list[Pool] = []
        self._seconds_seen = 0.0

    def measure(
        self, reward: Reward, samples: Sequence[Sample], workers: Workers
    ) -> list[Measurement]:
        """See `measure_samples`."""
        workers = checked_workers(workers)
        if workers != "ray" and (size := _most_processes(reward, workers)) < 2:
            return reward.measure_batch(samples)
        job = Job(reward, samples)
        if workers == "ray":
            cluster.measure_on_ray(job)
        else:
            self._measure_in_pool(job, size)
        return job.measurements()

    def stop(self) -> None:
        """End its processes. A later batch that needs them starts new ones."""
        self._seconds_seen = 0.0
        for pool in self._pools:
            pool.stop()

    def __reduce__(self) -> tuple[Any, ...]:
        return Crew, ()

    def _measure_in_pool(self, job: Job, most: int) -> None:
        least = LEAST_SECONDS_OF_FEW_ROWS if len(job.samples) < FEW_ROWS else LEAST_POOL_SECONDS
        while job.has_waiting:
            if job.worth_sending(least):
                # Earlier batches count, so that a run of middling ones gets its workers too.
                paid_for = int((self._seconds_seen + job.seconds_in_all) / START_SECONDS)
                size = min(paid_for, most)
                if size > 1:
                    self._pool().finish(job, size)
                    continue
            job.measure_here()
        if job.seconds_in_all > least:
            self._seconds_seen += job.seconds_in_all

    def _pool(self) -> "Pool":
        if not self._pools:
            from lure_hf.parallel.pool import Pool  # Small batches need none of its imports.

            self._pools.append(Pool())
        return self._pools[0]  # Threads that both made one agree on the first, with no lock.


def _most_processes(reward: Reward, workers: int) -> int:
    return (
        1
        if workers == 1
        else min(workers, usable_cores()) // thread_count(reward.works_in_processes)
    )


_SHARED_CREW = Crew()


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
    return _SHARED_CREW.measure(reward, samples, workers)


def stop_workers() -> None:
    """End the processes that `workers=` has started, without waiting for the program to end."""
    _SHARED_CREW.stop()
