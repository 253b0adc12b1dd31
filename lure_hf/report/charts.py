"""Where a chart's marks go, as percentages of its width and height. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lure_hf.report.summary import CurvePoint
from lure_hf.stats import Difference


class Scale(NamedTuple):
    low: float
    high: float

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 2)


class Curve(NamedTuple):
    """The points of an SVG line through the means, and of a band over the intervals."""

    line: str
    band: str


def change_scale(changes: Iterable[Difference]) -> Scale:
    """Centred on no change, and reaching a round number just past the widest interval."""
    reach = max((max(-change.low, change.high) for change in changes), default=0) or 1
    unit = 10 ** math.floor(math.log10(reach)) / 2
    reach = math.ceil(reach / unit - 1e-9) * unit
    return Scale(-reach, reach)


def step_scale(curves: Iterable[Sequence[CurvePoint]]) -> Scale:
    points = [point for curve in curves for point in curve]
    return Scale(min(x.first_step for x in points), max(x.last_step for x in points))


def curve(points: Sequence[CurvePoint], metric: str, across: Scale, up: Scale) -> Curve:
    points = [point for point in points if metric in point.figures.metrics]
    if not points:
        return Curve("", "")
    places = [across.at((point.first_step + point.last_step) / 2) for point in points]
    means, lows, highs = (
        [f"{x:g},{100 - up.at(y):g}" for x, y in zip(places, heights, strict=True)]
        for heights in zip(*(point.figures.metrics[metric] for point in points), strict=True)
    )
    return Curve(" ".join(means), " ".join([*highs, *reversed(lows)]))
