"""The one way to measure a batch: in this process, in a pool of processes, or on Ray."""

from lure_hf.parallel.batch import measure_samples
from lure_hf.parallel.workers import Workers, checked_workers

__all__ = ["Workers", "checked_workers", "measure_samples"]
