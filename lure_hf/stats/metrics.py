"""Intervals for a reward and its components, and for the chance of a success in k samples."""

from collections.abc import Mapping, Sequence
from math import comb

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
from lure_hf.stats.prompts import Floats, Keys, Prompts, grouped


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
    found = {
        name: mean_interval(*_applicable(rows, known), metric_bounds(reward, name))
        for name, rows in values.items()
        if _applies(rows)
    }
    weighted = _weighted(reward, values)
    parts = {name: mean_interval(rows, known) for name, rows in weighted.items()}
    means = {name: known.means(rows) for name, rows in weighted.items()}
    ends = _widened(reward, found["reward"], parts, means, known.sizes / len(known.codes))
    return found | {"reward": clipped(found["reward"].mean, *ends, metric_bounds(reward, "reward"))}


def metric_differences(
    reward: Reward,
    before: Mapping[str, Floats],
    after: Mapping[str, Floats],
    before_prompts: Keys,
    after_prompts: Keys,
) -> dict[str, Difference]:
    """The change in each metric that applies to both runs, paired if they share any prompt."""
    old, new = grouped(before_prompts), grouped(after_prompts)
    here, there, shares = old.pairing(new)
    if not len(shares):
        first, second = metric_intervals(reward, before, old), metric_intervals(reward, after, new)
        return {name: difference_of(first[name], second[name]) for name in first if name in second}
    found = {}
    for name in filter(after.__contains__, before):
        old_rows, old_prompts = _applicable(before[name], old)
        new_rows, new_prompts = _applicable(after[name], new)
        if old_prompts.positions.keys() & new_prompts.positions.keys():
            bounds = metric_bounds(reward, name)
            found[name] = paired_difference(old_rows, new_rows, old_prompts, new_prompts, bounds)
    old_weighted, new_weighted = _weighted(reward, before), _weighted(reward, after)
    names = [name for name in reward.weights if name in old_weighted or name in new_weighted]
    sides = {x: (np.nan_to_num(before[x]), np.nan_to_num(after[x])) for x in names}
    parts = {name: paired_difference(*rows, old, new) for name, rows in sides.items()}
    changes = {x: new.means(rows[1])[there] - old.means(rows[0])[here] for x, rows in sides.items()}
    floor, ceiling = metric_bounds(reward, "reward")
    ends = _widened(reward, found["reward"], parts, changes, shares)
    _, low, high = clipped(found["reward"].mean, *ends, (floor - ceiling, ceiling - floor))
    return found | {"reward": found["reward"]._replace(low=low, high=high)}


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


def metric_values(reward: Reward, measurements: Sequence[Measurement]) -> dict[str, Floats]:
    """Each row's `"reward"`, and its value for each component: NaN where that does not apply."""
    columns = {"reward": [reward.score(measurement) for measurement in measurements]}
    for name in reward.weights:
        columns[name] = [np.nan if name in x.inapplicable else x.values[name] for x in measurements]
    return {name: np.array(column, dtype=float) for name, column in columns.items()}


def metric_bounds(reward: Reward, metric: str) -> Bounds:
    """The lowest and highest value that `"reward"` or a component can have."""
    if metric != "reward":
        return RATE
    return float(sum(min(weight, 0) for weight in reward.weights.values())), reward.max_reward


def _applies(rows: Floats) -> bool:
    return not np.isnan(rows).all()


def _applicable(rows: Floats, prompts: Prompts) -> tuple[Floats, Prompts]:
    kept = ~np.isnan(rows)
    return rows[kept], prompts.among(kept)


def _weighted(reward: Reward, values: Mapping[str, Floats]) -> dict[str, Floats]:
    """The weighted components as they enter the reward, where one that does not apply is 0."""
    return {
        name: np.nan_to_num(values[name])
        for name, weight in reward.weights.items()
        if weight and _applies(values[name])
    }


def _widened(
    reward: Reward,
    total: Interval | Difference,
    found: Mapping[str, Interval | Difference],
    by_prompt: Mapping[str, Floats],
    shares: Floats,
) -> Bounds:
    """The reward's interval, reaching at least as far as its components' intervals add up to.

    A component with a large weight that is seldom earned hardly shows in the spread of the sum, so
    the sum's own interval is too narrow. The components' margins are added as correlated errors
    (the MOVER method).
    """
    mean, low, high = total[:3]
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
