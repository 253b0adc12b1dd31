"""A row that is shown, with its evidence beside the lines of code that it is about."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import Console

from lure_hf.parsing.marks import has_unclosed_fence
from lure_hf.report.text import excerpt, label
from lure_hf.rewards.explanation import Explanation, printable
from lure_hf.sample import Sample

_MOST_LINES, _MOST_MARKED_LINES, _LINES_AROUND = 200, 40, 10
_MOST_RESPONSE_CHARACTERS = 1_500


class CodeLine(NamedTuple):
    number: int
    text: str
    notes: list[str]


@dataclass(frozen=True)
class Example:
    """A response with its explanation. `messages` are the texts of its prompt."""

    place: str
    sample: Sample
    explanation: Explanation
    messages: Sequence[str] = ()
    id: str | None = None

    @property
    def prompt(self) -> str:
        """The task, which in a conversation is the last message."""
        return "".join(self.messages[-1:])

    @property
    def response(self) -> str:
        return "\n\n".join(
            f"[reasoning: {turn.reasoning}]\n{turn.text}" if turn.reasoning else turn.text
            for turn in self.sample.turns
        )

    def code(self) -> Iterator[list[CodeLine]]:
        """Each block's lines that are worth showing, safe to print, with their evidence."""
        notes: dict[tuple[int | None, int], dict[str, None]] = {}
        for component in self.explanation.components.values():
            for item in component.evidence:
                for number in item.lines:
                    notes.setdefault((item.block, number), {})[printable(item.text)] = None
        for block, code in enumerate(self.explanation.blocks):
            lines = [
                CodeLine(n, printable(x.rstrip("\r")), _without_prefixes(notes.get((block, n), ())))
                for n, x in enumerate(code.rstrip().split("\n"), 1)
            ]
            yield _worth_showing(lines)


def print_example(example: Example) -> None:
    # `out` prints text as it is: no markup, no wrapping, and colour only in a terminal.
    say = Console(highlight=False).out
    say(printable(example.place), style="bold")
    if example.prompt:
        say(f"Prompt: {label(example.prompt, 300)}")
    if example.sample.stop_reason:
        say(f"Stop reason: {label(example.sample.stop_reason)}")
    blocks = list(example.code())
    for position, lines in enumerate(blocks, 1):
        say(f"\nBlock {position} of {len(blocks)}" if len(blocks) > 1 else "\nCode", style="bold")
        digits = len(str(lines[-1].number))
        for number, text, notes in lines:
            say(f"{number:>{digits + 2}} | {text}".rstrip(), style="bold" if notes else None)
            indent = text[: len(text) - len(text.lstrip())]
            for note in notes:
                say(f"{'':>{digits + 2}} : {indent}^ {note}", style="cyan")
    if not blocks:
        why = ", as a fence is never closed" if has_unclosed_fence(example.response) else ""
        say(f"\nNo Python code was found in the answer{why}. The response:", style="bold")
        for text in excerpt(example.response, _MOST_RESPONSE_CHARACTERS).split("\n"):
            say(f"  | {text}".rstrip())
    headline, _, components = repr(example.explanation).partition("\n")
    say(f"\n{headline}", style="bold")
    say(components)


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
