"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lure_hf.report import charts, wording
from lure_hf.report.comparison import Comparison
from lure_hf.report.examples import ChangedPrompt, Example
from lure_hf.report.run import Run
from lure_hf.report.summary import Summary, training_curve
from lure_hf.rewards.explanation import printable
from lure_hf.stats import Difference, metric_bounds
from lure_hf.version import __version__


def summary_page(summary: Summary, examples: Sequence[tuple[Example, int]]) -> str:
    """`examples` come with the number of rows that are like each."""
    runs = {"after": summary.run}
    return _render("summary.html", runs, summary.key, summary=summary, examples=examples)


def comparison_page(
    comparison: Comparison, examples: Sequence[tuple[ChangedPrompt, Example, Example]]
) -> str:
    runs = {"before": comparison.before, "after": comparison.after}
    return _render(
        "comparison.html",
        runs,
        comparison.key,
        comparison=comparison,
        examples=examples,
        change_scales=_change_scales(comparison.overall.metrics),
        group_scales={
            name: charts.change_scale(
                x.metrics[name] for x in comparison.groups.values() if name in x.metrics
            )
            for name in comparison.after.values
        },
    )


def _change_scales(changes: Mapping[str, Difference]) -> dict[str, charts.Scale]:
    """The components share one scale, so that their bars can be compared."""
    components = {name: change for name, change in changes.items() if name != "reward"}
    shared = dict.fromkeys(components, charts.change_scale(components.values()))
    return {"reward": charts.change_scale([changes["reward"]]), **shared}


def _render(template: str, runs: Mapping[str, Run], key: str | None, **content: Any) -> str:
    reward = runs["after"].reward
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    curves = {side: training_curve(run, key) for side, run in runs.items()}
    environment.globals.update(
        charts=charts,
        curves={side: points for side, points in curves.items() if points},
        estimate=partial(wording.estimate, reward),
        notes=wording.notes(*runs.values()),
        number=partial(wording.number, reward),
        printable=printable,
        reward=reward,
        scales={x: charts.Scale(*metric_bounds(reward, x)) for x in runs["after"].values},
        version=__version__,
        wording=wording,
    )
    return environment.get_template(template).render(content)
