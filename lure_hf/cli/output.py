"""Results go to standard output, and remarks about them to standard error."""

import json
import sys
from collections.abc import Iterable
from textwrap import fill
from typing import Any

from lure_hf.report.text import text_width
from lure_hf.rewards.explanation import printable


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))


def print_remarks(notes: Iterable[str], *lines: str) -> None:
    """A note's later lines are commands to copy, so only its first is wrapped."""
    sys.stdout.flush()  # In a log that holds both streams, remarks come after the result.
    wrapped = [
        fill(f"Note: {first}", text_width(), break_long_words=False, break_on_hyphens=False)
        + "".join(rest)
        for first, *rest in (note.partition("\n") for note in notes)
    ]
    if remarks := [*wrapped, *lines]:
        print("", *map(printable, remarks), sep="\n", file=sys.stderr)
