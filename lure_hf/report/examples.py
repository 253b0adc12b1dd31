"""A row that is shown, with its evidence beside the lines of code that it is about."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from lure_hf.rewards.explanation import Explanation, printable

_MOST_LINES, _MOST_MARKED_LINES, _LINES_AROUND = 200, 40, 10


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
        """Each block's lines that are worth showing, safe to print, with their evidence."""
        notes: dict[tuple[int | None, int], dict[str, None]] = {}
        for component in self.explanation.components.values():
            for item in component.evidence:
                for number in item.lines:
                    notes.setdefault((item.block, number), {})[printable(item.text)] = None
        return [
            _worth_showing(
                [
                    CodeLine(
                        number,
                        printable(text.rstrip("\r")),
                        _without_prefixes(notes.get((block, number), ())),
                    )
                    for number, text in enumerate(code.rstrip().split("\n"), 1)
                ]
            )
            for block, code in enumerate(self.explanation.blocks)
        ]


def _worth_showing(lines: list[CodeLine]) -> list[CodeLine]:
    """Of long code, the lines around the evidence, or else its start.

    A diff's block has a blank line for each line that the diff omits, so runs of those are cut.
    """
    kept = [
        line
        for at, line in enumerate(lines)
        if at < 2 or any(each.text.strip() for each in lines[at - 2 : at + 1])
    ]
    marked = [line.number for line in kept if line.notes][:_MOST_MARKED_LINES]
    if len(kept) <= _MOST_LINES or not marked:
        return kept[:_MOST_LINES]
    return [line for line in kept if any(abs(line.number - x) <= _LINES_AROUND for x in marked)]


def _without_prefixes(sentences: Collection[str]) -> list[str]:
    """Those that are not just the start of another, as "imported" is of "imported and used"."""
    return [x for x in sentences if not any(y != x and y.startswith(x) for y in sentences)]
