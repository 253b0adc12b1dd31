"""Measures many samples in this process, and decides on the threads and memory that it takes."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from lure_hf.sample import Sample

_Result = TypeVar("_Result")
# The number of ranks on this machine, from torchrun, Accelerate, DeepSpeed and Ray, or Open MPI.
_RANK_COUNTS = ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE")


def usable_cores() -> int:
    """This process's share of the cores, which a scheduler or a trainer's ranks may narrow."""
    ranks = next(filter(str.isdecimal, (os.environ.get(x, "") for x in _RANK_COUNTS)), "1")
    own = all_ranks = _cores_of(0)
    if int(ranks) <= 1:
        return own
    # A launcher that has pinned each rank to its own cores has already divided them.
    with suppress(OSError):
        all_ranks = max(own, _cores_of(os.getppid()))
    return max(1, min(own, all_ranks // int(ranks)))


def _cores_of(pid: int) -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(pid))
    return os.cpu_count() or 1


def thread_count(works_in_processes: bool) -> int:
    """How many threads to measure on. They help only a reward that waits for other processes."""
    return max(2, usable_cores()) if works_in_processes else 1


def measure_each(
    measure: Callable[[Sample], _Result], samples: Iterable[Sample], threads: int
) -> list[_Result]:
    """Each sample's result, in order. A sample's syntax trees are dropped once it is measured."""

    def measure_and_release(sample: Sample) -> _Result:
        result = measure(sample)
        sample.release()
        return result

    if threads == 1:
        return list(map(measure_and_release, samples))
    from concurrent.futures import ThreadPoolExecutor  # Slow to import.

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(measure_and_release, samples))
