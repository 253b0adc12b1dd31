"""Results go to standard output, and remarks about them to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from lure_hf.rewards.explanation import printable


def show(result: str | dict[str, Any], notes: Iterable[str] = (), *lines: str | None) -> None:
    """A note's later lines are commands to copy, so only its first is wrapped."""
    from lure_hf.report.terminal import fill

    text = result if isinstance(result, str) else json.dumps(result, indent=2, allow_nan=False)
    print(text, flush=True)  # In a log that holds both streams, remarks come after the result.
    parts = (note.partition("\n") for note in notes)
    wrapped = [fill(f"Note: {first}") + "".join(rest) for first, *rest in parts]
    if remarks := [*wrapped, *filter(None, lines)]:
        print("", *map(printable, remarks), sep="\n", file=sys.stderr)
