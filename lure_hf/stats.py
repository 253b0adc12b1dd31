"""Means and differences with 95% intervals, for samples that share prompts.

Samples of one prompt are not independent, so every interval is computed from the prompts' means
and their shares of the rows. More samples of the same prompts sharpen those means, but copies of
a row change nothing.
"""

import json
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from lure_hf.cells import is_blank, plain
from lure_hf.rewards.base import Measurement, Reward

__all__ = [
    "Difference",
    "Interval",
    "Prompts",
    "mean_interval",
    "paired_difference",
    "reward_intervals",
    "unpaired_difference",
]

Bounds = tuple[float, float]
Floats = NDArray[np.float64]
RATE = (0.0, 1.0)
_QUANTILE = 0.975
_Z = float(ndtri(_QUANTILE))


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


class Prompts:
    """Which rows share a prompt. Pass one in place of the keys to group the rows only once.

    A key is an id, a text or chat messages; 7, 7.0 and "7" are the same. A row whose key is
    missing or blank is a prompt of its own.
    """

    def __init__(self, keys: Iterable[Any]) -> None:
        if isinstance(keys, str):
            raise TypeError(f"Give one prompt key for each row, not the text {keys!r}.")
        self.positions: dict[Hashable, int] = {}
        found = self.positions
        self.codes = np.fromiter(
            (found.setdefault(prompt_key(key) or object(), len(found)) for key in plain(keys)),
            dtype=np.intp,
        )
        self.sizes = np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.positions)

    def means(self, values: Floats) -> Floats:
        """Each prompt's mean, in order of first appearance."""
        if len(values) != len(self.codes):
            raise ValueError(
                f"Got {len(values)} values but {len(self.codes)} prompt keys. Give one key a row."
            )
        return np.bincount(self.codes, values) / self.sizes

    def pairing(self, other: "Prompts") -> tuple[list[int], list[int], Floats]:
        """The prompts that both have: their positions here and there, and their weights.

        A prompt weighs the same on both sides (its average share of the rows), so a change in the
        number of samples per prompt is not mistaken for a change in the model.
        """
        shared = [key for key in self.positions if key in other.positions]
        here, there = ([side.positions[key] for key in shared] for side in (self, other))
        return here, there, (_shares(self.sizes[here]) + _shares(other.sizes[there])) / 2


Keys = Prompts | Iterable[Any]


def prompt_key(value: Any) -> str | None:
    """The text by which rows are matched, the same whichever file format held the value."""
    key = plain(value)
    if is_blank(key):
        return None
    if isinstance(key, list | tuple | dict):
        return json.dumps(_without_nulls(key), sort_keys=True, default=str)
    return str(int(key) if isinstance(key, float) and key.is_integer() else key).strip()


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
        grouped = _grouped(prompts)
        means, shares = grouped.means(rows), grouped.sizes / len(rows)
    mean, (floor, ceiling) = math.fsum(rows.tolist()) / len(rows), bounds
    if floor == ceiling:
        return Interval(mean, mean, mean)
    span = ceiling - floor
    low, high = _wilson((means - floor) / span, shares)
    return _inside(mean, floor + span * low, floor + span * high, bounds)


def paired_difference(
    before: ArrayLike,
    after: ArrayLike,
    before_prompts: Keys,
    after_prompts: Keys,
    bounds: Bounds = RATE,
) -> Difference:
    """The change on the prompts that both runs have. The others are left out."""
    first, second = _grouped(before_prompts), _grouped(after_prompts)
    here, there, shares = first.pairing(second)
    if not here:
        raise ValueError("The two runs share no prompt. Use unpaired_difference.")
    old = first.means(_checked(before, bounds))[here]
    new = second.means(_checked(after, bounds))[there]
    span = bounds[1] - bounds[0]
    change = float(shares @ (new - old))
    margin = span * _margin_of_change((new - old) / span, shares) if span else 0.0
    interval = _inside(change, change - margin, change + margin, (-span, span))
    old_mean, new_mean = (float(np.clip(shares @ side, *bounds)) for side in (old, new))
    return Difference(*interval, old_mean, new_mean)


def unpaired_difference(
    before: ArrayLike,
    after: ArrayLike,
    before_prompts: Keys | None = None,
    after_prompts: Keys | None = None,
    bounds: Bounds = RATE,
) -> Difference:
    """The change between runs on different prompts, from their two intervals (Newcombe's way)."""
    old = mean_interval(before, before_prompts, bounds)
    new = mean_interval(after, after_prompts, bounds)
    change = new.mean - old.mean
    low = change - math.hypot(new.mean - new.low, old.high - old.mean)
    high = change + math.hypot(new.high - new.mean, old.mean - old.low)
    return Difference(change, low, high, old.mean, new.mean)


def reward_intervals(
    reward: Reward, measurements: Sequence[Measurement], prompts: Keys | None = None
) -> dict[str, Interval]:
    """The interval of `"reward"` and of each component, as the command line gives them."""
    return metric_intervals(reward, metric_values(reward, measurements), prompts)


def metric_intervals(
    reward: Reward, values: Mapping[str, Floats], prompts: Keys | None
) -> dict[str, Interval]:
    """`reward_intervals` for what `metric_values` gave."""
    grouped = None if prompts is None else _grouped(prompts)
    found = {
        x: mean_interval(rows, grouped, metric_bounds(reward, x)) for x, rows in values.items()
    }
    low, high = _widened(reward, found, metric_bounds(reward, "reward"))
    return found | {"reward": found["reward"]._replace(low=low, high=high)}


def metric_differences(
    reward: Reward,
    before: Mapping[str, Floats],
    after: Mapping[str, Floats],
    before_prompts: Prompts,
    after_prompts: Prompts,
) -> dict[str, Difference]:
    """The change in each of `metric_values`, paired if the runs share any prompt."""
    is_paired = not before_prompts.positions.keys().isdisjoint(after_prompts.positions)
    difference = paired_difference if is_paired else unpaired_difference
    found = {
        x: difference(before[x], after[x], before_prompts, after_prompts, metric_bounds(reward, x))
        for x in before
    }
    floor, ceiling = metric_bounds(reward, "reward")
    low, high = _widened(reward, found, (floor - ceiling, ceiling - floor))
    return found | {"reward": found["reward"]._replace(low=low, high=high)}


def metric_values(reward: Reward, measurements: Sequence[Measurement]) -> dict[str, Floats]:
    """Each row's `"reward"`, and its value for each component."""
    columns = {"reward": [reward.score(measurement) for measurement in measurements]}
    for name in reward.weights:
        columns[name] = [measurement.values[name] for measurement in measurements]
    return {name: np.array(column, dtype=float) for name, column in columns.items()}


def metric_bounds(reward: Reward, metric: str) -> Bounds:
    """The lowest and highest value that `"reward"` or a component can have."""
    if metric != "reward":
        return RATE
    return float(sum(min(weight, 0) for weight in reward.weights.values())), reward.max_reward


def _widened(reward: Reward, found: Mapping[str, Interval | Difference], bounds: Bounds) -> Bounds:
    """The reward's interval, reaching at least as far as any one component could move it.

    A heavy component that was seldom seen leaves no trace in the spread of the sum, which the
    lighter ones fill with small differences.
    """
    total = found["reward"]
    ends = [total.low, total.high]
    for name, weight in reward.weights.items():
        mean, low, high = found[name][:3]
        ends += [total.mean + weight * (end - mean) for end in (low, high)]
    return _inside(total.mean, min(ends), max(ends), bounds)[1:]


def _wilson(means: Floats, shares: Floats) -> Bounds:
    rate = min(max(float(shares @ means), 0.0), 1.0)
    variance, t = _spread(means, shares)
    # Both are one over an effective sample size: as seen, and were every prompt all or nothing.
    seen = variance / (rate * (1 - rate)) if 0 < rate < 1 else 0.0
    worst = max(float(shares @ shares), seen)
    # Student's t pays for having estimated the spread, which the worst case does not need.
    reach = min(t * t * (seen + _doubt(means, shares) * (worst - seen)), _Z * _Z * worst)
    centre = (rate + reach / 2) / (1 + reach)
    margin = math.sqrt(reach * rate * (1 - rate) + reach * reach / 4) / (1 + reach)
    return centre - margin, centre + margin


def _margin_of_change(changes: Floats, shares: Floats) -> float:
    """Half the width of a t interval, widened where few prompts changed.

    With no change at all it is about 3.4 / prompts, the bound on a rate that was never seen.
    """
    variance, t = _spread(changes, shares)
    unseen = 3 * _doubt(changes, shares) ** 2 * float(shares @ shares) / len(changes)
    return t * math.sqrt(variance + unseen)


def _doubt(means: Floats, shares: Floats) -> float:
    """How little the spread can be trusted: 1, halved by each prompt that is not like the rest.

    Two or three unusual prompts say little about how unusual the next could be. A prompt counts
    by its share of the rows.
    """
    _, kinds = np.unique(means.round(9), return_inverse=True)
    unusual = 1 - np.bincount(kinds, shares).max()
    return float(0.5 ** max(unusual / (shares @ shares), 0))


def _spread(means: Floats, shares: Floats) -> tuple[float, float]:
    """The variance of the weighted mean and its t quantile, as in Bell and McCaffrey (CR2)."""
    if len(means) < 2:
        return 0.0, float(stdtrit(1, _QUANTILE))
    residuals = shares * (means - shares @ means)
    variance = float(np.sum(residuals**2 / (1 - shares)))
    freedom = max(1 / float(shares @ shares) - 1, 1)
    return variance, float(stdtrit(freedom, _QUANTILE))


def _inside(mean: float, low: float, high: float, bounds: Bounds) -> Interval:
    return Interval(mean, min(max(low, bounds[0]), mean), max(min(high, bounds[1]), mean))


def _shares(sizes: NDArray[np.intp]) -> Floats:
    return sizes / float(sizes.sum())


def _grouped(prompts: Keys) -> Prompts:
    return prompts if isinstance(prompts, Prompts) else Prompts(prompts)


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


def _without_nulls(value: Any) -> Any:
    """Arrow fills in every key that any row has, so a null must count as no key at all."""
    value = plain(value)
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list | tuple) else value
