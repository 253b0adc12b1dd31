"""Finds the lines of a block that hold certain names, so that a walk can skip the others."""

import string
import sys
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, repeat

END = sys.maxsize  # The last entry of each list of lines, so that there is always a next line.

_ASCII = bytes(range(128))
_SPACE = ord(" ")
_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode()
_SPACE_OUT = bytes(byte if byte in _WORD_BYTES else _SPACE for byte in range(256))


def _may_be_in_name(character: str) -> bool:
    return f"_{character}".isidentifier()


class WordSearch:
    """A block's text as words. A search may report too many lines, but never too few."""

    def __init__(self, code: str) -> None:
        if "\r" in code:  # The parser reads a lone one as the end of a line.
            code = code.replace("\r\n", "\n").replace("\r", "\n")
        # With a line break before the first line too, a line's number is the breaks before it.
        text = f"\n{code} ".encode(errors="replace")
        if not code.isascii() and any(map(_may_be_in_name, text.translate(None, _ASCII).decode())):
            # The parser reads full-width letters and their like as plain ones.
            text = f"\n{unicodedata.normalize('NFKC', code)} ".encode(errors="replace")
        self._text = text
        # All but names and numbers becomes spaces. The final dot is there so that a match always
        # has a byte after it.
        self._spaced = text.translate(_SPACE_OUT) + b"."
        self.import_count = self._spaced.count(b"import")  # At least the number of imports.

    def lines_with(self, names: Iterable[str]) -> list[int]:
        """The sorted lines on which any of the names stands as a whole word, and then `END`."""
        spaced, find, offsets = self._spaced, self._spaced.find, []
        for name in names:
            # A search is much slower for text that ends with something as common as a space.
            word = f" {name}".encode().translate(_SPACE_OUT)
            offset, size = find(word), len(word)
            while offset >= 0:
                if spaced[offset + size] == _SPACE:
                    offsets.append(offset + 1)
                offset = find(word, offset + 1)
        offsets.sort()
        breaks_between = map(self._text.count, repeat(b"\n"), [0, *offsets], offsets)
        return [*accumulate(breaks_between), END]
