"""Searches a block's text for the few lines that a walk needs to read."""

import re
import sys
import unicodedata
from collections.abc import Iterable

END = sys.maxsize  # Closes each sorted list of lines, so that a search in it always lands.

_NAME = re.compile(r"[^\s!-/:-@\[-^`{-~]++")
_IMPORT = re.compile("import")
_CALLED = re.compile(r"[\w.]{0,200}+\(")
_REST_OF_COMMENT = re.compile(r"#[^'\"{\n]*+")


def as_parsed(code: str) -> str:
    """The text with names and line ends as the parser sees them."""
    if "\r" in code:
        code = code.replace("\r\n", "\n").replace("\r", "\n")
    return code if code.isascii() else unicodedata.normalize("NFKC", code)


def every_name(text: str) -> list[str]:
    return ["*", *dict.fromkeys(_NAME.findall(text))]


def every_line(text: str) -> list[int]:
    return [*range(1, text.count("\n") + 2), END]


def import_lines(text: str) -> list[int]:
    return _lines_at(text, [word.start() for word in _IMPORT.finditer(text)], [END])


def lines_naming(
    text: str, names: Iterable[str], every_mention: bool, also: list[int]
) -> list[int]:
    """The lines in `also`, those that may bind a name, and its first call or every mention.

    Before a dot, a name is bound only by `import`, whose lines the caller gives. Before a bracket,
    it is bound only by `def` or `class`.
    """
    offsets = []
    for name in names:
        wants_call, size = True, len(name)
        found = text.find(name)
        while found >= 0:
            end = found + size
            after = text[end : end + 1]
            if after == "." or after == "(":
                if every_mention or (after == "(" and _may_follow_def(text, found)):
                    offsets.append(found)
                elif wants_call and _CALLED.match(text, end) and _is_name_in_code(text, found):
                    wants_call = False
                    offsets.append(found)
            elif not after.isalnum() and after != "_" and _is_name_in_code(text, found):
                offsets.append(found)
            found = text.find(name, end)
    offsets.sort()
    return _lines_at(text, offsets, [*also, END])


def _lines_at(text: str, offsets: list[int], lines: list[int]) -> list[int]:
    line, counted = 1, 0
    for offset in offsets:
        line += text.count("\n", counted, offset)
        counted = offset
        lines.append(line)
    lines.sort()
    return lines


def _may_follow_def(text: str, offset: int) -> bool:
    before = text[max(0, offset - 99) : offset].rstrip(" \t\f\\\n")
    return len(before) < 5 or before.endswith(("def", "class"))


def _is_name_in_code(text: str, offset: int) -> bool:
    """False where this is surely the tail of a longer name, or in a comment."""
    before = text[offset - 1 : offset]
    if before.isalpha() or before == "_":
        return False
    hash_sign = text.rfind("#", offset - 99 if offset > 99 else 0, offset)
    return hash_sign < 0 or not _REST_OF_COMMENT.fullmatch(text, hash_sign, offset)
