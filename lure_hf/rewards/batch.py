"""Measures many samples in this process, and decides on the threads and memory that it takes."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from lure_hf.sample import Sample

_Result = TypeVar("_Result")


def usable_cores() -> int:
    """The cores that this process may run on, which a job scheduler may have narrowed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
