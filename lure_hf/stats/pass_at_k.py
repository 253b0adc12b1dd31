"""The chance that at least one of k samples of a prompt succeeds."""

from math import comb

import numpy as np

from lure_hf.stats.intervals import Interval, mean_interval
from lure_hf.stats.prompts import Floats, Prompts


def pass_at_k(
    successes: Floats, prompts: Prompts, k: int, jobs: Prompts | None = None
) -> Interval | None:
    """The unbiased estimate from each row's 1 or 0, or NaN for a row that does not count.

    A prompt with fewer than k rows that count uses all that it has. None if no row counts.
    The interval is clustered by the rows' `jobs`, each of which may have several prompts.
    """
    counted = ~np.isnan(successes)
    if not counted.any():
        return None
    kept = prompts.among(counted)
    wins = np.bincount(kept.codes, successes[counted]).astype(int)
    chances = [
        1 - comb(size - won, min(k, size)) / comb(size, min(k, size))
        for size, won in zip(kept.sizes.tolist(), wins.tolist(), strict=True)
    ]
    first_rows = np.unique(kept.codes, return_index=True)[1]
    return mean_interval(chances, (jobs or prompts).codes[counted][first_rows].tolist())
