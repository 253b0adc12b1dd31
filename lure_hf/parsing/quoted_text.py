"""Tells where a reasoning tag is only being quoted: in inline code, or in Python that parses."""

import re
from bisect import bisect_right

from lure_hf.parsing.blocks import read_bare_code
from lure_hf.parsing.fences import Fence, ScanBudget, find_fences
from lure_hf.parsing.marks import find_marks
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE

_INLINE_CODE = re.compile(r"(?<!`)(`{1,4}+)(?!`).+?(?<!`)\1(?!`)")


class QuotedText:
    """Says which offsets of one text are quoted. Once its budget is spent, none is."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._budget = ScanBudget()
        self._blocks: dict[int, list[Fence]] = {}  # By origin, with offsets that count from there.

    def covers(self, offset: int, origin: int) -> bool:
        """Whether `offset` is quoted, reading the text as Markdown from `origin` on."""
        start = max(origin, offset - MAX_BLOCK_SIZE)
        if offset == origin or not self._budget.affords_scan((offset - start) // 16):
            return False
        before = self._text[start:offset]
        line = before.rpartition("\n")[2]
        if "`" in line:
            whole = line + self._text[offset : offset + MAX_BLOCK_SIZE].partition("\n")[0]
            spans = _INLINE_CODE.finditer(whole) if self._budget.affords_scan(len(whole)) else ()
            if any(span.start() < len(line) < span.end() for span in spans):
                return True
        # Python can hold a tag only in a string or comment, so most tags need no search for it.
        may_be_code = any(sign in line for sign in "#'\"") or '"""' in before or "'''" in before
        return (may_be_code or origin in self._blocks) and self._in_python(offset, origin)

    def _in_python(self, offset: int, origin: int) -> bool:
        if origin not in self._blocks:
            if not self._budget.affords_scan(2 * (len(self._text) - origin)):
                return False
            rest = self._text[origin:]
            self._blocks[origin] = list(find_fences(rest, find_marks(rest), self._budget))
            if bare := read_bare_code(rest, self._budget):
                self._blocks[origin] = [Fence(0, len(rest), "", bare.code)]
        blocks, offset = self._blocks[origin], offset - origin
        at = bisect_right(blocks, offset, key=lambda block: block.end)
        return any(x.start <= offset and self._budget.parses(x.body) for x in blocks[at : at + 1])
