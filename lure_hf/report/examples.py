"""A row that is shown, with its evidence beside the lines of code that it is about."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from lure_hf.rewards.explanation import Explanation, printable


class CodeLine(NamedTuple):
    number: int
    text: str
    notes: list[str]


@dataclass(frozen=True)
class Example:
    """A response with its explanation.

    Attributes:
        place: Where it was read.
        prompt: The task, which in a conversation is the last message of the `whole_prompt`.
        solution: The row's own reference solution, if the reward reads one.
    """

    place: str
    prompt: str
    response: str
    stop_reason: str | None
    explanation: Explanation
    whole_prompt: str = ""
    id: str = ""
    solution: str = ""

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
                    number,
                    printable(text.rstrip("\r")),
                    _without_prefixes(notes.get((block, number), ())),
                )
                for number, text in enumerate(code.rstrip().split("\n"), 1)
            ]
            for block, code in enumerate(self.explanation.blocks)
        ]


def _without_prefixes(sentences: Collection[str]) -> list[str]:
    """Those that are not just the start of another, as "imported" is of "imported and used"."""
    return [x for x in sentences if not any(y != x and y.startswith(x) for y in sentences)]
