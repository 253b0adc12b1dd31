"""The one way to measure a batch: in this process, in a pool of processes, or on Ray."""

from lure_hf.parallel.batch import Crew, measure_samples, stop_workers
from lure_hf.parallel.cluster import join_ray_cluster
from lure_hf.parallel.job import WorkerDiedError
from lure_hf.parallel.workers import Workers, checked_workers

__all__ = [
    "Crew",
    "WorkerDiedError",
    "Workers",
    "checked_workers",
    "join_ray_cluster",
    "measure_samples",
    "stop_workers",
]
