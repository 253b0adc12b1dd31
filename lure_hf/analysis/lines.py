"""Marks the lines that hold certain words, so that the walk can skip the others."""

from collections.abc import Mapping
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
        self._texts: list[tuple[str, bytearray]] = []
        self._searches_left = _MOST_WORDS
        for block, text in texts.items():
            if "\r" in text:  # The parser ends a line at a lone carriage return too.
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            self.marks[block] = marks = bytearray(len(text) + 2) + b"\1" if text else bytearray()
            # The parser reads full-width letters and their like as plain ones.
            self._texts.append((normalize("NFKC", text), marks))

    def mark(self, word: str) -> None:
        """Mark each line that holds the word."""
        self._searches_left -= 1
        for text, marks in self._texts:
            if self._searches_left < 0:
                marks.clear()
                continue
            line = 1
            before, *pieces = text.split(word)
            for after in pieces:
                line += before.count("\n")
                if not after[:1].isalnum():
                    marks[line] = 1
                before = after
        if self._searches_left < 0:
            self._texts.clear()
