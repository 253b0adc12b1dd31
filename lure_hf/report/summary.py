"""The figures for one run."""

from collections import Counter
from functools import cached_property
from itertools import chain
from typing import Any

from lure_hf.report.run import ScoredRun, ranked
from lure_hf.report.warning_signs import collapses
from lure_hf.stats.metrics import metric_intervals
from lure_hf.version import __version__


class Summary:
    """The figures for a run, or for some of its rows, clustered by the column `key`."""

    def __init__(self, run: ScoredRun, key: str | None) -> None:
        self.run, self.key, self.prompts = run, key, run.prompts(key)
        self.metrics = metric_intervals(run.reward, run.values, self.prompts)

    @cached_property
    def with_code(self) -> "Summary | None":
        """For the rows that hold Python, where some do and some do not."""
        part = self.run.with_code()
        return Summary(part, self.key) if 0 < len(part) < len(self.run) else None

    @cached_property
    def breakdowns(self) -> dict[str, dict[str, "Summary"]]:
        return {
            column: ranked({x: Summary(y, self.key) for x, y in self.run.by_group(column).items()})
            for column in self.run.groups
        }

    @property
    def warnings(self) -> list[str]:
        return list(collapses(self.run, self.key).values())

    def names(self, kind: str) -> dict[str, int]:
        """How many rows hold each name, commonest first."""
        return dict(Counter(sorted(chain.from_iterable(self.run.names[kind]))).most_common())

    def figures_json(self) -> dict[str, Any]:
        return {
            "metrics": {name: interval._asdict() for name, interval in self.metrics.items()},
            "prompts": len(self.prompts),
            **_rows_json(self.run),
        }

    def as_json(self) -> dict[str, Any]:
        names = {kind: self.names(kind) for kind in self.run.names}
        return {**results_json(self), "names": names, **counts_json(self.run)}


def results_json(results: Any) -> dict[str, Any]:
    """The keys that a `Summary` and a `Comparison` share."""
    breakdowns = {
        column: {label: figures.figures_json() for label, figures in groups.items()}
        for column, groups in results.breakdowns.items()
    }
    by, reward = next(iter(breakdowns), None), results.run.reward
    return {
        **results.figures_json(),
        "with_code": results.with_code and results.with_code.figures_json(),
        "warnings": results.warnings,
        "clustered_by": results.key,
        "by": by,
        "groups": breakdowns.get(by, {}),
        "breakdowns": breakdowns,
        "reward": {"name": reward.name, "max": reward.max_reward, "weights": reward.weights},
        "confidence": 0.95,
        "version": __version__,
        "versions": results.run.versions,
    }


def counts_json(run: ScoredRun) -> dict[str, Any]:
    return {"source": run.source, "counts": dict(run.counts), **_rows_json(run)}


def _rows_json(run: ScoredRun) -> dict[str, Any]:
    return {"rows": len(run), "applies_to": {x: n for x, n in run.covers.items() if n < len(run)}}
