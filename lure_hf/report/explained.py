"""One response's explanation, for the terminal or as JSON."""

from dataclasses import asdict
from typing import Any

from rich.console import Console

from lure_hf.parsing.marks import has_unclosed_fence
from lure_hf.report.examples import Example
from lure_hf.report.text import excerpt, label
from lure_hf.rewards.explanation import printable

_MOST_RESPONSE_CHARACTERS = 1_500


def print_example(example: Example) -> None:
    # `out` prints text as it is: no markup, no wrapping, and colour only in a terminal.
    say = Console(highlight=False).out
    say(printable(example.place), style="bold")
    if example.prompt:
        say(f"Prompt: {label(example.prompt, 300)}")
    if example.stop_reason:
        say(f"Stop reason: {label(example.stop_reason)}")
    blocks = example.code()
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


def example_json(example: Example) -> dict[str, Any]:
    return {"source": example.place, **asdict(example.explanation)}
