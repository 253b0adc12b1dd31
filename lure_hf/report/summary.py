"""The figures for one run."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lure_hf.report.run import Rows, ScoredRun, choose_key, ranked
from lure_hf.report.warning_signs import collapses
from lure_hf.stats import Interval, metric_intervals
from lure_hf.version import __version__

_MOST_CURVE_POINTS = 40


class Figures(NamedTuple):
    """`covers` counts the rows that each metric applies to, and `highest` those at its top."""

    rows: int
    prompts: int
    metrics: dict[str, Interval]
    covers: dict[str, int]
    highest: dict[str, int]

    def as_json(self) -> dict[str, Any]:
        return {
            "metrics": {name: interval._asdict() for name, interval in self.metrics.items()},
            "rows": self.rows,
            "prompts": self.prompts,
            "applies_to": {name: rows for name, rows in self.covers.items() if rows < self.rows},
        }


class CurvePoint(NamedTuple):
    """The rows of one step, or of some neighbouring steps where there are many."""

    first_step: float
    last_step: float
    figures: Figures


@dataclass(frozen=True)
class Summary:
    """`names` counts the rows that hold each name, commonest first.

    `with_code` is for the rows that hold Python, where some do and some do not.
    """

    run: ScoredRun
    key: str | None
    overall: Figures
    breakdowns: dict[str, dict[str, Figures]]
    names: dict[str, dict[str, int]]
    with_code: Figures | None
    warnings: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.overall.as_json(),
            "with_code": self.with_code and self.with_code.as_json(),
            "warnings": self.warnings,
            "clustered_by": self.key,
            **breakdowns_json(self.breakdowns),
            "names": self.names,
            **counts_json(self.run),
            **provenance(self.run),
        }


def summarise(run: ScoredRun) -> Summary:
    key, code_rows = choose_key(run), run.rows_with_code
    with_code = None
    if code_rows is not None and 0 < len(code_rows) < len(run):
        with_code = figures_of(run, key, code_rows)
    breakdowns = {
        column: ranked(
            {x: figures_of(run, key, rows) for x, rows in run.rows_by_group(column).items()}
        )
        for column in run.groups
    }
    return Summary(
        run,
        key,
        figures_of(run, key, run.all_rows),
        breakdowns,
        {kind: _commonest_first(Counter(chain(*names))) for kind, names in run.names.items()},
        with_code,
        list(collapses(run, key).values()),
    )


def figures_of(run: ScoredRun, key: str | None, rows: Rows) -> Figures:
    prompts, values = run.prompts(key, rows), run.values_of(rows)
    metrics = metric_intervals(run.reward, values, prompts)
    highest = {name: int(np.count_nonzero(run.is_highest(name)[rows])) for name in values}
    return Figures(len(rows), len(prompts), metrics, run.covers(rows), highest)


def training_curve(run: ScoredRun, key: str | None) -> list[CurvePoint]:
    """Empty unless the run has two steps or more."""
    row_steps = np.array(run.steps)
    steps = np.unique(row_steps[np.isfinite(row_steps)])
    if len(steps) < 2:
        return []
    points = []
    for span in np.array_split(steps, min(len(steps), _MOST_CURVE_POINTS)):
        rows = np.flatnonzero((row_steps >= span[0]) & (row_steps <= span[-1]))
        points.append(CurvePoint(float(span[0]), float(span[-1]), figures_of(run, key, rows)))
    return points


def breakdowns_json(breakdowns: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    found = {
        column: {label: figures.as_json() for label, figures in groups.items()}
        for column, groups in breakdowns.items()
    }
    by, groups = next(iter(found.items()), (None, {}))
    return {"by": by, "groups": groups, "breakdowns": found}


def counts_json(run: ScoredRun) -> dict[str, Any]:
    applying = run.covers(run.all_rows)
    return {
        "source": run.source,
        "rows": len(run),
        "counts": dict(run.counts),
        "applies_to": {name: rows for name, rows in applying.items() if rows < len(run)},
    }


def provenance(run: ScoredRun) -> dict[str, Any]:
    """What a stored result needs in order to be understood later."""
    reward = run.reward
    return {
        "reward": {"name": reward.name, "max": reward.max_reward, "weights": reward.weights},
        "confidence": 0.95,
        "version": __version__,
        "versions": run.versions,
    }


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
