"""Marks the lines that hold certain words, so that the walk can skip the others."""

import unicodedata
from collections.abc import Mapping

# Each word costs a search of the text, so past this many it is quicker to read every line.
_MOST_WORDS = 100


class MarkedLines:
    """The lines of some blocks. A line may be marked needlessly, but none is ever missed."""

    def __init__(self, texts: Mapping[int, str]) -> None:
        self._lines_before: dict[int, int] = {}
        self._text, lines = "", 0
        for block, text in texts.items():
            if "\r" in text:  # The parser ends a line at a lone carriage return too.
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            self._lines_before[block] = lines
            # The parser reads full-width letters and their like as plain ones.
            self._text += unicodedata.normalize("NFKC", text) + "\n"
            lines += text.count("\n") + 1
        self._marks = bytearray(lines + 1)
        self._searches_left = _MOST_WORDS if texts else -1

    def mark(self, word: str) -> None:
        """Mark each line that holds the word."""
        self._searches_left -= 1
        text, line, counted = self._text, 1, 0
        found = text.find(word) if self._searches_left >= 0 else -1
        while found >= 0:
            end = found + len(word)
            if not text[end].isalnum():
                line += text.count("\n", counted, found)
                self._marks[line], counted = 1, found
            found = text.find(word, end)

    def next_marked(self, block: int, line: int) -> int:
        """The first marked line from this one on. If there is none, a line past the block's end."""
        if self._searches_left < 0:
            return line
        before = self._lines_before[block]
        found = self._marks.find(1, before + line)
        return found - before if found >= 0 else len(self._marks)
