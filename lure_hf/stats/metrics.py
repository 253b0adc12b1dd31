"""Intervals for a reward and its components, and for the chance of a success in k samples."""

from collections.abc import Iterator, Mapping, Sequence
from math import comb
from typing import Any

import numpy as np

from lure_hf.rewards.base import Measurement, Reward
from lure_hf.stats import intervals
from lure_hf.stats.intervals import Bounds, Difference, Interval, mean_interval, paired_difference
from lure_hf.stats.prompts import Floats, Keys, Prompts, grouped

# Each weighted component's estimate, and its value for each prompt.
Parts = Mapping[str, tuple[Interval | Difference, Floats]]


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
        if not np.isnan(rows).all()
    }
    parts = {x: (mean_interval(y, known), known.means(y)) for x, (y,) in _weighted(reward, values)}
    shares, bounds = known.sizes / len(known.codes), metric_bounds(reward, "reward")
    return found | {"reward": _widened(reward, found["reward"], parts, shares, bounds)}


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
        return {x: intervals.difference_of(first[x], second[x]) for x in first if x in second}
    found = {}
    for name in filter(after.__contains__, before):
        old_rows, old_prompts = _applicable(before[name], old)
        new_rows, new_prompts = _applicable(after[name], new)
        if old_prompts.positions.keys() & new_prompts.positions.keys():
            bounds = metric_bounds(reward, name)
            found[name] = paired_difference(old_rows, new_rows, old_prompts, new_prompts, bounds)
    parts = {
        name: (paired_difference(was, now, old, new), new.means(now)[there] - old.means(was)[here])
        for name, (was, now) in _weighted(reward, before, after)
    }
    floor, ceiling = metric_bounds(reward, "reward")
    bounds = floor - ceiling, ceiling - floor
    return found | {"reward": _widened(reward, found["reward"], parts, shares, bounds)}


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
        return intervals.RATE
    return float(sum(min(weight, 0) for weight in reward.weights.values())), reward.max_reward


def _applicable(rows: Floats, prompts: Prompts) -> tuple[Floats, Prompts]:
    kept = ~np.isnan(rows)
    return rows[kept], prompts.among(kept)


def _weighted(reward: Reward, *runs: Mapping[str, Floats]) -> Iterator[tuple[str, list[Floats]]]:
    """Each weighted component in each run as it enters the reward: 0 where it does not apply."""
    for name, weight in reward.weights.items():
        if weight and not all(np.isnan(run[name]).all() for run in runs):
            yield name, [np.nan_to_num(run[name]) for run in runs]


def _widened(reward: Reward, total: Any, parts: Parts, shares: Floats, bounds: Bounds) -> Any:
    """The reward's interval, reaching at least as far as its components' intervals add up to.

    A component with a large weight that is seldom earned hardly shows in the spread of the sum, so
    the sum's own interval is too narrow. The components' margins are added as correlated errors
    (the MOVER method).
    """
    if not parts:
        return total
    weights = np.array([[reward.weights[name]] for name in parts])
    by_prompt = weights * np.array([values for _, values in parts.values()])
    residuals = shares * (by_prompt - (by_prompt @ shares)[:, None]).round(12)
    sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
    directions = residuals / np.where(sizes > 0, sizes, 1)
    correlation = directions @ directions.T
    np.fill_diagonal(correlation, 1)
    estimates = np.array([estimate[:3] for estimate, _ in parts.values()])
    down, up = np.sort(weights * (estimates[:, 1:] - estimates[:, :1])).T
    below, above = (float(np.sqrt(max(x @ correlation @ x, 0))) for x in (down, up))
    low, high = max(total.mean - below, bounds[0]), min(total.mean + above, bounds[1])
    return total._replace(low=min(total.low, low), high=max(total.high, high))
