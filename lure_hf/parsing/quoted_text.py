"""Tells where a reasoning tag is only being quoted: in inline code, or in Python that parses."""

import re
from bisect import bisect_right

from lure_hf.parsing.blocks import read_bare_code
from lure_hf.parsing.fences import Fence, ScanBudget, find_fences
from lure_hf.parsing.marks import find_marks
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE

_TICKS = re.compile("`+")


class QuotedText:
    """Says which offsets of one text are quoted. Ask in rising order, which keeps it linear."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._budget = ScanBudget()
        # The inline code on the line last asked about, and the blocks after the last origin.
        self._line_end = -1
        self._span_edges: list[int] = []
        self._origin = -1
        self._blocks: list[Fence] = []
        self._parses: dict[str, bool] = {}

    def covers(self, offset: int, origin: int) -> bool:
        """Whether `offset` is quoted, reading the text as Markdown from `origin` on."""
        if offset == origin:
            return False
        return self._in_inline_code(offset, origin) or self._in_python(offset, origin)

    def _in_inline_code(self, offset: int, origin: int) -> bool:
        text = self._text
        stale = self._span_edges and self._span_edges[0] < origin
        if offset > self._line_end or (
            stale and self._budget.affords_scan(self._line_end - origin)
        ):
            line_start = text.rfind("\n", origin, offset) + 1 or origin
            line_end = text.find("\n", offset)
            self._line_end = len(text) if line_end < 0 else line_end
            self._span_edges = _code_span_edges(text, line_start, self._line_end)
        return bisect_right(self._span_edges, offset) % 2 == 1

    def _in_python(self, offset: int, origin: int) -> bool:
        if origin != self._origin:
            if not self._may_be_quoted(offset, origin):
                return False
            self._origin, self._blocks = origin, self._find_blocks(origin)
        while self._blocks and origin + self._blocks[-1].end <= offset:
            self._blocks.pop()
        if not self._blocks or offset < origin + self._blocks[-1].start:
            return False
        code = self._blocks[-1].body
        if code not in self._parses:
            self._parses[code] = self._budget.parses(code)
        return self._parses[code]

    def _may_be_quoted(self, offset: int, origin: int) -> bool:
        """Python can hold a tag only in a string or comment, so most tags need no search for it."""
        start = max(origin, offset - MAX_BLOCK_SIZE)
        if not self._budget.affords_scan((offset - start) // 16):
            return False
        before = self._text[start:offset]
        line = before[before.rfind("\n") + 1 :]
        return any(sign in line for sign in "#'\"") or '"""' in before or "'''" in before

    def _find_blocks(self, origin: int) -> list[Fence]:
        """The blocks after `origin`, last first, with offsets that count from there."""
        if not self._budget.affords_scan(2 * (len(self._text) - origin)):
            return []
        rest = self._text[origin:]
        if bare := read_bare_code(rest, self._budget):
            self._parses[bare.code] = True
            return [Fence(0, len(rest), "", bare.code)]
        return list(find_fences(rest, find_marks(rest), self._budget))[::-1]


def _code_span_edges(text: str, start: int, end: int) -> list[int]:
    """Where each inline code span on a line starts and ends."""
    runs = [run.span() for run in _TICKS.finditer(text, start, end)]
    partners: list[int | None] = [None] * len(runs)
    next_of_length: dict[int, int] = {}
    for position in reversed(range(len(runs))):
        length = runs[position][1] - runs[position][0]
        partners[position] = next_of_length.get(length)
        next_of_length[length] = position
    edges: list[int] = []
    position = 0
    while position < len(runs):
        partner = partners[position]
        if partner is not None:
            edges += runs[position][0], runs[partner][1]
            position = partner
        position += 1
    return edges
