"""Picks the rows worth reading, and lays their evidence against their code."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lure_hf.report.comparison import Comparison
from lure_hf.report.run import Run
from lure_hf.rewards.explanation import Explanation, printable

_MOST_KINDS = 8
_MOST_PROMPTS_EACH_WAY = 3


class CodeLine(NamedTuple):
    number: int
    text: str
    notes: list[str]


@dataclass(frozen=True)
class Example:
    """A response with its explanation. `place` says where it was read."""

    place: str
    prompt: str
    response: str
    stop_reason: str | None
    explanation: Explanation

    def code(self) -> list[list[CodeLine]]:
        """Each block's lines, safe to print, with the evidence that points at them."""
        notes: dict[tuple[int | None, int], dict[str, None]] = {}
        for component in self.explanation.components.values():
            for item in component.evidence:
                for number in item.lines:
                    notes.setdefault((item.block, number), {})[printable(item.text)] = None
        return [
            [
                CodeLine(
                    number, printable(text.rstrip("\r")), _fullest(notes.get((block, number), ()))
                )
                for number, text in enumerate(code.rstrip().split("\n"), 1)
            ]
            for block, code in enumerate(self.explanation.blocks)
        ]


def typical_rows(run: Run) -> dict[int, int]:
    """A row of each common kind, from the lowest reward up, and how many rows are like it.

    The lowest and the highest reward are always among them.
    """
    rewards = run.values["reward"]
    components = [
        np.nan_to_num(values, nan=2) for name, values in run.values.items() if name != "reward"
    ]
    tenths = np.column_stack([(values * 10).round().astype(np.uint8) for values in components])
    kinds = tenths.view(f"V{len(components)}").ravel()
    _, firsts, kind_of, counts = np.unique(kinds, True, True, True)
    chosen = {kind_of[row]: row for row in (rewards.argmin(), rewards.argmax())}
    for kind in np.argsort(-counts, kind="stable")[:_MOST_KINDS]:
        if len(chosen) < _MOST_KINDS:
            chosen.setdefault(kind, firsts[kind])
    rows = sorted(chosen.values(), key=rewards.__getitem__)
    return {int(row): int(counts[kind_of[row]]) for row in rows}


def _fullest(sentences: Collection[str]) -> list[str]:
    """Those that are not just the start of another, as "imported" is of "imported and used"."""
    return [x for x in sentences if not any(y != x and y.startswith(x) for y in sentences)]


class ChangedPrompt(NamedTuple):
    """A prompt's mean reward on each side, and the row there that is nearest to that mean."""

    before: float
    after: float
    before_row: int
    after_row: int


def changed_prompts(comparison: Comparison) -> list[ChangedPrompt]:
    """The prompts that gained most, and then those that lost most."""
    runs = comparison.before, comparison.after
    old, new = (run.prompts(comparison.key, run.all_rows) for run in runs)
    here, there, _ = old.pairing(new)
    old_rewards, new_rewards = (run.values["reward"] for run in runs)
    before, after = old.means(old_rewards)[here], new.means(new_rewards)[there]
    change = (after - before).round(9)
    found = []
    for signed in change, -change:
        for at in np.argsort(-signed, kind="stable")[:_MOST_PROMPTS_EACH_WAY]:
            if signed[at] > 0:
                old_miss = np.where(old.codes == here[at], abs(old_rewards - before[at]), np.inf)
                new_miss = np.where(new.codes == there[at], abs(new_rewards - after[at]), np.inf)
                rows = int(old_miss.argmin()), int(new_miss.argmin())
                found.append(ChangedPrompt(float(before[at]), float(after[at]), *rows))
    return found
