"""Measures a batch of samples."""

from collections.abc import Sequence

from lure_hf.parallel.workers import Workers, checked_workers
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.sample import Sample


def measure_samples(
    reward: Reward, samples: Sequence[Sample], workers: Workers = 1
) -> list[Measurement]:
    """Each sample's measurement, in order."""
    checked_workers(workers)
    return reward.measure_batch(samples)
