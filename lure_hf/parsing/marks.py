"""Finds the runs of backticks or tildes that could open or close a fenced block."""

import re
from dataclasses import dataclass

_BULLET = r"(?:[-+*]|\d{1,9}[.)])[ \t]"
CONTAINERS = re.compile(rf"\ufeff?(?i:<answer>[ \t]*+)?(?P<containers>(?>(?:[ \t>]++|{_BULLET})*))")
LIST_ITEM = re.compile(rf"^[ \t]*+{_BULLET}[ \t]*+", re.MULTILINE)
END_TOKEN = r"(?i:</answer>)|</s>|<eos>|<pad>|<end_of_turn>|<[|\uff5c][^<>\s]{1,40}>"

_END_TOKENS = re.compile(rf"(?>(?:(?:{END_TOKEN})[ \t]*+)+)")


@dataclass(slots=True)
class Mark:
    """A line's one run of three or more backticks or tildes that can matter."""

    line_start: int
    start: int
    line_end: int
    run: str
    info: str  # What follows on the line; empty for a mark that could close a block.
    alone: bool  # Nothing but indentation, quote marks and bullets comes before it.


def find_marks(text: str) -> list[Mark]:
    marks: list[Mark] = []
    ticks = _find_run(text, "```", 0)
    tildes = _find_run(text, "~~~", 0) if "~" in text else -1
    while ticks >= 0 or tildes >= 0:
        mark = _read_mark(text, ticks if tildes < 0 or 0 <= ticks < tildes else tildes)
        marks.append(mark)
        if 0 <= ticks < mark.line_end:
            ticks = _find_run(text, "```", mark.line_end)
        if 0 <= tildes < mark.line_end:
            tildes = _find_run(text, "~~~", mark.line_end)
    return marks


def _find_run(text: str, run: str, position: int) -> int:
    # Searching for one character is many times faster than for three, so it goes first.
    first = text.find(run[0], position)
    return first if first < 0 else text.find(run, first)


def _read_mark(text: str, start: int) -> Mark:
    line_start, line_end = text.rfind("\n", 0, start) + 1, text.find("\n", start)
    if line_end < 0:
        line_end = len(text)
    rest = text[start:line_end].lstrip(text[start])
    run = text[start : line_end - len(rest)]
    alone = start == line_start or bool(CONTAINERS.fullmatch(text, line_start, start))
    if "`" in rest and not (alone and run[0] == "~"):
        # An opener has no backtick after it, so only the line's last run is left to matter.
        alone = False
        before, ticks, after = rest.rpartition("```")
        if ticks:
            rest, run = after, ticks + "`" * (len(before) - len(before.rstrip("`")))
            start = line_end - len(rest) - len(run)
    info = rest.strip(" \t\r")
    if info[:1] == "<" and _END_TOKENS.fullmatch(info):
        info = ""
    return Mark(line_start, start, line_end, run, info, alone)
