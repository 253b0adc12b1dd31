"""Text from the data, cut to fit and made safe to print."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from lure_hf.rewards.explanation import printable

_LONGEST_LABEL = 300
_WORDS_AND_GAPS = re.compile(r"[^\W_]+|.", re.DOTALL)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def label(text: str, most: int = 40) -> str:
    """The text on one short line."""
    line = printable(" ".join(text[: 4 * most].split()))
    return line if len(line) <= most else f"{line[: most - 3]}..."


def distinct_labels(texts: Iterable[str], most: int = 40) -> dict[str, str]:
    """A label for each text, with no two alike. Long texts lose the start that they share."""
    whole = list(texts)
    words = [_WORDS_AND_GAPS.findall(text) for text in whole]
    if len(whole) > 1 and max(map(len, whole)) > most:
        shared = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
        # A word and its gap stay, as "checkpoint-500" says more than "500".
        start = max(0, len(list(shared)) - 2)
        words = [["..."] * bool(start) + each[start:] for each in words]
    labels = [without_middle("".join(each), most) for each in words]
    labels = _replace_repeats(labels, [without_middle(text, _LONGEST_LABEL) for text in whole])
    labels = _replace_repeats(labels, [f"{text} #{at}" for at, text in enumerate(labels, 1)])
    return dict(zip(whole, labels, strict=True))


def _replace_repeats(labels: list[str], others: list[str]) -> list[str]:
    counts = Counter(labels)
    return [x if counts[x] == 1 else other for x, other in zip(labels, others, strict=True)]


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
