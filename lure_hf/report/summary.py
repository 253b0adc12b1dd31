"""The figures for one run."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from lure_hf.report.run import Rows, Run, choose_key, in_reading_order
from lure_hf.stats import Interval, metric_intervals
from lure_hf.version import __version__

_MOST_CURVE_POINTS = 40


class Figures(NamedTuple):
    rows: int
    prompts: int
    metrics: dict[str, Interval]

    def as_json(self) -> dict[str, Any]:
        metrics = {name: interval._asdict() for name, interval in self.metrics.items()}
        return {"metrics": metrics, "rows": self.rows, "prompts": self.prompts}


class CurvePoint(NamedTuple):
    """The rows of one step, or of some neighbouring steps where there are many."""

    first_step: float
    last_step: float
    figures: Figures


@dataclass(frozen=True)
class Summary:
    """`names` counts the rows that hold each name, commonest first."""

    run: Run
    key: str | None
    overall: Figures
    groups: dict[str, Figures]
    names: dict[str, dict[str, int]]

    def as_json(self) -> dict[str, Any]:
        return {
            **self.overall.as_json(),
            "clustered_by": self.key,
            "by": self.run.by,
            "groups": {label: figures.as_json() for label, figures in self.groups.items()},
            "names": self.names,
            "counts": dict(+self.run.counts),
            "source": self.run.source,
            **provenance(self.run),
        }


def summarise(run: Run) -> Summary:
    key, groups = choose_key(run), run.rows_by_group()
    return Summary(
        run,
        key,
        figures_of(run, key, run.all_rows),
        {label: figures_of(run, key, groups[label]) for label in in_reading_order(list(groups))},
        {kind: _commonest_first(Counter(chain(*names))) for kind, names in run.names.items()},
    )


def figures_of(run: Run, key: str | None, rows: Rows) -> Figures:
    prompts = run.prompts(key, rows)
    return Figures(
        len(rows), len(prompts), metric_intervals(run.reward, run.values_of(rows), prompts)
    )


def training_curve(run: Run, key: str | None) -> list[CurvePoint]:
    """Empty unless the run has two steps or more."""
    if run.steps is None:
        return []
    steps = np.unique(run.steps[np.isfinite(run.steps)])
    if len(steps) < 2:
        return []
    points = []
    for span in np.array_split(steps, min(len(steps), _MOST_CURVE_POINTS)):
        rows = np.flatnonzero((run.steps >= span[0]) & (run.steps <= span[-1]))
        points.append(CurvePoint(float(span[0]), float(span[-1]), figures_of(run, key, rows)))
    return points


def provenance(run: Run) -> dict[str, Any]:
    """What a stored result needs in order to be understood later."""
    reward = run.reward
    return {
        "reward": {"name": reward.name, "max": reward.max_reward, "weights": reward.weights},
        "confidence": 0.95,
        "version": __version__,
    }


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
