"""The rows of a page: which are on it, in what order, and the filters that each belongs to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np

from lure_hf.report.examples import CodeLine, Example
from lure_hf.report.run import ScoredRun, choose_key, is_yes_or_no
from lure_hf.report.runs_table import RunsTable
from lure_hf.report.text import label, without_middle
from lure_hf.report.wording import list_titles
from lure_hf.rewards.base import Reward
from lure_hf.rewards.explanation import Explanation

MOST_ROWS = 2_000
_FIRST_BLOCKS = 20

Choice = tuple[str, str]  # A filter's title, and one of its options.
WITH_CODE = "Python", "yes"
Fetch = Callable[[Sequence[int]], list[Example]]  # Explains the rows at these positions in a table.


def _shown_part(run: ScoredRun) -> ScoredRun:
    """Every row or, past the limit, a sample that has the same prompts for each run."""
    keys = run.keys[key] if (key := choose_key(run)) else run.numbers
    digests = [crc32(str(each).encode(errors="replace")) for each in keys]
    return run.only(sorted(np.argsort(digests, kind="stable")[:MOST_ROWS].tolist()))


def outcome(reward: Reward, metric: str, is_highest: bool) -> Choice:
    words = ("no", "yes") if is_yes_or_no(reward, metric) else ("lower", "full")
    return "Outcome", f"{metric}: {words[bool(is_highest)]}"


def page_rows(table: RunsTable, fetchers: Sequence[Fetch]) -> list[tuple[Any, ...]]:
    """Each row's number for `explain --row`, its example, its tags and its filters' choices.

    One run's rows go from the lowest reward up. Those of several stand together by prompt.
    """
    runs = {name: _shown_part(summary.run) for name, summary in table.summaries.items()}
    comparisons = table.comparisons
    key = comparisons[0].prompt_column if comparisons else None
    changes: dict[tuple[int, str | None], list[Choice]] = {}
    for at, (name, comparison) in enumerate(zip(list(runs)[1:], comparisons, strict=True), 1):
        for way, prompts in comparison.changed_prompts().items():
            for side in (side for prompt in prompts for side in ((0, prompt), (at, prompt))):
                changes.setdefault(side, []).append(("Change", f"{way} in {name}"))
    rows = {}
    for at, (name, run) in enumerate(runs.items()):
        highest = {metric: run.is_highest(metric) for metric in run.values}
        for row, example in enumerate(fetchers[at](run.numbers)):
            prompt = run.keys[key][row] if key in run.keys else None
            choices = [("Run", name)] if comparisons else []
            choices += [*_choices(run, row, highest), *changes.get((at, prompt), ())]
            tags = [name if comparisons else "", example.id]
            tags += [labels[row] for labels in run.groups.values()]
            tags += [flag.replace("_", " ") for flag in run.flags[row]]
            shown = [without_middle(tag, 60) for tag in dict.fromkeys(tags) if tag]
            place = (prompt or "", at, run.values["reward"][row], row)
            rows[place] = run.numbers[row] + 1, example, shown, choices
    return [rows[place] for place in sorted(rows)]


def _choices(run: ScoredRun, row: int, highest: Mapping[str, Any]) -> Iterator[Choice]:
    for metric, values in run.values.items():
        if not np.isnan(values[row]):
            yield outcome(run.reward, metric, highest[metric][row])
    if run.reward.summaries.has_code and "no_code" not in run.flags[row]:
        yield WITH_CODE
    yield from (("Remark", flag.replace("_", " ")) for flag in run.flags[row])
    yield from ((f"By {label(column)}", labels[row]) for column, labels in run.groups.items())
    for kind, title in list_titles(run.reward).items():
        yield from ((title, name) for name in run.names[kind][row])


def faults_and_others(explanation: Explanation) -> tuple[list[str], list[str]]:
    """The components that say what went wrong, and the others that have something to say."""
    faults, others = [], []
    for name, component in explanation.components.items():
        if component.earned < max(component.weight, 0):
            faults.append(name)
        elif component.weight or component.value:
            others.append(name)
    return faults, others


def gist(example: Example) -> str:
    """One line on why the row scored as it did or, where nothing says, on what was asked."""
    explanation = example.explanation
    faults, _ = faults_and_others(explanation)
    reasons = (sentence for name in faults for sentence in explanation.sentences(name))
    if "tests_passed" in faults:  # Its evidence lists every test, and its feedback sums them up.
        return explanation.feedback
    return next(reasons, explanation.feedback or example.prompt)


def code_in_view(example: Example) -> Iterator[tuple[int, list[CodeLine]]]:
    """The number and the lines of the first blocks, and of any that evidence points to."""
    for number, lines in enumerate(example.code(), 1):
        if number <= _FIRST_BLOCKS or any(line.notes for line in lines):
            yield number, lines
