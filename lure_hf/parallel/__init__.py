"""The one way to measure a batch: in this process, in a pool of processes, or on Ray.

`batch` cuts a large batch into chunks. `pool` (loky) or `cluster` (Ray) runs the chunks, and
`transport` pickles what goes there and back.
"""

from lure_hf.parallel.batch import measure_samples
from lure_hf.parallel.cluster import join_ray_cluster
from lure_hf.parallel.pool import stop_workers
from lure_hf.parallel.workers import WorkerDiedError, Workers, checked_workers

__all__ = [
    "WorkerDiedError",
    "Workers",
    "checked_workers",
    "join_ray_cluster",
    "measure_samples",
    "stop_workers",
]
