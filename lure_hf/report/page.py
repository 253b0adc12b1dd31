"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lure_hf.report import charts, picking, text, wording
from lure_hf.report.comparison import Comparison
from lure_hf.report.examples import Example
from lure_hf.report.picking import ChangedPrompts
from lure_hf.report.run import ScoredRun
from lure_hf.report.summary import Summary, training_curve
from lure_hf.rewards.explanation import printable
from lure_hf.stats import Difference, metric_bounds
from lure_hf.version import __version__


def summary_page(
    summary: Summary, typical: Mapping[int, int], examples: Mapping[int, Example]
) -> str:
    """`typical` gives the number of rows that are like each of some of the `examples`."""
    runs = {"after": summary.run}
    return _render(
        "summary.html", runs, summary, {"after": examples}, summary=summary, typical=typical
    )


def comparison_page(
    comparison: Comparison,
    changed: Mapping[str, ChangedPrompts],
    examples: Mapping[str, Mapping[int, Example]],
) -> str:
    """`examples` holds the rows to show of "before" and of "after"."""
    runs = {"before": comparison.before, "after": comparison.after}
    return _render(
        "comparison.html",
        runs,
        comparison,
        examples,
        comparison=comparison,
        changed=changed,
        scales_of_changes=_change_scales,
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


def _render(
    template: str,
    runs: Mapping[str, ScoredRun],
    result: Summary | Comparison,
    examples: Mapping[str, Mapping[int, Example]],
    **content: Any,
) -> str:
    reward = runs["after"].reward
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    curves = {side: training_curve(run, result.key) for side, run in runs.items()}
    environment.globals.update(
        charts=charts,
        curves={side: points for side, points in curves.items() if points},
        estimate=partial(wording.estimate, reward),
        examples=examples,
        picking=picking,
        runs=runs,
        scope_notes=wording.scope_notes(*runs.values()),
        text=text,
        warnings=result.warnings,
        notes=wording.notes(*runs.values()),
        number=partial(wording.number, reward),
        printable=printable,
        reward=reward,
        scales={x: charts.Scale(*metric_bounds(reward, x)) for x in runs["after"].values},
        version=__version__,
        wording=wording,
    )
    return environment.get_template(template).render(content)
