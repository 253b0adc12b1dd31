"""The figures for one run, and for the change from one run to another."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from lure_hf.report.run import BLANK, JOB, ScoredRun, choose_key
from lure_hf.report.text import counted
from lure_hf.report.warning_signs import collapses, comparison_warnings
from lure_hf.stats.metrics import metric_differences, metric_intervals
from lure_hf.version import __version__


class Figures:
    """What the figures for one run and for two share. Rows are clustered by the column `key`."""

    metrics: dict[str, Any]
    warnings: list[str]

    def __init__(self, key: str | None, *runs: ScoredRun) -> None:
        self.key, self.runs, self.run = key, runs, runs[-1]

    @cached_property
    def with_code(self) -> Self | None:
        """For the rows that hold Python, where each run has some and some row has none."""
        if not (component := self.run.reward.summaries.has_code):
            return None
        parts = [run.where(run.values[component] > 0) for run in self.runs]
        some_lack_it = sum(map(len, parts)) < sum(map(len, self.runs))
        return type(self)(self.key, *parts) if all(parts) and some_lack_it else None

    @cached_property
    def breakdowns(self) -> dict[str, dict[str, Self]]:
        """For each column that groups the rows, the groups that every run has."""
        return {column: self._ranked_groups(column) for column in self.runs[0].groups}

    def _ranked_groups(self, column: str) -> dict[str, Self]:
        """From the highest reward down. Numbers, such as training steps, keep their order."""
        sides = [run.by_group(column) for run in self.runs]
        labels = [label for label in sides[0] if label in sides[-1]]
        groups = {x: type(self)(self.key, *(side[x] for side in sides)) for x in labels}
        try:
            labels.sort(key=lambda label: np.inf if label == BLANK else float(label))
        except ValueError:
            labels.sort(key=lambda x: (-round(groups[x].metrics["reward"].mean, 9), x.casefold()))
        return {label: groups[label] for label in labels}

    def figures_json(self) -> dict[str, Any]:
        return {"metrics": {name: found._asdict() for name, found in self.metrics.items()}}

    def as_json(self) -> dict[str, Any]:
        breakdowns = {
            column: {label: figures.figures_json() for label, figures in groups.items()}
            for column, groups in self.breakdowns.items()
        }
        by, reward = next(iter(breakdowns), None), self.run.reward
        return self.figures_json() | {
            "with_code": self.with_code and self.with_code.figures_json(),
            "warnings": self.warnings,
            "clustered_by": self.key,
            "by": by,
            "groups": breakdowns[by] if by else {},
            "breakdowns": breakdowns,
            "reward": {"name": reward.name, "max": reward.max_reward, "weights": reward.weights},
            "confidence": 0.95,
            "version": __version__,
            "versions": self.run.versions,
        }


class Summary(Figures):
    def __init__(self, key: str | None, run: ScoredRun) -> None:
        super().__init__(key, run)
        self.prompts = run.prompts(key)
        self.metrics = metric_intervals(run.reward, run.values, self.prompts)

    @cached_property
    def warnings(self) -> list[str]:  # type: ignore[override]
        return list(collapses(self.run, self.prompts).values())

    def names(self, kind: str) -> dict[str, int]:
        """How many rows hold each name, commonest first."""
        return dict(Counter(sorted(chain.from_iterable(self.run.names[kind]))).most_common())

    def figures_json(self) -> dict[str, Any]:
        return super().figures_json() | {"prompts": len(self.prompts), **_rows_json(self.run)}

    def as_json(self) -> dict[str, Any]:
        names = {kind: self.names(kind) for kind in self.run.names}
        return super().as_json() | {"names": names, **_counts_json(self.run)}


class Comparison(Figures):
    """The differences on the `shared` prompts or, where there are none, between all the rows.

    `run` holds the later run's rows among those.
    """

    def __init__(self, key: str | None, before: ScoredRun, after: ScoredRun) -> None:
        super().__init__(key, before, after)
        self._prompts = old, new = before.prompts(key), after.prompts(key)
        there = old.pairing(new)[1]
        self.shared = len(there)
        self.only_before, self.only_after = len(old) - self.shared, len(new) - self.shared
        self.run = after.where(np.isin(new.codes, there)) if self.shared else after
        self.metrics = metric_differences(after.reward, before.values, after.values, old, new)

    @property
    def lone_groups(self) -> list[str]:
        """Those that only one of the runs has."""
        old, new = (run.groups for run in self.runs)
        return [label for x in old for label in sorted({*old[x]} ^ {*new[x]})]

    @property
    def prompt_column(self) -> str | None:
        """The column that pairs single rows: a task's id, where the runs share tasks of a job."""
        return "id" if self.key == JOB and _shared_ids(*self.runs) else self.key

    def changed_prompts(self) -> dict[str, list[Any]]:
        """The keys of the prompts whose mean reward got "better", and of those that got "worse"."""
        old, new = (run.prompts(self.prompt_column) for run in self.runs)
        here, there, _ = old.pairing(new)
        before, after = (run.values["reward"] for run in self.runs)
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
        for names, weight in zip(self.runs[side].names[kind], weights, strict=True):
            for name in names:
                shares[name] += weight
        return defaultdict(float, {name: round(share, 9) for name, share in shares.items()})

    def figures_json(self) -> dict[str, Any]:
        prompts = {x: getattr(self, x) for x in ("shared", "only_before", "only_after")}
        return super().figures_json() | {"paired": bool(self.shared), "prompts": prompts}

    def as_json(self) -> dict[str, Any]:
        sides = dict(zip(("before", "after"), map(_counts_json, self.runs), strict=True))
        names = {kind: self.names(kind) for kind in self.run.names}
        return super().as_json() | {"groups_on_one_side": self.lone_groups, "names": names, **sides}


def compare_runs(before: ScoredRun, after: ScoredRun) -> Comparison:
    key = choose_key(before, after)
    warnings = comparison_warnings(before, after, key)
    # A job's mean must be over the same kinds of project on both sides, as some are far easier.
    runs, shared = [before, after], _shared_ids(before, after)
    if key == JOB and shared:
        runs = [run.where([name in shared for name in run.keys["id"]]) for run in runs]
    if lone := len(before) + len(after) - sum(map(len, runs)):
        warnings.append(
            f"Only one of {before.source} and {after.source} has the task of "
            f"{counted(lone, 'row')}. The changes leave such rows out."
        )
    comparison = Comparison(key, *runs)
    comparison.warnings = warnings
    return comparison


def _counts_json(run: ScoredRun) -> dict[str, Any]:
    return {"source": run.source, "counts": dict(run.counts), **_rows_json(run)}


def _rows_json(run: ScoredRun) -> dict[str, Any]:
    return {"rows": len(run), "applies_to": {x: n for x, n in run.covers.items() if n < len(run)}}


def _shared_ids(before: ScoredRun, after: ScoredRun) -> set[str | None]:
    return set(before.keys.get("id", ())) & set(after.keys.get("id", ())) - {None}
