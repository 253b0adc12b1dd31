"""The numbers and sentences that the terminal and the page share."""

from collections.abc import Iterable

from lure_hf.report.comparison import Change, Comparison
from lure_hf.report.run import ScoredRun
from lure_hf.report.summary import Figures, Summary
from lure_hf.report.text import counted, label
from lure_hf.rewards.base import Reward
from lure_hf.rewards.explanation import printable
from lure_hf.stats import Difference, Interval


def number(reward: Reward, metric: str, value: float, signed: bool = False) -> str:
    """A share of rows as a percentage, and anything else as it is."""
    sign = "+" if signed and value else ""
    return f"{value:{sign}.1%}" if metric in reward.yes_or_no else f"{value:{sign}.3f}"


def estimate(reward: Reward, metric: str, found: Interval | Difference) -> tuple[str, str]:
    """The estimate and its interval."""
    signed = isinstance(found, Difference)
    mean, low, high = (number(reward, metric, round(x, 12), signed) for x in found[:3])
    return mean, f"{low} to {high}"


def direction(change: Difference) -> str:
    """Empty where the interval includes no change."""
    return "higher" if change.low > 0 else "lower" if change.high < 0 else ""


def list_titles(reward: Reward) -> dict[str, str]:
    """The lists of names to show."""
    return {kind: title for kind in reward.name_lists if (title := reward.summaries.title(kind))}


def varied_metrics(reward: Reward, groups: Iterable[Figures | Change]) -> list[str]:
    """A breakdown or a curve leaves out the components that are the same throughout."""
    tables = [group.metrics for group in groups]
    means = {
        name: {round(table[name].mean, 9) if name in table else None for table in tables}
        for name in reward.weights
    }
    return ["reward", *(name for name, seen in means.items() if len(seen) > 1)]


def summary_basis(summary: Summary) -> str:
    rows, prompts = counted(summary.overall.rows, "row"), counted(summary.overall.prompts, "prompt")
    if summary.key is None:
        return (
            f"{rows}, taken as independent: there is no id, task_id or prompt column. "
            "If rows share prompts, name the column with --cluster-by."
        )
    return f"{rows} from {prompts}, clustered by {label(summary.key)}."


def comparison_basis(comparison: Comparison) -> str:
    change, key = comparison.overall, label(comparison.key or "")
    if not key:
        return (
            "Not paired: the runs have no id, task_id or prompt column in common, so rows are "
            "taken as independent. Name a column with --cluster-by."
        )
    lone = f"{counted(change.only_before, 'prompt')} only before, {change.only_after:,} only after"
    if not change.shared:
        return f"Not paired: the runs share no {key} ({lone}), so the prompts may be the cause."
    left_out = "; those are left out" if change.only_before or change.only_after else ""
    return f"{counted(change.shared, 'prompt')} paired by {key}. {lone}{left_out}."


def scope_notes(*runs: ScoredRun) -> list[str]:
    """What the rates mean, and which rows each is taken over, where that is not all of them."""
    sentences = list(runs[0].reward.summaries.legend)
    without_code = [(run, run.count_without_code) for run in runs]
    if any(count for _, count in without_code):
        lacking = [f"{count:,} of {counted(len(run), 'row')}" for run, count in without_code]
        sentences.append(f"No Python in {_on_each_side(lacking)}.")
    by_counts: dict[tuple[int, ...], list[str]] = {}
    for name in runs[0].reward.weights:
        counts = tuple(run.rows_that_apply(name) for run in runs)
        if counts != tuple(map(len, runs)):
            by_counts.setdefault(counts if all(counts) else (), []).append(name)
    for counts, names in by_counts.items():
        rows = _on_each_side([counted(count, "row") for count in counts])
        scope = (
            f"Over only the {rows} where they apply"
            if counts
            else "Left out, with no row to apply to"
        )
        sentences.append(f"{scope}: {', '.join(names)}.")
    return sentences


def _on_each_side(figures: list[str]) -> str:
    return "{} before and {} after".format(*figures) if len(figures) > 1 else "".join(figures)


def verdict(change: Difference) -> str:
    return f"The reward is {way}" if (way := direction(change)) else "No clear change in reward"


def notes(*runs: ScoredRun) -> list[str]:
    """What the user should know before trusting the figures."""
    found = list(dict.fromkeys(note for run in runs for note in run.notes))
    summaries = runs[0].reward.summaries
    for flag, sentence in summaries.flags_on_every_row.items():
        flagged = [run for run in runs if run.counts[flag] == len(run)]
        if flagged:
            found.append(
                sentence if len(flagged) == len(runs) else f"{flagged[0].source}: {sentence}"
            )
    endings = {"cut_off": "the response was cut off at its limit of tokens", **summaries.flags}
    for run in runs:
        for flag, ending in endings.items():
            if count := run.counts[flag]:
                where = f" of {run.source}" if len(runs) > 1 else ""
                found.append(f"In {counted(count, 'row')}{where}, {ending.rstrip('.')}.")
        for kind, noun, treatment in (
            ("empty", "empty response", "scored as such"),
            ("failed_request", "failed request", "left out"),
        ):
            if count := run.counts[kind]:
                first = f"The first: {run.first_places[kind]}."
                found.append(f"{counted(count, noun)}, {treatment}. {first}")
    return list(map(printable, found))
