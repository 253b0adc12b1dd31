"""Searches a block's text for the few lines that a walk needs to read."""

import re
import sys
import unicodedata
from collections.abc import Iterable

_NAME = re.compile(r"[^\s!-/:-@\[-^`{-~]++")
_IMPORT = re.compile("import")
_PAST_THE_END = sys.maxsize
# Each name costs a search of the text, so past this many it is quicker to read everything.
MOST_NAMES = 100


def as_parsed(code: str) -> str:
    """The text with names and line ends as the parser sees them."""
    if "\r" in code:
        code = code.replace("\r\n", "\n").replace("\r", "\n")
    return code if code.isascii() else unicodedata.normalize("NFKC", code)


def every_name(text: str) -> list[str]:
    return ["*", *dict.fromkeys(_NAME.findall(text))]


def every_line(text: str) -> list[int]:
    return [*range(1, text.count("\n") + 2), _PAST_THE_END]


def lines_at(text: str, offsets: list[int], also: Iterable[int] = ()) -> list[int]:
    """The lines of the offsets and those in `also`, sorted and ending past the last."""
    lines = [*also, _PAST_THE_END]
    line, counted = 1, 0
    for offset in sorted(offsets):
        line += text.count("\n", counted, offset)
        counted = offset
        lines.append(line)
    return sorted(lines)


def import_lines(text: str) -> list[int]:
    return lines_at(text, [word.start() for word in _IMPORT.finditer(text)])


def offsets_of(text: str, name: str, references: int) -> list[int]:
    """Where a name may be bound, and the first `references` places where it can only be read.

    A name before a dot or a bracket is bound only by `import`, `def` or `class`, which a walk
    never skips.
    """
    offsets = []
    size = len(name)
    found = text.find(name)
    while found >= 0:
        following = text[found + size : found + size + 1]
        if following == "." or following == "(":
            if references and not _is_glued(text, found):
                references -= 1
                offsets.append(found)
        elif not (following.isalnum() or following == "_" or _is_glued(text, found)):
            offsets.append(found)
        found = text.find(name, found + size)
    return offsets


def _is_glued(text: str, offset: int) -> bool:
    """Whether this is the tail of a longer name, or an attribute."""
    before = text[offset - 1 : offset]
    return before.isalpha() or before == "_" or before == "."
