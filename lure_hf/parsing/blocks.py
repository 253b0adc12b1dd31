"""Decides which text in an answer is Python code."""

import keyword
import re

from lure_hf.parsing.fences import Allowance, dedent, find_fences
from lure_hf.parsing.marks import END_TOKEN, Mark, find_marks
from lure_hf.parsing.source import LEADING_COMMENTS, OPENS_WITH_STATEMENT, Source
from lure_hf.parsing.syntax import Budget

_TRANSCRIPT = re.compile(LEADING_COMMENTS + r"[ \t]*+>>>(?!\S)")
_DOTTED = r"[^\W\d]\w*+(?>(?:\.[^\W\d]\w*+)*)"
_IMPORTED = rf"{_DOTTED}(?: ++as ++\w++)?(?>(?: *+, *+{_DOTTED}(?: ++as ++\w++)?)*)"
# A final semicolon or brace marks another language, though Python would accept `import a.b;`.
_OPENS_LIKE_PYTHON = re.compile(
    LEADING_COMMENTS
    + r"(?>(?:[ \t]*+@.*+\n)*)[ \t]*+(?:(?:async ++)?def[ \t]++\w++ *+[(\[]"
    + r"|class[ \t]++\w++ *+[(\[:](?!.*\{[ \t]*+$)"
    + rf"|(?:import[ \t]++{_IMPORTED}"
    + rf"|from ++(?:[\w.]++ ++|\.++)import[ \t]*+(?:{_IMPORTED}|\*|\(.*+))"
    + r"[ \t]*+(?:#|; *+\w|,? *+\\$|$))",
    re.MULTILINE,
)
_PLAIN_WORD = rf"(?!(?:{'|'.join([*keyword.kwlist, *keyword.softkwlist])})\b)[A-Za-z]\w*+"
# Two plain words in a row, as in `pip install`, spare the parser most prose, shell and output.
_OPENS_LIKE_PROSE = re.compile(rf"{LEADING_COMMENTS}{_PLAIN_WORD} ++{_PLAIN_WORD}")
_WRAPPER_OPENER = re.compile("<answer>", re.IGNORECASE)
_WRAPPER_CLOSER = re.compile("</answer>", re.IGNORECASE)
_FINAL_END_TOKEN = re.compile(rf"(?>(?:(?:{END_TOKEN})\s*+)+)\Z")


def extract_code_blocks(answer: str) -> list[str]:
    """The Python code in an answer: its complete fenced blocks, or all of it if it is bare code."""
    return [source.code for source in find_blocks(answer)]


def find_blocks(answer: str, truncated: bool = False) -> tuple[Source, ...]:
    answer = answer.removeprefix("\ufeff")
    marks = find_marks(answer)
    if not marks or OPENS_WITH_STATEMENT.match(answer):
        # Marks in an answer that parses as a whole lie in its strings and comments.
        bare = read_bare_code(answer, Budget(), truncated)
        if bare or not marks:
            return (bare,) if bare else ()
    if len(marks) == 1:
        unfenced = _read_beside_lone_mark(answer, marks[0], truncated)
        return (unfenced,) if unfenced else ()

    budget = Budget()
    sources = []
    # A bare mark and then a labelled one: the first closes a fence that the prompt opened.
    after_prefill = len(marks) % 2 and marks[1].info and not marks[0].info
    if after_prefill and (first := _read_valid_code(answer[: marks[0].start], budget)):
        sources, marks = [first], marks[1:]
    seen: dict[str, Source] = {}
    for fence in find_fences(answer, marks, Allowance()):
        if not fence.body or _TRANSCRIPT.match(fence.body):
            continue
        if not fence.info and _OPENS_LIKE_PROSE.match(fence.body):
            continue
        twin = seen.get(fence.body)
        source = seen[fence.body] = Source(fence.body, budget, answer, fence.start, twin)
        if source.is_code or (
            source.error is not None and (fence.info or _OPENS_LIKE_PYTHON.match(fence.body))
        ):
            sources.append(source)
    return tuple(sources)


def read_bare_code(text: str, budget: Budget, truncated: bool = False) -> Source | None:
    """The text as one block, if it is valid code that was written to its end."""
    opener = _WRAPPER_OPENER.search(text) if "<" in text else None
    closer = _WRAPPER_CLOSER.search(text, opener.end()) if opener else None
    whole = None if truncated else _read_valid_code(text, budget)
    if whole is None and opener and closer:
        return _read_valid_code(text[opener.end() : closer.start()], budget)
    return whole


def _read_beside_lone_mark(answer: str, mark: Mark, truncated: bool) -> Source | None:
    """One mark makes no fence: it closes the prompt's, or is text in bare code."""
    before = None if mark.info else _read_valid_code(answer[: mark.start], Budget())
    return before or read_bare_code(answer, Budget(), truncated)


def _read_valid_code(text: str, budget: Budget) -> Source | None:
    if _OPENS_LIKE_PROSE.match(text):
        return None
    text = text.rstrip(" \t\r\n")
    if text.endswith(">") and (token := _FINAL_END_TOKEN.search(text, max(0, len(text) - 100))):
        text = text[: token.start()]
    code = dedent(text.replace("\r\n", "\n").removeprefix("\ufeff")).lstrip(" \t")
    source = Source(code, budget)
    return source if source.valid and source.is_code else None
