"""Measures a batch: a small one in the caller, and a large one in chunks on workers."""

import warnings
from collections.abc import Sequence
from math import ceil

from lure_hf.parallel.cluster import Cluster, joined_cluster
from lure_hf.parallel.pool import Pool, shared_pool
from lure_hf.parallel.transport import pack, pack_reward, unpack_reply
from lure_hf.parallel.workers import WorkerDiedError, Workers, WorkersUnusableError, checked_workers
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.batch import usable_cores
from lure_hf.sample import Sample

_MOST_ROWS_KEPT = 32  # A batch this small is quicker measured than sent.
_CHUNKS_PER_WORKER = 4  # More than one, so that a slow chunk does not leave the others idle.
_MOST_ROWS_PER_WORKER = 4096  # Sent at one time, which bounds the memory for their pickles.
_MOST_DEATHS = 3  # Of workers in turn, on one row.


def measure_samples(
    reward: Reward, samples: Sequence[Sample], workers: Workers = 1
) -> list[Measurement]:
    """Each sample's measurement, in order, and the same whatever `workers` is.

    Args:
        reward: Any reward.
        samples: What `reward.sample` gave.
        workers: The most processes to use, or "ray" for the cluster that `ray.init` has joined.
            A batch of up to 32 rows stays in this process. Processes are kept for later batches,
            and end with this one.

    Raises:
        WorkerDiedError: Each worker that was given some row died.
    """
    workers = checked_workers(workers)
    pool: Pool | Cluster | None = None
    if workers == "ray":
        pool = joined_cluster()
    # A reward that works in processes of its own already uses every core.
    elif workers > 1 and usable_cores() > 1 and not reward.works_in_processes:
        pool = shared_pool(min(workers, usable_cores()))
    if pool is None or len(samples) <= _MOST_ROWS_KEPT:
        return reward.measure_batch(samples)

    done: list[Measurement] = []
    failure = None
    try:
        with pool.reserve() as is_free:
            if is_free:
                _measure_on(pool, reward, samples, done)
    except WorkersUnusableError as error:
        failure = str(error)
    # If the fault was the reward's own, this raises it, with its usual traceback.
    done += reward.measure_batch(samples[len(done) :])
    if failure is not None:
        warnings.warn(
            f"Workers cannot run the {reward.name} reward, so it is measured in this process "
            "alone. The scores are the same. A reward must pickle, and workers must be able to "
            f"import the modules that it comes from. The cause: {failure}",
            RuntimeWarning,
            stacklevel=2,
        )
    return done


def _measure_on(
    pool: Pool | Cluster, reward: Reward, samples: Sequence[Sample], done: list[Measurement]
) -> None:
    """Add each row's measurement to `done`, which keeps them if the workers then fail."""
    packed = pack_reward(reward)
    while len(done) < len(samples):
        end = min(len(samples), len(done) + pool.size * _MOST_ROWS_PER_WORKER)
        rows = ceil((end - len(done)) / (pool.size * _CHUNKS_PER_WORKER))
        chunks = [samples[start : start + rows] for start in range(len(done), end, rows)]
        try:
            for chunk, reply in zip(chunks, pool.map(packed, map(pack, chunks)), strict=True):
                done += reward.measure_batch(chunk) if reply is None else unpack_reply(reply)
        except WorkerDiedError:
            # Any row of the first unanswered chunk may be the cause, so each is tried alone.
            for row in range(len(done), min(len(done) + rows, len(samples))):
                where = f"row {row} of the batch with the {reward.name} reward"
                done += _retry(pool, packed, samples[row], where)


def _retry(pool: Pool | Cluster, reward: bytes, sample: Sample, where: str) -> list[Measurement]:
    """The row may crash whatever measures it, so it never runs in the caller."""
    for _ in range(_MOST_DEATHS - 1):
        try:
            reply = pool.run(reward, pack([sample]))
        except WorkerDiedError as error:
            last_death = error
        except WorkersUnusableError as error:
            raise WorkerDiedError(
                f"A worker died while it measured {where}, and none took its place. {error}"
            ) from None
        else:
            return unpack_reply(reply)
    raise WorkerDiedError(
        f"{_MOST_DEATHS} workers in turn died while they measured {where}. If memory ran out, "
        "use fewer workers. To see the fault in this process, use workers=1."
    ) from last_death
