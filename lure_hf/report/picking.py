"""Picks the rows that a report shows."""

from collections.abc import Iterable, Mapping
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from lure_hf.report.comparison import Comparison
from lure_hf.report.run import Rows, ScoredRun
from lure_hf.rewards.base import Reward
from lure_hf.stats import Floats

MOST_NAMES = 150
MOST_ROWS_OF_A_NAME = 5
_MOST_KINDS = 8
_MOST_PROMPTS_EACH_WAY = 3
_DOES_NOT_APPLY = 2  # Unlike any value, as those run from 0 to 1.


def typical_rows(run: ScoredRun) -> dict[int, int]:
    """A row of each common kind, from the lowest reward up, and how many rows are like it.

    The lowest and the highest reward are always among them.
    """
    rewards = run.values["reward"]
    components = [np.nan_to_num(run.values[x], nan=_DOES_NOT_APPLY) for x in run.reward.weights]
    # Rows are of one kind if their components agree to a tenth. Each row's bytes are its kind.
    tenths = np.column_stack([(values * 10).round().astype(np.uint8) for values in components])
    kinds = tenths.view(f"V{len(components)}").ravel()
    _, firsts, kind_of, counts = np.unique(
        kinds, return_index=True, return_inverse=True, return_counts=True
    )
    chosen = {kind_of[row]: row for row in (rewards.argmin(), rewards.argmax())}
    for kind in np.argsort(-counts, kind="stable")[:_MOST_KINDS]:
        if len(chosen) < _MOST_KINDS:
            chosen.setdefault(kind, firsts[kind])
    rows = sorted(chosen.values(), key=rewards.__getitem__)
    return {int(row): int(counts[kind_of[row]]) for row in rows}


def most_named_rows(reward: Reward) -> int:
    """A row is measured again to explain it, which is slow where that runs its code."""
    return 100 if reward.works_in_processes else 400


def rows_of_names(run: ScoredRun, names: Mapping[str, Iterable[str]], sides: int = 1) -> list[int]:
    """Rows that hold these names: one for each name before any gets a second."""
    summaries = run.reward.summaries
    by_name: list[list[int]] = []
    for kind in sorted(names, key=lambda kind: kind not in summaries.invented):
        if summaries.title(kind):
            rows: dict[str, list[int]] = {name: [] for name in islice(names[kind], MOST_NAMES)}
            for row, held in enumerate(run.names[kind]):
                for name in held:
                    if name in rows and len(rows[name]) < MOST_ROWS_OF_A_NAME:
                        rows[name].append(row)
            by_name += rows.values()
    in_turn = (row for turn in zip_longest(*by_name) for row in turn if row is not None)
    return list(dict.fromkeys(in_turn))[: most_named_rows(run.reward) // sides]


class ChangedPrompt(NamedTuple):
    """A prompt's mean reward on each side, and a row from each that shows the change."""

    before: float
    after: float
    before_row: int
    after_row: int


class ChangedPrompts(NamedTuple):
    """How many prompts changed in one direction, and those that changed most."""

    total: int
    shown: list[ChangedPrompt]


def changed_prompts(comparison: Comparison) -> dict[str, ChangedPrompts]:
    """The prompts that got "Better", and those that got "Worse"."""
    runs = comparison.before, comparison.after
    old, new = (run.prompts(comparison.key, run.all_rows) for run in runs)
    here, there, _ = old.pairing(new)
    old_rewards, new_rewards = (run.values["reward"] for run in runs)
    before, after = old.means(old_rewards)[here], new.means(new_rewards)[there]
    found = {}
    for title, sign in ("Better", 1), ("Worse", -1):
        gains = sign * (after - before).round(9)
        shown = []
        for at in np.argsort(-gains, kind="stable")[:_MOST_PROMPTS_EACH_WAY]:
            if gains[at] > 0:
                old_rows = np.flatnonzero(old.codes == here[at])
                new_rows = np.flatnonzero(new.codes == there[at])
                rows = _example_pair(sign * old_rewards, old_rows, sign * new_rewards, new_rows)
                shown.append(ChangedPrompt(float(before[at]), float(after[at]), *rows))
        found[title] = ChangedPrompts(int((gains > 0).sum()), shown)
    return found


def _example_pair(old: Floats, old_rows: Rows, new: Floats, new_rows: Rows) -> tuple[int, int]:
    """A row from each side, each near its side's mean, of which the new one scores higher."""
    low = _nearest(old, old_rows[old[old_rows] < new[new_rows].max()], old[old_rows].mean())
    return low, _nearest(new, new_rows[new[new_rows] > old[low]], new[new_rows].mean())


def _nearest(rewards: Floats, rows: Rows, mean: float) -> int:
    return int(rows[abs(rewards[rows] - mean).argmin()])
