"""The interval of a mean, and of a difference between means."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lure_hf.stats.prompts import Floats, Keys, grouped

Bounds = tuple[float, float]
RATE = (0.0, 1.0)
_QUANTILE = 0.975
_Z = NormalDist().inv_cdf(_QUANTILE)


class Interval(NamedTuple):
    """An estimate and its 95% interval."""

    mean: float
    low: float
    high: float


class Difference(NamedTuple):
    """`after` minus `before`, as `mean`, and its 95% interval."""

    mean: float
    low: float
    high: float
    before: float
    after: float


def mean_interval(
    values: ArrayLike, prompts: Keys | None = None, bounds: Bounds = RATE
) -> Interval:
    """The mean of the rows, and its interval over new prompts of the same kind.

    This is Wilson's interval with the effective sample size that the spread between prompts
    gives. It stays inside `bounds`, the lowest and highest value that a row could have.

    Args:
        prompts: Each row's prompt or id. Without them, every row is independent.
    """
    rows = _checked(values, bounds)
    means, shares = rows, np.full(len(rows), 1 / len(rows))
    if prompts is not None:
        known = grouped(prompts)
        means, shares = known.means(rows), known.sizes / len(rows)
    mean, (floor, ceiling) = math.fsum(rows.tolist()) / len(rows), bounds
    if floor == ceiling:
        return Interval(mean, mean, mean)
    span = ceiling - floor
    low, high = _wilson((means - floor) / span, shares)
    return _clipped(mean, floor + span * low, floor + span * high, bounds)


def paired_difference(
    before: ArrayLike,
    after: ArrayLike,
    before_prompts: Keys,
    after_prompts: Keys,
    bounds: Bounds = RATE,
) -> Difference:
    """The change on the prompts that both runs have. The others are left out."""
    first, second = grouped(before_prompts), grouped(after_prompts)
    here, there, shares = first.pairing(second)
    if not len(shares):
        raise ValueError("The two runs share no prompt. Use unpaired_difference.")
    old = first.means(_checked(before, bounds))[here]
    new = second.means(_checked(after, bounds))[there]
    span = bounds[1] - bounds[0]
    change = float(shares @ (new - old))
    below, above = _margins_of_change((new - old) / span, shares) if span else (0.0, 0.0)
    interval = _clipped(change, change - span * below, change + span * above, (-span, span))
    old_mean, new_mean = (float(np.clip(shares @ side, *bounds)) for side in (old, new))
    return Difference(*interval, old_mean, new_mean)


def unpaired_difference(
    before: ArrayLike,
    after: ArrayLike,
    before_prompts: Keys | None = None,
    after_prompts: Keys | None = None,
    bounds: Bounds = RATE,
) -> Difference:
    """The change between runs on different prompts."""
    old = mean_interval(before, before_prompts, bounds)
    return difference_of(old, mean_interval(after, after_prompts, bounds))


def difference_of(old: Interval, new: Interval) -> Difference:
    """The change between two independent estimates, in Newcombe's way."""
    change = new.mean - old.mean
    low = change - math.hypot(new.mean - new.low, old.high - old.mean)
    high = change + math.hypot(new.high - new.mean, old.mean - old.low)
    return Difference(change, low, high, old.mean, new.mean)


def _wilson(means: Floats, shares: Floats) -> Bounds:
    """Wilson's interval for prompts with these means (0 to 1) and these shares of the rows."""
    rate = min(max(float(shares @ means), 0.0), 1.0)
    variance, t = _spread(means, shares)
    # These are two estimates of 1 / n, the effective sample size: from the observed spread, and for
    # the worst case, in which every prompt scores 0 or 1.
    seen = variance / (rate * (1 - rate)) if 0 < rate < 1 else 0.0
    worst = max(float(shares @ shares), seen)
    # The z² / n of Wilson's formula. An observed spread is uncertain, so it takes t in place of z.
    z2_over_n = min(t * t * seen, _Z * _Z * worst)
    centre = (rate + z2_over_n / 2) / (1 + z2_over_n)
    margin = math.sqrt(z2_over_n * rate * (1 - rate) + z2_over_n * z2_over_n / 4) / (1 + z2_over_n)
    unseen = _unseen_share(shares)
    low = min(centre - margin, rate - unseen * rate)
    high = max(centre + margin, rate + unseen * (1 - rate))
    return low, high


def _margins_of_change(changes: Floats, shares: Floats) -> Bounds:
    """How far the interval of the prompts' changes (-1 to 1) reaches below and above their mean.

    Where the changes are symmetric, this is a t interval. Where a few prompts changed a lot, all
    one way, a larger true change would also have a larger variance. So the interval reaches further
    on that side, as Wilson's does for a rare event. It also allows for prompts not drawn.
    """
    variance, t = _spread(changes, shares)
    mean = float(shares @ changes)
    residuals = (shares * (changes - mean)).round(12)
    # The variance grows by about this much for each unit that the true change is larger.
    growth = float(np.sum(residuals**3) / (np.sum(residuals**2) or 1))
    shift = t * t * growth / 2
    plain, skewed = t * math.sqrt(variance), math.sqrt(t * t * variance + shift * shift)
    unseen = _unseen_share(shares)
    below = max(plain, skewed - shift, unseen * (1 + mean))
    return below, max(plain, skewed + shift, unseen * (1 - mean))


def _unseen_share(shares: Floats) -> float:
    """The largest share of prompts that could be extreme, though none that was drawn is.

    It is Wilson's bound on a rate that was never seen, about 3.8 / prompts. It does not depend on
    the values, so rows that all agree get a width, and less spread never gives a wider interval.
    """
    z2_over_n = _Z * _Z * float(shares @ shares)
    return z2_over_n / (1 + z2_over_n)


def _spread(means: Floats, shares: Floats) -> tuple[float, float]:
    """The variance of the weighted mean and its t quantile, as in Bell and McCaffrey (CR2)."""
    from scipy.special import stdtrit  # Slow to import, and `explain` has no use for it.

    residuals = shares * (means - shares @ means)
    variance = float(np.sum(residuals**2 / (1 - shares))) if len(means) > 1 else 0.0
    freedom = max(1 / float(shares @ shares) - 1, 1)
    return variance, float(stdtrit(freedom, _QUANTILE))


def _clipped(mean: float, low: float, high: float, bounds: Bounds) -> Interval:
    return Interval(mean, min(max(low, bounds[0]), mean), max(min(high, bounds[1]), mean))


def _checked(values: ArrayLike, bounds: Bounds) -> Floats:
    rows = np.asarray(values, dtype=float)
    if rows.ndim != 1 or not rows.size:
        raise ValueError("Give a flat list with one number for each row, and at least one row.")
    floor, ceiling = bounds
    if not -math.inf < floor <= ceiling < math.inf:
        raise ValueError(f"bounds must be two finite numbers, the lower first, not {bounds!r}.")
    slack = 1e-9 * (ceiling - floor)  # A sum of weights can miss its bound by a rounding error.
    outside = np.flatnonzero(~((rows >= floor - slack) & (rows <= ceiling + slack)))
    if outside.size:
        raise ValueError(
            f"Row {outside[0]} is {rows[outside[0]]}, which is not from {floor:g} to {ceiling:g}. "
            "Give a number for every row, and bounds=(lowest, highest) for what is not a rate."
        )
    return rows
