"""The numbers and sentences that the terminal and the page share."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

from lure_hf.errors import some_of
from lure_hf.libraries import pip_package
from lure_hf.report.figures import Comparison, Figures, Summary
from lure_hf.report.run import JOB, LIBRARY_USE, NOT_SET, SETTING_COLUMNS, ScoredRun, is_yes_or_no
from lure_hf.report.text import counted, label
from lure_hf.rewards.base import Reward
from lure_hf.rewards.explanation import printable
from lure_hf.stats.intervals import Difference, Interval

_MANY_CUT_OFF = 0.1
_NO_ROW = "Left out, with no row to apply to"
# Each ends a sentence that starts "In 3 rows, ".
_ENDINGS = {
    "cut_off": "the response was cut off at its limit of tokens",
    "interrupted": "a filter or a failure of the server ended the response, which is scored as it "
    "stands",
    "only_reasoning": "the response is finished but all of it is marked as reasoning, so it has no "
    "answer to score. The server's reasoning parser may not suit the model",
    "tool_calls": "the response holds tool calls and no code. To score an agent's work, give its "
    "diff as the response",
}


def number(reward: Reward, metric: str, value: float, signed: bool = False) -> str:
    """A share of rows as a percentage, and anything else as it is."""
    sign = "+" if signed and value else ""
    return f"{value:{sign}.1%}" if is_yes_or_no(reward, metric) else f"{value:{sign}.3f}"


def estimate(reward: Reward, metric: str, found: Interval | Difference) -> tuple[str, str]:
    """The estimate and its interval."""
    signed = isinstance(found, Difference)
    mean, low, high = (number(reward, metric, round(x, 12), signed) for x in found[:3])
    return mean, f"{low} to {high}"


def cells(title: str, lines: Mapping[str, Figures], metrics: Sequence[str]) -> list[list[str]]:
    """A table's header, and a row for each run or group."""
    table = [[title, "rows", *metrics]]
    for name, line in lines.items():
        run, is_unpaired = line.run, isinstance(line, Comparison) and not line.shared
        found = {x: "{} ({})".format(*estimate(run.reward, x, y)) for x, y in line.metrics.items()}
        size = "unpaired" if is_unpaired else f"{len(run):,}"
        table.append([name, size, *(found.get(metric, "-") for metric in metrics)])
    return table


def direction(change: Difference) -> str:
    """Empty where the interval includes no change."""
    return "higher" if change.low > 0 else "lower" if change.high < 0 else ""


def list_titles(reward: Reward) -> dict[str, str]:
    """The lists of names to show."""
    return {kind: title for kind in reward.name_lists if (title := reward.summaries.title(kind))}


def main_metrics(reward: Reward, lines: Iterable[Figures]) -> list[str]:
    """The reward and its chief components, for a table that has a column for each."""
    chief = reward.summaries.headline or [name for name, weight in reward.weights.items() if weight]
    present = {name for figures in lines for name in figures.metrics}
    return [name for name in dict.fromkeys(("reward", *chief, LIBRARY_USE)) if name in present]


def varied_metrics(reward: Reward, groups: Iterable[Figures]) -> list[str]:
    """The reward, and the components that are not the same in all of these groups or steps."""
    tables = [group.metrics for group in groups]
    means = {
        name: {round(table[name].mean, 9) if name in table else None for table in tables}
        for name in reward.summaries.headline or reward.weights
    }
    return ["reward", *(name for name, seen in means.items() if len(seen) > 1)]


def asked_with(run: ScoredRun) -> list[str]:
    """The model and its settings, where the rows record them."""
    return [
        f"{name}: {label(some_of([*values], 3, ' or '), 500)}"
        for name, values in run.settings.items()
        if name in SETTING_COLUMNS and [*values] != [NOT_SET]
    ]


def _unit(key: str | None) -> str:
    return "job" if key == JOB else "prompt"


def summary_basis(summary: Summary) -> str:
    rows = counted(len(summary.run), "row")
    prompts = counted(len(summary.prompts), _unit(summary.key))
    if summary.key is None:
        return (
            f"{rows}, taken as independent: there is no id, task_id or prompt column. "
            "If rows share prompts, name the column with --cluster-by."
        )
    return f"{rows} from {prompts}, clustered by {label(summary.key)}."


def comparison_basis(change: Comparison) -> str:
    if not (key := label(change.key or "")):
        return (
            "Not paired: the runs have no id, task_id or prompt column in common, so rows are "
            "taken as independent. Name a column with --cluster-by."
        )
    lone = (
        f"{counted(change.only_before, _unit(key))} only before, {change.only_after:,} only after"
    )
    if not change.shared:
        return f"Not paired: the runs share no {key} ({lone}), so the prompts may be the cause."
    left_out = "; those are left out" if change.only_before or change.only_after else ""
    return f"{counted(change.shared, _unit(key))} paired by {key}. {lone}{left_out}."


def scope_notes(*runs: ScoredRun) -> list[str]:
    """What the rates mean, and which rows each is taken over, where that is not all of them."""
    sentences = list(runs[0].reward.summaries.legend)
    if any(run.counts["no_code"] for run in runs):
        lacking = [f"{run.counts['no_code']:,} of {counted(len(run), 'row')}" for run in runs]
        sentences.append(f"No Python in {_on_each_side(lacking)}.")
    by_counts: dict[tuple[int, ...], list[str]] = {}
    for name in runs[0].values:
        counts = tuple(run.covers.get(name, 0) for run in runs)
        if counts != tuple(map(len, runs)):
            by_counts.setdefault(counts if all(counts) else (), []).append(name)
    for counts, names in by_counts.items():
        rows = _on_each_side([counted(count, "row") for count in counts])
        scope = f"These apply to only {rows}" if counts else _NO_ROW
        sentences.append(f"{scope}: {', '.join(names)}.")
    return sentences


def _on_each_side(figures: list[str]) -> str:
    return "{} before and {} after".format(*figures) if len(figures) == 2 else ", ".join(figures)


def verdict(change: Difference) -> str:
    return f"The reward is {way}" if (way := direction(change)) else "No clear change in reward"


def notes(*runs: ScoredRun) -> list[str]:
    """What the user should know before trusting the figures."""
    found = list(dict.fromkeys(note for run in runs for note in run.notes))
    summaries = runs[0].reward.summaries
    for flag, sentence in summaries.flags_on_every_row.items():
        flagged = [run.source for run in runs if run.counts[flag] == len(run)]
        found += [sentence] if len(flagged) == len(runs) else [f"{x}: {sentence}" for x in flagged]
    endings = {**_ENDINGS, **summaries.flags}
    for run in runs:
        for flag, ending in endings.items():
            if count := run.counts[flag]:
                where = f" of {run.source}" if len(runs) > 1 else ""
                found.append(f"In {counted(count, 'row')}{where}, {ending.rstrip('.')}.")
    if any(run.settings and run.counts["cut_off"] >= _MANY_CUT_OFF * len(run) for run in runs):
        found.append(
            "With so many cut off, the figures are too low, unless the model was repeating itself. "
            "Start a new file with a higher limit on tokens."
        )
    lists = [
        kind for flag, kind in summaries.to_install.items() if any(x.counts[flag] for x in runs)
    ]
    missing = {name for run in runs for kind in lists for row in run.names[kind] for name in row}
    if missing:
        from lure_hf.rewards.execution.missing import NLTK_DATA, remedy  # It loads the sandbox.

        if projects := shlex.join(sorted(set(map(pip_package, missing - {NLTK_DATA})))):
            found.append(
                "Some answers need libraries that are not installed. If you trust those projects, "
                f"install them and score again:\n  pip install {projects}"
            )
        if NLTK_DATA in missing:
            found.append(f"To grade the answers that need nltk's data, {remedy(NLTK_DATA)}.")
    return list(map(printable, found))
