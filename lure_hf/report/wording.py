"""The numbers and sentences that the terminal and the page share."""

from collections.abc import Iterable

from lure_hf.report.comparison import Change, Comparison
from lure_hf.report.run import Run
from lure_hf.report.summary import Figures, Summary
from lure_hf.rewards.base import Reward
from lure_hf.rewards.explanation import printable
from lure_hf.stats import Difference, Interval

_LIST_TITLES = {"external_used": "Libraries used", "unknown_imports": "Unknown imports"}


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label(text: str, most: int = 40) -> str:
    """Text from the data, on one short line."""
    line = printable(" ".join(text[: 4 * most].split()))
    return line if len(line) <= most else f"{line[: most - 3]}..."


def excerpt(text: str, most: int) -> str:
    """The text, safe to print, less its middle if it is long: its end often explains a score."""
    if len(text) > most:
        gap = f"\n[... {counted(len(text) - most, 'character')} left out ...]\n"
        text = text[: most // 2] + gap + text[-most // 2 :]
    return printable(text.replace("\r\n", "\n"))


def list_titles(kinds: Iterable[str]) -> dict[str, str]:
    """The name lists to show. What was imported but never used is left to the JSON."""
    return {
        kind: next(
            (title for ending, title in _LIST_TITLES.items() if kind.endswith(ending)),
            kind.replace("_", " ").capitalize(),
        )
        for kind in kinds
        if not kind.endswith("external_imports")
    }


def varied_metrics(groups: Iterable[Figures | Change]) -> list[str]:
    """A breakdown or a curve leaves out the components that are the same throughout."""
    tables = [group.metrics for group in groups]
    return [
        name
        for name in next(iter(tables), ())
        if name == "reward" or len({round(table[name].mean, 9) for table in tables}) > 1
    ]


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


def verdict(change: Difference) -> str:
    return f"The reward is {way}" if (way := direction(change)) else "No clear change in reward"


def notes(*runs: Run) -> list[str]:
    """What the user should know before trusting the figures."""
    found = []
    silent = [run for run in runs if run.counts["no_reasoning"] == len(run)]
    if silent and (cost := _cost_of_no_reasoning(runs[0].reward)):
        where = "" if len(silent) == len(runs) else f" of {silent[0].source}"
        found.append(f"No row{where} has reasoning, which costs {cost}")
    for run in runs:
        if count := run.counts["emptied"]:
            found.append(
                f"{run.source}: {counted(count, 'row')} cut off with no end to the reasoning, "
                "and so scored as having no answer. For a model that does not reason, turn off "
                "require_reasoning."
            )
        for kind, noun, fate in (
            ("empty", "empty response", "scored as such"),
            ("failed_request", "failed request", "left out"),
        ):
            if count := run.counts[kind]:
                first = f"The first: {run.first_places[kind]}."
                found.append(f"{counted(count, noun)}, {fate}. {first}")
    return list(map(printable, found))


def _cost_of_no_reasoning(reward: Reward) -> str:
    weight, cure = reward.weights.get("correct_format"), "For a model that does not reason,"
    if not reward.require_reasoning or weight == 0:
        return ""
    if weight is None:  # A reward of the user's, such as a combined one.
        return f"the credit for format. {cure} create the reward with require_reasoning=False."
    return f"each row the {weight:g} for correct_format. {cure} pass --no-require-reasoning."
