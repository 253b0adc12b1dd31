"""Maps chunks over the Ray cluster that the user has joined. It never starts one."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from lure_hf.parallel import transport
from lure_hf.parallel.workers import WorkerDiedError, WorkersUnusableError

_REPLY_SECONDS = 2.0
_RETRY_SECONDS = 300.0  # Long enough for an autoscaler to replace a node.


def join_ray_cluster() -> None:
    """Join the running cluster that RAY_ADDRESS names, or else the one on this machine."""
    import ray

    address = os.environ.get("RAY_ADDRESS") or "auto"
    if not ray.is_initialized() and address != "local":  # With "local", Ray would start a cluster.
        with suppress(ConnectionError):
            ray.init(address=address)
    if not ray.is_initialized():
        raise RuntimeError(
            f"Found no running Ray cluster at the address {address!r}. "
            "Start one with `ray start --head`, or set RAY_ADDRESS to a running one."
        )


def joined_cluster() -> "Cluster":
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():  # Most calls to Ray would start a cluster.
        raise RuntimeError(
            "workers='ray' uses the Ray cluster that you have joined, and there is none. "
            "Call ray.init() first, or give a number of processes."
        )
    context = ray.get_runtime_context()
    return _cluster(ray, (context.get_node_id(), context.get_job_id()))


class Cluster:
    """Ray, behind the methods of `Pool`. A trainer may hold every CPU, so no wait is endless.

    Tasks that the caller gives up on are left to finish. Cancelling one would interrupt a reward,
    or its imports, in a process that Ray uses again.
    """

    def __init__(self, ray: Any, connection: object) -> None:
        self._ray = ray
        # Ray's own retries could not tell which row of a chunk kills its worker.
        self._task = ray.remote(num_cpus=1, max_retries=0)(transport.measure_chunk)
        self._last_late_task: Any = None

    @property
    def size(self) -> int:
        return max(1, int(self._ray.cluster_resources().get("CPU", 0)))

    @contextmanager
    def reserve(self) -> Iterator[bool]:
        """Whether the cluster has caught up, so that no tasks pile up on a busy one."""
        late = self._last_late_task
        yield late is None or bool(self._ray.wait([late], timeout=0)[0])

    def map(self, reward: bytes, chunks: Iterable[bytes]) -> Iterator[bytes | None]:
        """Each chunk's reply, or None where it is late and the caller should measure the chunk."""
        stored = self._ray.put(reward)
        timeout = _REPLY_SECONDS
        for task in [self._task.remote(stored, chunk) for chunk in chunks]:
            reply = self._reply(task, timeout)
            timeout = _REPLY_SECONDS
            if reply is None:
                self._last_late_task, timeout = task, 0.0
            yield reply

    def run(self, reward: bytes, chunk: bytes) -> bytes:
        if (reply := self._reply(self._task.remote(reward, chunk), _RETRY_SECONDS)) is None:
            raise WorkersUnusableError(f"The cluster had no free CPU for {_RETRY_SECONDS:g} s.")
        return reply

    def _reply(self, task: Any, timeout: float) -> bytes | None:
        errors = self._ray.exceptions
        if not self._ray.wait([task], timeout=timeout)[0]:
            return None
        try:
            return bytes(self._ray.get(task))
        except (errors.RayTaskError, errors.RuntimeEnvSetupError) as error:
            raise WorkersUnusableError(str(error)) from error
        except errors.RayError as error:
            raise WorkerDiedError(f"Ray reported {type(error).__name__}.") from error


_cluster = lru_cache(maxsize=1)(Cluster)  # A new `connection` needs a new `Cluster`.
