"""Text from the data, cut to fit and made safe to print."""

import re
from collections.abc import Iterable
from itertools import takewhile

from lure_hf.rewards.explanation import printable

_LONGEST_LABEL = 300
# The last whole word stays, as "checkpoint-500" says more than "500".
_BEFORE_LAST_WORD = re.compile(r".*[\W_](?=[^\W_]+[\W_])")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label(text: str, most: int = 40) -> str:
    """The text on one short line."""
    line = printable(" ".join(text[: 4 * most].split()))
    return line if len(line) <= most else f"{line[: most - 3]}..."


def distinct_labels(texts: Iterable[str], most: int = 40) -> dict[str, str]:
    """A label for each text, with no two alike. Long texts lose the start that they share."""
    whole = rests = list(texts)
    if len(whole) > 1 and max(map(len, whole)) > most:
        alike = takewhile(lambda chars: len(set(chars)) == 1, zip(*whole, strict=False))
        if shared := _BEFORE_LAST_WORD.match("".join(chars[0] for chars in alike)):
            rests = [f"...{text[shared.end() :]}" for text in whole]
    for size in most, _LONGEST_LABEL:
        if len(set(labels := [without_middle(text, size) for text in rests])) == len(whole):
            return dict(zip(whole, labels, strict=True))
    return {text: f"{without_middle(text, most)} #{at}" for at, text in enumerate(whole, 1)}


def without_middle(text: str, most: int) -> str:
    line = printable(" ".join(text.split()))
    kept = (most - 3) // 2
    return line if len(line) <= most else f"{line[:kept]}...{line[-kept:]}"


def excerpt(text: str, most: int) -> str:
    """A long text loses its middle, because its end often explains a score."""
    if len(text) > most:
        gap = f"\n[... {counted(len(text) - most, 'character')} left out ...]\n"
        text = text[: most // 2] + gap + text[-most // 2 :]
    return printable(text.replace("\r\n", "\n"))
