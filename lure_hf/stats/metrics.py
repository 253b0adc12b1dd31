"""Intervals for a reward and its components together."""

from collections.abc import Mapping, Sequence

import numpy as np

from lure_hf.rewards.base import Measurement, Reward
from lure_hf.stats.intervals import (
    RATE,
    Bounds,
    Difference,
    Interval,
    clipped,
    difference_of,
    mean_interval,
    paired_difference,
)
from lure_hf.stats.prompts import Floats, Keys, grouped


def reward_intervals(
    reward: Reward, measurements: Sequence[Measurement], prompts: Keys | None = None
) -> dict[str, Interval]:
    """The interval of `"reward"` and of each component, as the command line gives them."""
    return metric_intervals(reward, metric_values(reward, measurements), prompts)


def metric_intervals(
    reward: Reward, values: Mapping[str, Floats], prompts: Keys | None
) -> dict[str, Interval]:
    """`reward_intervals` for what `metric_values` gave."""
    known = grouped(range(len(values["reward"])) if prompts is None else prompts)
    found = {x: mean_interval(rows, known, metric_bounds(reward, x)) for x, rows in values.items()}
    means = {name: known.means(values[name]) for name in _weighted(reward)}
    ends = _widened(reward, found, means, known.sizes / len(known.codes))
    return found | {"reward": clipped(found["reward"].mean, *ends, metric_bounds(reward, "reward"))}


def metric_differences(
    reward: Reward,
    before: Mapping[str, Floats],
    after: Mapping[str, Floats],
    before_prompts: Keys,
    after_prompts: Keys,
) -> dict[str, Difference]:
    """The change in each of `metric_values`, paired if the runs share any prompt."""
    old, new = grouped(before_prompts), grouped(after_prompts)
    here, there, shares = old.pairing(new)
    if not len(shares):
        first, second = metric_intervals(reward, before, old), metric_intervals(reward, after, new)
        return {name: difference_of(first[name], second[name]) for name in first}
    found = {
        x: paired_difference(before[x], after[x], old, new, metric_bounds(reward, x))
        for x in before
    }
    changes = {
        x: new.means(after[x])[there] - old.means(before[x])[here] for x in _weighted(reward)
    }
    floor, ceiling = metric_bounds(reward, "reward")
    ends = _widened(reward, found, changes, shares)
    _, low, high = clipped(found["reward"].mean, *ends, (floor - ceiling, ceiling - floor))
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


def _weighted(reward: Reward) -> list[str]:
    return [name for name, weight in reward.weights.items() if weight]


def _widened(
    reward: Reward,
    found: Mapping[str, Interval | Difference],
    by_prompt: Mapping[str, Floats],
    shares: Floats,
) -> Bounds:
    """The reward's interval, reaching at least as far as its components' intervals add up to.

    A heavy component that was seldom seen leaves little trace in the spread of the sum, which the
    lighter ones fill with small differences. Their margins add as correlated errors do (MOVER).
    """
    mean, low, high = found["reward"][:3]
    if not by_prompt:
        return low, high
    weights = np.array([[reward.weights[name]] for name in by_prompt])
    parts = weights * np.array(list(by_prompt.values()))
    residuals = shares * (parts - (parts @ shares)[:, None]).round(12)
    sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
    directions = residuals / np.where(sizes > 0, sizes, 1)
    correlation = directions @ directions.T
    np.fill_diagonal(correlation, 1)
    estimates = np.array([found[name][:3] for name in by_prompt])
    down, up = np.sort(weights * (estimates[:, 1:] - estimates[:, :1])).T
    below, above = (float(np.sqrt(max(x @ correlation @ x, 0))) for x in (down, up))
    return min(low, mean - below), max(high, mean + above)
