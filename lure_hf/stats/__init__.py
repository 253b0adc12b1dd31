"""Means and differences with 95% intervals, for samples that share prompts.

Samples of one prompt are not independent, so every interval is computed from the prompts' means
and their shares of the rows. More samples of the same prompts sharpen those means, but copies of
a row change nothing.
"""

from lure_hf.stats.intervals import mean_interval, paired_difference, unpaired_difference
from lure_hf.stats.metrics import reward_intervals

__all__ = ["mean_interval", "paired_difference", "reward_intervals", "unpaired_difference"]
