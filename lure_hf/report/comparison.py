"""The figures for the change from one run to another."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lure_hf.report.run import JOB, Rows, ScoredRun, choose_key, ranked
from lure_hf.report.summary import breakdowns_json, counts_json, provenance
from lure_hf.report.text import counted
from lure_hf.report.warning_signs import comparison_warnings
from lure_hf.stats import Difference, Floats, Prompts, metric_differences


class Change(NamedTuple):
    """The differences on the `shared` prompts or, where there are none, between all the rows.

    `rows` counts the later run's rows among them, and `covers_after` those that each metric
    applies to.
    """

    rows: int
    shared: int
    only_before: int
    only_after: int
    metrics: dict[str, Difference]
    covers_after: dict[str, int]

    def as_json(self) -> dict[str, Any]:
        return {
            "metrics": {name: change._asdict() for name, change in self.metrics.items()},
            "paired": bool(self.shared),
            "prompts": {x: getattr(self, x) for x in ("shared", "only_before", "only_after")},
        }


class Shares(NamedTuple):
    """The share of the rows that hold a name, on each side."""

    before: float
    after: float


class NameChanges(NamedTuple):
    """The largest change comes first."""

    gained: dict[str, Shares]
    lost: dict[str, Shares]


@dataclass(frozen=True)
class Comparison:
    """`lone_groups` are those that only one of the runs has.

    `with_code` is for the rows that hold Python, where each run has some and some row has none.
    """

    before: ScoredRun
    after: ScoredRun
    key: str | None
    overall: Change
    breakdowns: dict[str, dict[str, Change]]
    lone_groups: list[str]
    names: dict[str, NameChanges]
    with_code: Change | None
    warnings: list[str]

    @property
    def prompt_column(self) -> str | None:
        """The column that pairs single rows: a task's id, where the runs share tasks of a job."""
        return "id" if self.key == JOB and _shared_ids(self.before, self.after) else self.key

    def changed_prompts(self) -> dict[str, list[Any]]:
        """The keys of the prompts whose mean reward got "better", and of those that got "worse"."""
        runs, key = (self.before, self.after), self.prompt_column
        old, new = (run.prompts(key, run.all_rows) for run in runs)
        here, there, _ = old.pairing(new)
        before, after = (run.values["reward"] for run in runs)
        gains, keys = (new.means(after)[there] - old.means(before)[here]).round(9), [*old.positions]
        ways = {"better": here[gains > 0], "worse": here[gains < 0]}
        return {way: [keys[at] for at in found] for way, found in ways.items()}

    def as_json(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after}
        return {
            **self.overall.as_json(),
            "with_code": self.with_code and self.with_code.as_json(),
            "warnings": self.warnings,
            "clustered_by": self.key,
            **breakdowns_json(self.breakdowns),
            "groups_on_one_side": self.lone_groups,
            "names": {
                kind: {
                    way: {name: shares._asdict() for name, shares in names.items()}
                    for way, names in changes._asdict().items()
                }
                for kind, changes in self.names.items()
            },
            **{side: counts_json(run) for side, run in sides.items()},
            **provenance(self.after),
        }


def compare_runs(before: ScoredRun, after: ScoredRun) -> Comparison:
    key = choose_key(before, after)
    warnings = comparison_warnings(before, after, key)
    if key == JOB:
        before, after = _on_shared_tasks(before, after, warnings)
    breakdowns, lone_groups = {}, []
    for column in before.groups:
        old_groups, new_groups = before.rows_by_group(column), after.rows_by_group(column)
        changes = {
            label: _change(before, after, key, rows, new_groups[label])
            for label, rows in old_groups.items()
            if label in new_groups
        }
        breakdowns[column] = ranked(changes)
        lone_groups += sorted(old_groups.keys() ^ new_groups.keys())
    old_weights, new_weights = _row_weights(*(x.prompts(key, x.all_rows) for x in (before, after)))
    names = {
        kind: _name_changes(_shares(old, old_weights), _shares(after.names[kind], new_weights))
        for kind, old in before.names.items()
    }
    overall = _change(before, after, key, before.all_rows, after.all_rows)
    with_code = _change_with_code(before, after, key)
    return Comparison(
        before, after, key, overall, breakdowns, lone_groups, names, with_code, warnings
    )


def _shared_ids(before: ScoredRun, after: ScoredRun) -> set[str | None]:
    return set(before.keys.get("id", ())) & set(after.keys.get("id", ())) - {None}


def _on_shared_tasks(
    before: ScoredRun, after: ScoredRun, warnings: list[str]
) -> tuple[ScoredRun, ScoredRun]:
    """A job's mean must be over the same kinds of project on both sides, as some are far easier."""
    if not (shared := _shared_ids(before, after)):
        return before, after
    old, new = (
        run.only([row for row, name in enumerate(run.keys["id"]) if name in shared])
        for run in (before, after)
    )
    if lone := len(before) + len(after) - len(old) - len(new):
        warnings.append(
            f"Only one of {before.source} and {after.source} has the task of "
            f"{counted(lone, 'row')}. The changes leave such rows out."
        )
    return old, new


def _change_with_code(before: ScoredRun, after: ScoredRun, key: str | None) -> Change | None:
    old, new = before.rows_with_code, after.rows_with_code
    if old is None or new is None or not (len(old) and len(new)):
        return None
    some_lack_it = len(old) + len(new) < len(before) + len(after)
    return _change(before, after, key, old, new) if some_lack_it else None


def _change(
    before: ScoredRun, after: ScoredRun, key: str | None, old_rows: Rows, new_rows: Rows
) -> Change:
    old, new = before.prompts(key, old_rows), after.prompts(key, new_rows)
    there = old.pairing(new)[1]
    shared = len(there)
    used = new_rows[np.isin(new.codes, there)] if shared else new_rows
    values = before.values_of(old_rows), after.values_of(new_rows)
    metrics = metric_differences(after.reward, *values, old, new)
    return Change(
        len(used), shared, len(old) - shared, len(new) - shared, metrics, after.covers(used)
    )


def _row_weights(old: Prompts, new: Prompts) -> list[Floats]:
    """Each row's weight on each side, as in the metrics: 0 for a prompt that the other side lacks.

    Otherwise, a library that only such a prompt uses would look gained or lost.
    """
    here, there, shares = old.pairing(new)
    weights = []
    for prompts, shared in (old, here), (new, there):
        by_prompt = np.zeros(len(prompts)) if len(shared) else prompts.sizes / len(prompts.codes)
        by_prompt[shared] = shares
        weights.append((by_prompt / prompts.sizes)[prompts.codes])
    return weights


def _shares(names: list[tuple[str, ...]], weights: Floats) -> dict[str, float]:
    shares: defaultdict[str, float] = defaultdict(float)
    for row_names, weight in zip(names, weights.tolist(), strict=True):
        for name in row_names:
            shares[name] += weight
    return {name: round(share, 9) for name, share in shares.items()}


def _name_changes(old: dict[str, float], new: dict[str, float]) -> NameChanges:
    pairs = [(name, Shares(old.get(name, 0.0), new.get(name, 0.0))) for name in sorted(old | new)]
    pairs.sort(key=lambda pair: -round(abs(pair[1].after - pair[1].before), 8))
    return NameChanges(
        {name: shares for name, shares in pairs if shares.after > shares.before},
        {name: shares for name, shares in pairs if shares.after < shares.before},
    )
