"""Spreads a job over the Ray cluster that the user has joined. It never starts one."""

import os
import sys
from functools import cache, lru_cache
from time import perf_counter
from typing import TYPE_CHECKING, Any

from lure_hf.parallel.job import Chunk, Job, WorkerDiedError

if TYPE_CHECKING:
    from lure_hf.parallel.wire import Station

LEAST_RAY_SECONDS = 0.05
_CHUNK_SECONDS = 0.2
_LEAST_CHUNK_SECONDS = 0.01
_PATIENCE_SECONDS = 2.0
_RETRY_SECONDS = 300.0  # Long enough for an autoscaler to replace a node.


def join_ray_cluster() -> None:
    """Join the running cluster that RAY_ADDRESS names, or else the one on this machine."""
    import ray

    if ray.is_initialized():
        return
    cure = "Start one with `ray start --head`, or set RAY_ADDRESS to a running one."
    address = os.environ.get("RAY_ADDRESS") or "auto"
    if address == "local":  # Ray would start a cluster.
        raise RuntimeError(f"RAY_ADDRESS=local names no running Ray cluster. {cure}")
    try:
        ray.init(address=address)
    except ConnectionError as error:
        raise RuntimeError(f"Found no running Ray cluster. {cure}") from error


def measure_on_ray(job: Job) -> None:
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():  # Most calls to Ray would start a cluster.
        raise RuntimeError(
            "workers='ray' uses the Ray cluster that you have joined, and there is none. "
            "Call ray.init() first, or give a number of processes."
        )
    while job.has_waiting:
        if job.worth_sending(LEAST_RAY_SECONDS):
            _spread(ray, job)
        else:
            job.measure_here()


def _spread(ray: Any, job: Job) -> None:
    """The caller measures whenever Ray is silent, as a trainer may hold all the cluster's CPUs."""
    from lure_hf.parallel.wire import pack_chunk, pack_reward

    started = perf_counter()
    if (packed_reward := pack_reward(job)) is None:
        return
    reward = ray.put(packed_reward)
    cpus = max(1, int(ray.cluster_resources().get("CPU", 0)))
    job.pace.packing_seconds = perf_counter() - started
    context = ray.get_runtime_context()
    abandoned = _abandoned_tasks(context.get_node_id(), context.get_job_id())
    running: dict[Any, Chunk] = {}
    patience = 0.0
    try:
        while running or job.has_rows_to_send:
            if tasks := list(abandoned):
                abandoned.difference_update(ray.wait(tasks, num_returns=len(tasks), timeout=0)[0])
            while job.has_rows_to_send and len(running) + len(abandoned) < 2 * cpus:
                chunk = job.take(_LEAST_CHUNK_SECONDS, _CHUNK_SECONDS, cpus)
                if packed := pack_chunk(job, chunk):
                    running[_task().remote(reward, packed)] = chunk
            done = ray.wait(list(running), timeout=patience)[0] if running else []
            patience = _PATIENCE_SECONDS if done else 0.0
            if done:
                _collect(ray, job, done[0], running.pop(done[0]))
            elif job.fresh_rows:
                job.measure_here()
            elif harmless := [task for task, chunk in running.items() if not chunk.deaths]:
                abandoned.add(harmless[-1])
                job.measure_here(running.pop(harmless[-1]))
            elif running:
                _await_retries(ray, running)
            else:
                abandoned.clear()  # Make room for rows that may kill, which only Ray may measure.
    finally:
        abandoned.update(running)


@lru_cache(maxsize=1)
def _abandoned_tasks(node: str, ray_job: str) -> set[Any]:
    """Tasks whose replies nobody needs. They count as running, so a busy cluster gets no backlog.

    Cancelling one would interrupt a reward, or its imports, in a process that Ray uses again.
    """
    return set()


def _await_retries(ray: Any, running: dict[Any, Chunk]) -> None:
    if not ray.wait(list(running), timeout=_RETRY_SECONDS)[0]:
        raise WorkerDiedError(
            f"A Ray worker died while it measured row {min(running.values()).start} of the batch, "
            f"and none took its place in {_RETRY_SECONDS:g} s. Give the cluster a free CPU, or use "
            "a number of processes for workers."
        )


def _collect(ray: Any, job: Job, task: Any, chunk: Chunk) -> None:
    from lure_hf.parallel.wire import accept_reply

    try:
        reply = ray.get(task)
    except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
        job.take_back(str(error), chunk)
    except ray.exceptions.RayError as error:
        job.retry(chunk, f"ended in Ray's {type(error).__name__}")
    else:
        accept_reply(job, chunk, reply)


@cache
def _task() -> Any:
    # The job retries for itself, a row at a time, so that it can name a row that kills.
    return sys.modules["ray"].remote(num_cpus=1, max_retries=0)(measure_chunk)


@cache
def _station() -> "Station":
    from lure_hf.parallel.wire import Station

    return Station()


def measure_chunk(packed_reward: bytes, packed_chunk: bytes) -> bytes:
    """The Ray task."""
    _station().load(packed_reward)
    return _station().measure(packed_chunk)
