"""Finds the lines of a block that hold certain names, so that a walk can skip the others."""

import string
import sys
import unicodedata
from collections.abc import Iterable

END = sys.maxsize  # Closes each sorted list of lines, so that a search in it always lands.

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_SPACE_OUT = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


class Words:
    """A block's text as words. A search may report too many lines, but never too few."""

    def __init__(self, code: str) -> None:
        # The parser reads a lone "\r" as a line end, and full-width letters as plain ones.
        if "\r" in code:
            code = code.replace("\r\n", "\n").replace("\r", "\n")
        self._text = f" {unicodedata.normalize('NFKC', code)} ".encode(errors="replace")
        self._spaced = self._text.translate(_SPACE_OUT)

    def count(self, name: str) -> int:
        return self._spaced.count(name.encode())

    def lines_with(self, names: Iterable[str]) -> list[int]:
        """The sorted lines on which any of the names stands as a whole word, and then `END`."""
        find, offsets = self._spaced.find, []
        for name in names:
            word = f" {name} ".encode().translate(_SPACE_OUT)
            offset = find(word)
            while offset >= 0:
                offsets.append(offset + 1)
                offset = find(word, offset + 1)
        offsets.sort()
        count, lines, line, counted = self._text.count, [], 1, 0
        for offset in offsets:
            line += count(b"\n", counted, offset)
            counted = offset
            lines.append(line)
        lines.append(END)
        return lines
