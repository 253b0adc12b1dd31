"""Where a chart's marks go, as percentages of its width and height. The templates draw them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lure_hf.report.figures import Summary
from lure_hf.stats.intervals import Difference

_MOST_CURVE_POINTS = 40
# The figures for the rows of each span of training steps, under its first and last step.
Curve = dict[tuple[float, float], Summary]


class Scale(NamedTuple):
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 2)


def change_scale(changes: Mapping[str, Difference], metric: str) -> Scale:
    """Centred on no change, and reaching a round number just past the widest interval.

    The components share one scale, so that their bars can be compared.
    """
    alike = [x for name, x in changes.items() if (name == "reward") == (metric == "reward")]
    reach = max(max(-change.low, change.high) for change in alike) or 1
    unit = 10 ** math.floor(math.log10(reach)) / 2
    reach = math.ceil(reach / unit - 1e-9) * unit
    return Scale(-reach, reach)


def training_curve(summary: Summary) -> Curve:
    """Empty unless the run has two steps or more."""
    row_steps = np.array(summary.run.steps)
    steps = np.unique(row_steps[np.isfinite(row_steps)])
    spans = np.array_split(steps, min(len(steps), _MOST_CURVE_POINTS)) if len(steps) > 1 else []
    return {
        (span[0], span[-1]): Summary(summary.key, summary.run.where(np.isin(row_steps, span)))
        for span in spans
    }


def curve_points(curve: Curve, metric: str, part: str, across: Scale, up: Scale) -> list[str]:
    """The points of an SVG line through the "mean", "low" or "high" of each span."""
    return [
        f"{across.at(sum(span) / 2):g},{100 - up.at(getattr(figures.metrics[metric], part)):g}"
        for span, figures in curve.items()
        if metric in figures.metrics
    ]
