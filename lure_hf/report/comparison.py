"""The figures for the change from one run to another."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lure_hf.report.run import JOB, ScoredRun, choose_key, ranked
from lure_hf.report.summary import counts_json, results_json
from lure_hf.report.text import counted
from lure_hf.report.warning_signs import comparison_warnings
from lure_hf.stats.metrics import metric_differences


@dataclass
class Comparison:
    """The differences on the `shared` prompts or, where there are none, between all the rows.

    `run` holds the later run's rows among those.
    """

    before: ScoredRun
    after: ScoredRun
    key: str | None
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        before, after = self.before, self.after
        self._prompts = old, new = before.prompts(self.key), after.prompts(self.key)
        there = old.pairing(new)[1]
        self.shared = len(there)
        self.only_before, self.only_after = len(old) - self.shared, len(new) - self.shared
        self.run = after.where(np.isin(new.codes, there)) if self.shared else after
        self.metrics = metric_differences(after.reward, before.values, after.values, old, new)

    @cached_property
    def with_code(self) -> "Comparison | None":
        """For the rows that hold Python, where each run has some and some row has none."""
        old, new = self.before.with_code(), self.after.with_code()
        some_lack_it = len(old) + len(new) < len(self.before) + len(self.after)
        return Comparison(old, new, self.key) if old and new and some_lack_it else None

    @cached_property
    def breakdowns(self) -> dict[str, dict[str, "Comparison"]]:
        found = {}
        for column in self.before.groups:
            old, new = self.before.by_group(column), self.after.by_group(column)
            changes = {x: Comparison(old[x], new[x], self.key) for x in old if x in new}
            found[column] = ranked(changes)
        return found

    @property
    def lone_groups(self) -> list[str]:
        """Those that only one of the runs has."""
        old, new = self.before.groups, self.after.groups
        return [label for x in old for label in sorted({*old[x]} ^ {*new[x]})]

    @property
    def prompt_column(self) -> str | None:
        """The column that pairs single rows: a task's id, where the runs share tasks of a job."""
        return "id" if self.key == JOB and _shared_ids(self.before, self.after) else self.key

    def changed_prompts(self) -> dict[str, list[Any]]:
        """The keys of the prompts whose mean reward got "better", and of those that got "worse"."""
        old, new = (run.prompts(self.prompt_column) for run in (self.before, self.after))
        here, there, _ = old.pairing(new)
        before, after = self.before.values["reward"], self.after.values["reward"]
        gains, keys = (new.means(after)[there] - old.means(before)[here]).round(9), [*old.positions]
        ways = {"better": here[gains > 0], "worse": here[gains < 0]}
        return {way: [keys[at] for at in found] for way, found in ways.items()}

    def names(self, kind: str) -> dict[str, dict[str, dict[str, float]]]:
        """The names "gained" and "lost", with their shares of the rows, largest change first."""
        old, new = self._name_shares(0, kind), self._name_shares(1, kind)
        gains = {name: round(new[name] - old[name], 8) for name in sorted(old | new)}
        order = sorted(gains, key=lambda name: -abs(gains[name]))
        return {
            way: {x: {"before": old[x], "after": new[x]} for x in order if sign * gains[x] > 0}
            for way, sign in (("gained", 1), ("lost", -1))
        }

    def _name_shares(self, side: int, kind: str) -> defaultdict[str, float]:
        """Rows weigh as in the metrics, so a name that only a lone prompt has is no change."""
        here, there, pair_shares = self._prompts[0].pairing(self._prompts[1])
        prompts = self._prompts[side]
        by_prompt = np.zeros(len(prompts)) if self.shared else prompts.sizes / len(prompts.codes)
        by_prompt[there if side else here] = pair_shares
        weights = (by_prompt / prompts.sizes)[prompts.codes].tolist()
        shares: defaultdict[str, float] = defaultdict(float)
        for names, weight in zip((self.before, self.after)[side].names[kind], weights, strict=True):
            for name in names:
                shares[name] += weight
        return defaultdict(float, {name: round(share, 9) for name, share in shares.items()})

    def figures_json(self) -> dict[str, Any]:
        return {
            "metrics": {name: change._asdict() for name, change in self.metrics.items()},
            "paired": bool(self.shared),
            "prompts": {x: getattr(self, x) for x in ("shared", "only_before", "only_after")},
        }

    def as_json(self) -> dict[str, Any]:
        return {
            **results_json(self),
            "groups_on_one_side": self.lone_groups,
            "names": {kind: self.names(kind) for kind in self.before.names},
            "before": counts_json(self.before),
            "after": counts_json(self.after),
        }


def compare_runs(before: ScoredRun, after: ScoredRun) -> Comparison:
    key = choose_key(before, after)
    warnings = comparison_warnings(before, after, key)
    if key != JOB or not (shared := _shared_ids(before, after)):
        return Comparison(before, after, key, warnings)
    # A job's mean must be over the same kinds of project on both sides, as some are far easier.
    old, new = (run.where([name in shared for name in run.keys["id"]]) for run in (before, after))
    if lone := len(before) + len(after) - len(old) - len(new):
        warnings.append(
            f"Only one of {before.source} and {after.source} has the task of "
            f"{counted(lone, 'row')}. The changes leave such rows out."
        )
    return Comparison(old, new, key, warnings)


def _shared_ids(before: ScoredRun, after: ScoredRun) -> set[str | None]:
    return set(before.keys.get("id", ())) & set(after.keys.get("id", ())) - {None}
