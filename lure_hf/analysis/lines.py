"""Marks the lines that hold certain words, so that the walk can skip the others."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any
from unicodedata import normalize

# Each word costs a search of the text, so past this many it is quicker to read every line.
_MOST_WORDS = 100


class MarkedLines:
    """The lines of some blocks. A line may be marked needlessly, but none is ever missed.

    `marks[block].find(1, line)` gives the first marked line from `line` on, and there is always one
    past the block's end. Where every line is to be read, it gives -1.
    """

    def __init__(self, texts: Mapping[int, str]) -> None:
        self.marks: dict[int, bytearray] = {}
        self._texts: dict[int, str] = {}
        self._searches_left = _MOST_WORDS
        for block, text in texts.items():
            if "\r" in text:  # The parser ends a line at a lone carriage return too.
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            self.marks[block] = bytearray(len(text) + 2) + b"\1" if text else bytearray()
            # The parser reads full-width letters and their like as plain ones.
            self._texts[block] = normalize("NFKC", text)

    def touch(self, block: int, node: Any) -> bool:
        """Whether any line of a statement or an expression is marked."""
        first = (getattr(node, "decorator_list", None) or [node])[0]
        return bool(self.marks[block].find(1, first.lineno) <= node.end_lineno)

    def mark(self, word: str) -> None:
        """Mark each line that holds the word."""
        self._searches_left -= 1
        while self._searches_left < 0 and self._texts:
            self.marks[self._texts.popitem()[0]].clear()
        for block, text in self._texts.items():
            line = 1
            for before, after in pairwise(text.split(word)):
                line += before.count("\n")
                if not after[:1].isalnum():
                    self.marks[block][line] = 1
