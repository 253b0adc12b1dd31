"""Measures many samples in this process, and decides on the threads and memory that it takes."""

import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from lure_hf.sample import Sample

_MOST_THREADS = 8

_Result = TypeVar("_Result")


def thread_count(works_in_processes: bool) -> int:
    """Threads use more cores only while they wait for other processes."""
    return min(_MOST_THREADS, max(2, os.cpu_count() or 1)) if works_in_processes else 1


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
