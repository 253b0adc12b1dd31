"""Finds the complete fenced blocks in Markdown, as CommonMark defines them and models write them.

The text is searched for fence marks, never split into lines, so prose costs almost nothing.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from lure_hf.parsing.marks import CONTAINERS, Mark
from lure_hf.parsing.strings import ends_in_string
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE, ParseBudget, parse

_PYTHON_LABEL = re.compile(r"(?:\{\s*+\.?)?(?:python|py)3?(?![^\s:{},])", re.IGNORECASE)
_LABEL_AFTER_PROSE = re.compile(
    r"(?:[\w{][^\s`]*+| (?i:python|py)3?)(?:[ \t]++(?:\{.*|[\w-]++=.*|\S+\.py))?[ \t\r]*+"
)
_FIRST_CODE_INDENT = re.compile(r"^[ \t]*+(?=[^#\n])", re.MULTILINE)
_COST_OF_A_SEARCH = 100  # In characters, however short the search is.


@dataclass(slots=True)
class Fence:
    """A block, by its offsets in the text. `info` is its label, and `body` its dedented text."""

    start: int
    end: int
    info: str
    body: str


class ScanBudget(ParseBudget):
    """Also bounds how much text is searched a second time, which could take quadratic time."""

    left_to_scan = 4 * 1024 * 1024

    def __init__(self) -> None:
        self._verdicts: dict[str, bool] = {}

    def parses(self, code: str) -> bool:
        if code not in self._verdicts:
            self._verdicts[code] = not (self.refusal(code) or isinstance(parse(code), str))
        return self._verdicts[code]

    def affords_scan(self, size: int) -> bool:
        """Charge for a search of this many characters, and say whether it may be made."""
        self.left_to_scan -= size + _COST_OF_A_SEARCH
        return self.left_to_scan > 0


def find_fences(text: str, marks: list[Mark], budget: ScanBudget) -> Iterator[Fence]:
    """The complete blocks that are labelled as Python or not at all, in order."""
    position = 0
    while position < len(marks):
        opener = marks[position]
        position += 1
        if opener.alone or (position < len(marks) and _ends_prose(text, opener, marks[position])):
            block = _OpenBlock(text, marks, opener, budget)
            closer, position = block.find_closer(position)
            if closer is not None and block.may_be_python:
                yield Fence(opener.line_start, closer.start, opener.info, block.body(closer))


def dedent(body: str, fence_column: int = 0) -> str:
    """Remove the fence's indent, as far as the code has it, and any indent that all lines share."""
    if fence_column or not body[:1].isalpha():
        first = _FIRST_CODE_INDENT.search(body)
        indent = len(first[0]) if first else 0
        if margin := min(indent, fence_column):
            body = re.sub(rf"(?m)^[ \t]{{1,{margin}}}", "", body)
        if indent > fence_column:
            body = textwrap.dedent(body)
    return body.lstrip("\n").rstrip(" \t\n")


def _ends_prose(text: str, mark: Mark, following: Mark) -> bool:
    """A labelled mark at the end of a sentence opens a block, unless another opener is next."""
    has_label = _LABEL_AFTER_PROSE.fullmatch(text, mark.start + len(mark.run), mark.line_end)
    return bool(has_label) and not (following.info and following.start == following.line_start)


class _OpenBlock:
    """A block whose opener has been seen, looking for its closer.

    A *strict* closer is one that CommonMark accepts. A *loose* one is glued to code or indented too
    far, as models often write it, and ends the block only where no strict one fits.
    """

    def __init__(self, text: str, marks: list[Mark], opener: Mark, budget: ScanBudget) -> None:
        self.text, self.marks, self.opener, self.budget = text, marks, opener, budget
        self.may_be_python = opener.info in ("", "python") or bool(_PYTHON_LABEL.match(opener.info))
        self.quotes = self.column = 0  # How many `>` come before the opener, and its indent.
        if opener.start > opener.line_start:
            prefix = CONTAINERS.match(text, opener.line_start, opener.start)
            containers = prefix["containers"] if prefix else ""
            self.quotes, self.column = containers.count(">"), _column(containers)

    def find_closer(self, first: int) -> tuple[Mark | None, int]:
        """The closer, if there is one, and the position of the first mark after the block."""
        marks, end = self.marks, len(self.marks)
        loose = None  # The position of the latest loose closer.
        for position in range(first, end):
            mark = marks[position]
            fits = mark.run.startswith(self.opener.run)
            has_left_quote = self.quotes and not self._stays_quoted(marks[position - 1], mark)
            if has_left_quote or (fits and mark.info and self._opens_next_block(mark, loose)):
                end = position
                break
            if not fits or mark.info:
                continue
            if not self._is_strict_closer(mark):
                loose = position if self._may_close(mark) else loose
            elif loose is not None and self._closes_sooner(marks[loose], position):
                break
            else:
                position = self._past_open_string(position)
                return marks[position], position + 1
        return (None, end) if loose is None else (marks[loose], loose + 1)

    def body(self, closer: Mark) -> str:
        end = closer.line_start if self._starts_line(closer) else closer.start
        body = self.text[self.opener.line_end + 1 : end]
        if "\r" in body:
            body = body.replace("\r\n", "\n")
        if self.quotes:
            body = re.sub(rf"(?m)^(?:[ \t]*+>){{{self.quotes}}} ?", "", body)
        return dedent(body.removeprefix("\ufeff"), self.column)

    def _starts_line(self, mark: Mark) -> bool:
        """Whether only indentation and this block's own quote marks come before the mark."""
        prefix = self.text[mark.line_start : mark.start]
        return not prefix or (not prefix.strip(" \t>") and prefix.count(">") == self.quotes)

    def _is_strict_closer(self, mark: Mark) -> bool:
        prefix = self.text[mark.line_start : mark.start]
        return not prefix or (self._starts_line(mark) and _column(prefix) < self.column + 4)

    def _may_close(self, loose: Mark) -> bool:
        """Whether a mark that is glued to code or indented too far could end the block."""
        line = self.text[loose.line_start : loose.start]
        in_inline_code = line.count(loose.run) % 2 == 1 and not self.may_be_python
        talked_about = "#" in line and line.endswith((" ", "#"))
        return not (in_inline_code or talked_about or self._in_string(loose))

    def _closes_sooner(self, loose: Mark, strict: int) -> bool:
        """Whether a loose closer ends the block, though a strict one follows at this position."""
        following = self.marks[strict + 1 : strict + 2]
        may_open_the_next_block = following and not following[0].info
        if "#" in self.text[loose.line_start : loose.start] and not may_open_the_next_block:
            return False
        return self._parses(loose) and not self._parses(self.marks[strict])

    def _stays_quoted(self, previous: Mark, mark: Mark) -> bool:
        """Whether every line between two marks is quoted. A block in a quote ends with it."""
        unquoted_line = re.compile(rf"\n(?!(?:[ \t]*+>){{{self.quotes}}})")
        return not unquoted_line.search(self.text, previous.line_end, mark.line_end)

    def _opens_next_block(self, labelled: Mark, loose: int | None) -> bool:
        """Whether this block ended before the mark, at a loose closer or with its list item."""
        left_list_item = self.column >= 2 and labelled.start == labelled.line_start
        has_ended = labelled.alone and (loose is not None or left_list_item)
        return has_ended and not self._in_string(labelled)

    def _in_string(self, mark: Mark) -> bool:
        """Whether a Python string is open at the mark."""
        return self._may_read(mark) and ends_in_string(self.text[self.opener.line_end : mark.start])

    def _parses(self, closer: Mark) -> bool:
        return self._may_read(closer) and self.budget.parses(self.body(closer))

    def _may_read(self, end: Mark) -> bool:
        """Whether the block is Python, and the budget allows for reading it up to a mark."""
        size = end.start - self.opener.line_end
        return self.may_be_python and size <= MAX_BLOCK_SIZE and self.budget.affords_scan(size)

    def _past_open_string(self, position: int) -> int:
        """Move past closers that are text in a string, provided that the longer block parses."""
        if position + 1 == len(self.marks) or not self._in_string(self.marks[position]):
            return position
        for later in range(position + 1, len(self.marks)):
            mark = self.marks[later]
            if not self.budget.affords_scan(0):
                break
            if not mark.info and mark.run.startswith(self.opener.run) and not self._in_string(mark):
                return later if self._parses(mark) else position
        return position


def _column(prefix: str) -> int:
    """The width of a line's prefix after its last quote mark."""
    _, quote, indent = prefix.rpartition(">")
    return len((indent.removeprefix(" ") if quote else indent).expandtabs(4))
