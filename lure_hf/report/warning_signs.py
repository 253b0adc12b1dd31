"""Signs that a good score does not mean a good model."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from lure_hf.errors import some_of
from lure_hf.report.run import ScoredRun
from lure_hf.report.text import counted, label
from lure_hf.stats import paired_difference, unpaired_difference
from lure_hf.stats.prompts import Floats, Prompts

# Samples of one prompt may well agree, so a collapse must span several.
_FEWEST_PROMPTS = 5
_SHARE_WITH_ONE_ANSWER = 0.25
_SHARE_WITH_ONE_NAME = 0.8
_MOST_DIFFERENCES = 12
_NAME_THE_MODEL = ("model", "weights_version", "base_url")
_SPOKEN = {"tasks_version": "their tasks", "system": "the system prompt"}


def collapses(run: ScoredRun, prompts: Prompts) -> dict[Hashable, str]:
    """A sentence for each answer or name that the run has collapsed onto."""
    found: dict[Hashable, str] = {}
    answers = [(answer,) if answer else () for answer in run.answers]
    if top := _commonest(answers, prompts, _SHARE_WITH_ONE_ANSWER):
        answer, rows = top
        found[answer] = (
            f"{len(rows) / len(run):.0%} of the rows give the same answer, to "
            f"{counted(len(set(prompts.codes[rows])), 'prompt')}, so the model may have collapsed "
            f"onto it. The first is row {run.numbers[rows[0]] + 1:,}."
        )
    for kind in run.reward.summaries.collapse:
        lists = run.names[kind]
        if top := _commonest(lists, prompts, _SHARE_WITH_ONE_NAME / 2):
            name, rows = top
            if len(rows) >= _SHARE_WITH_ONE_NAME * sum(map(bool, lists)):
                found[name] = (
                    f"{len(rows) / len(run):.0%} of the rows use {label(str(name))}, and few use "
                    "anything without it. Unless the prompts call for it, the model has collapsed "
                    "onto it."
                )
    return found


def _commonest(
    lists: Sequence[Iterable[Hashable]], prompts: Prompts, least_share: float
) -> tuple[Hashable, list[int]] | None:
    """The commonest item and its rows, if it is in that share of the rows and of the prompts."""
    for item, count in Counter(chain.from_iterable(lists)).most_common(1):
        if count >= least_share * len(lists):
            rows = [row for row, items in enumerate(lists) if item in items]
            if len(set(prompts.codes[rows])) >= max(_FEWEST_PROMPTS, least_share * len(prompts)):
                return item, rows
    return None


def comparison_warnings(before: ScoredRun, after: ScoredRun, key: str | None) -> list[str]:
    """The warnings for both runs, except for a library that both use: the prompts call for it."""
    prompts = before.prompts(key), after.prompts(key)
    old, new = map(collapses, (before, after), prompts)
    found = [
        f"{label(run.source, 200)}: {sentence}"
        for run, own, other in ((before, old, new), (after, new, old))
        for item, sentence in own.items()
        if not (isinstance(item, str) and item in other)
    ]
    difference = paired_difference if Prompts.pairing(*prompts)[0].size else unpaired_difference
    if (change := difference(_invents(before), _invents(after), *prompts)).low > 0:
        rise = f"from {change.before:.1%} to {change.after:.1%} of the rows"
        found.append(f"Invented names rose {rise} in {label(after.source, 200)}.")
    return [*_other_conditions(before, after), *found]


def _other_conditions(before: ScoredRun, after: ScoredRun) -> Iterator[str]:
    """A sentence if the runs differ in more than their model. Only `eval`'s files record that."""
    differences = []
    for name, old in before.settings.items():
        new = after.settings.get(name, old)  # A library that only one run records is no difference.
        if set(old) != set(new) and name not in _NAME_THE_MODEL:
            sides = (label(" or ".join(values), 60) for values in (old, new))
            differences.append("{} ({}, then {})".format(_SPOKEN.get(name, label(name)), *sides))
    if differences:
        yield (
            f"{label(before.source, 200)} and {label(after.source, 200)} differ in "
            f"{some_of(differences, _MOST_DIFFERENCES)}, so the model may not be the cause."
        )


def _invents(run: ScoredRun) -> Floats:
    rows = np.zeros(len(run), bool)
    for name in run.reward.summaries.invented:
        rows |= run.values[name] > 0 if name in run.values else list(map(bool, run.names[name]))
    return rows.astype(float)
