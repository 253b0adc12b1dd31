"""Finds code that stands between paragraphs of prose, with no fence round it."""

import re
from collections.abc import Iterator

from lure_hf.parsing.fences import ScanBudget
from lure_hf.parsing.strings import ends_in_string

_LINE = re.compile(r"^([ \t]*+)(\S.*)", re.MULTILINE)
_STATEMENT = re.compile(
    r"(?![a-z]++(?: [A-Za-z',]++){2,}[.!?]\s*+$)"  # A sentence, though it starts with a keyword.
    r"(?:(?:import|from|def|class|async|await|if|elif|else|for|while|try|except|finally|with"
    r"|return|raise|assert|del|global|pass)\b|match \S.*:\s*+$|[@)\]}]|[rf]?(?:\"\"\"|''')"
    r"|[^\W\d][\w.]*+(?>(?:, *+[\w.]++)*)(?:[(\[]| *+(?:[-+*/|&]?=|: *+[\w.\[\], |]++=)))"
)
_CLEARLY_PROSE = re.compile(r"[A-Z][a-z']*+(?:,? [A-Za-z`]|:\s*+$)|[-*] |\*\*\w|\d\. |</answer>")


def unfenced_runs(text: str, truncated: bool, budget: ScanBudget) -> Iterator[tuple[int, int]]:
    """Where each run of lines that look like statements starts and ends.

    A run starts a paragraph or follows a whole sentence, and goes on until prose does. A line that
    is neither code nor prose stays in the run. Dropping it could make broken code look valid.
    """
    start = end = margin = -1
    previous_end, may_start, after_gap = 0, True, False
    for line in _LINE.finditer(text):
        indent, words = len(line[1]), line[2]
        after_blank = after_gap or text.count("\n", previous_end, line.start()) > 1
        previous_end = line.end()
        after_gap = after_blank and words.startswith("#")
        if words.startswith("#"):  # A comment or a heading, so the next line decides.
            continue
        if start >= 0:
            is_prose = indent < margin or (
                indent == margin
                and not _STATEMENT.match(words)
                and (after_blank or _CLEARLY_PROSE.match(words))
            )
            if not is_prose or (
                budget.affords_scan(end - start) and ends_in_string(text[start:end])
            ):
                end = line.end()
                continue
            if truncated and line.end() == len(text):
                return  # It may be half a line of code.
            yield start, end
            start = -1
        if (may_start or after_blank) and _STATEMENT.match(words):
            start, end, margin = line.start(), line.end(), indent
        may_start = words.rstrip().endswith((":", ".", "**", "<answer>"))
    if start >= 0 and not truncated:
        yield start, end
