"""Finds the runs of backticks or tildes that could open or close a fenced block."""

import re
from dataclasses import dataclass

_BULLET = r"(?:[-+*]|\d{1,9}[.)])[ \t]"
CONTAINERS = re.compile(rf"\ufeff?(?i:<answer>[ \t]*+)?(?P<containers>(?>(?:[ \t>]++|{_BULLET})*))")
END_TOKEN = r"(?i:</answer>)|</s>|<eos>|<pad>|<end_of_turn>|<[|\uff5c][^<>\s]{1,40}>"

_END_TOKENS = re.compile(rf"(?>(?:(?:{END_TOKEN})[ \t]*+)+)")
# A run and the rest of its line. A pattern that starts with fixed text is far quicker to find.
_TICKS_ON = re.compile("(````*+)(.*+)")
_TICKS_OR_TILDES_ON = re.compile("(````*+|~~~~*+)(.*+)")


@dataclass(slots=True)
class Mark:
    """A run of three or more backticks or tildes. A line has at most one that can be a fence."""

    line_start: int
    start: int
    line_end: int
    run: str
    info: str  # What follows on the line; empty for a mark that could close a block.
    alone: bool  # Nothing but indentation, quote marks and bullets comes before it.


def find_marks(text: str) -> list[Mark]:
    has_tildes = "~" in text and "~~~" in text
    if not has_tildes and "`" not in text:
        return []
    marks = []
    for found in (_TICKS_OR_TILDES_ON if has_tildes else _TICKS_ON).finditer(text):
        (start, line_end), (run, rest) = found.span(), found.groups()
        line_start = text.rfind("\n", 0, start) + 1
        alone = start == line_start or bool(CONTAINERS.fullmatch(text, line_start, start))
        if "`" in rest and not (alone and run[0] == "~"):
            # An opener has no backtick after it, so only the line's last run can be a fence.
            alone = False
            before, ticks, after = rest.rpartition("```")
            if ticks:
                rest, run = after, ticks + "`" * (len(before) - len(before.rstrip("`")))
                start = line_end - len(rest) - len(run)
        info = rest.strip(" \t\r")
        if "<" in info and _END_TOKENS.fullmatch(info):
            info = ""
        marks.append(Mark(line_start, start, line_end, run, info, alone))
    return marks


def has_unclosed_fence(text: str) -> bool:
    """Whether the marks do not pair up. Only explanations use this guess, and no score does."""
    return len(find_marks(text)) % 2 == 1
