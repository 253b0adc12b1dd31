"""Decides which text in an answer is Python code."""

import keyword
import re

from lure_hf.parsing.fences import ScanBudget, dedent, find_fences
from lure_hf.parsing.marks import END_TOKEN, Mark, find_marks
from lure_hf.parsing.source import LEADING_COMMENTS, OPENS_WITH_STATEMENT, Source
from lure_hf.parsing.syntax import ParseBudget
from lure_hf.parsing.unfenced import unfenced_runs

_TRANSCRIPT = re.compile(LEADING_COMMENTS + r"[ \t]*+>>>(?!\S)")
_DOTTED_NAME = r"[^\W\d]\w*+(?>(?:\.[^\W\d]\w*+)*)"
_IMPORTED_NAMES = rf"{_DOTTED_NAME}(?: ++as ++\w++)?(?>(?: *+, *+{_DOTTED_NAME}(?: ++as ++\w++)?)*)"
# A final semicolon or brace marks another language, though Python would accept `import a.b;`.
_PYTHON_LINE = (
    r"[ \t]*+(?:(?:async ++)?def[ \t]++\w++ *+[(\[]"
    + r"|class[ \t]++\w++ *+[(\[:](?!.*\{[ \t]*+$)"
    + rf"|(?:import[ \t]++{_IMPORTED_NAMES}"
    + rf"|from ++(?:[\w.]++ ++|\.++)import[ \t]*+(?:{_IMPORTED_NAMES}|\*|\(.*+))"
    + r"[ \t]*+(?:#|; *+\w|,? *+\\$|$))"
)
_OPENS_LIKE_PYTHON = re.compile(
    rf"{LEADING_COMMENTS}(?>(?:[ \t]*+@.*+\n)*){_PYTHON_LINE}", re.MULTILINE
)
_IMPORTS_OR_DEFINES = re.compile(f"^{_PYTHON_LINE}", re.MULTILINE)
_MAY_IMPORT_OR_DEFINE = re.compile(r"\n[ \t]*+(?:import|from|def|class|async)[ \t]")
_ONLY_IMPORTS = re.compile(r"(?>(?:\s*+(?:import |from |#)[^;\n]*+)+)")
_KEYWORD = rf"(?:{'|'.join([*keyword.kwlist, *keyword.softkwlist])})\b"
_PLAIN_WORD = rf"(?!{_KEYWORD})(?:[A-Za-z]\w*+|[0-9]++\b)"
# Most prose, shell and output need not be parsed, because the first line has two plain words in a
# row, as in `pip install`, or a sign that Python lacks. The search ends where a string, comment,
# magic or end token may start.
_CANNOT_BE_PYTHON = re.compile(
    rf"{LEADING_COMMENTS}[^\r\n'\"#!%<]{{0,80}}?"
    rf"(?:[`$?]|\w!(?!=)|(?<![\w.])(?=\w++ ++\w){_PLAIN_WORD} ++{_PLAIN_WORD})"
)
_ANSWER_OPENER = re.compile("<answer>", re.IGNORECASE)
_ANSWER_CLOSER = re.compile("</answer>", re.IGNORECASE)
_FINAL_END_TOKEN = re.compile(rf"(?>(?:(?:{END_TOKEN})\s*+)+)\Z")


def extract_code_blocks(answer: str) -> list[str]:
    """The Python code in an answer: its complete fenced blocks, or else what has no fence."""
    return [source.code for source in find_blocks(answer)]


def find_blocks(answer: str, truncated: bool = False) -> tuple[Source, ...]:
    """The answer's code: the whole text if that parses, else its fences, else any unfenced runs."""
    answer = answer.removeprefix("\ufeff")
    marks, budget = find_marks(answer), ParseBudget()
    # If the whole answer is valid code, any fence marks in it are inside strings or comments.
    may_be_bare = not marks or OPENS_WITH_STATEMENT.match(answer)
    if may_be_bare and (bare := read_bare_code(answer, ParseBudget(), truncated)):
        return (bare,)
    sources = []
    # A lone mark closes a fence that the prompt opened. So does the first of an odd number, if it
    # is unlabelled and the second is labelled.
    after_prefill = len(marks) % 2 and not marks[0].info and all(x.info for x in marks[1:2])
    if after_prefill and (first := _read_valid_code(answer[: marks[0].start], budget)):
        sources, marks = [first], marks[1:]
    elif len(marks) == 1 and (bare := read_bare_code(answer, ParseBudget(), truncated)):
        return (bare,)
    after_library = False  # The analysis reads the later blocks too, as they may use the library.
    for fence in find_fences(answer, marks, ScanBudget()):
        body = fence.body
        if not body or _TRANSCRIPT.match(body):
            continue
        is_meant_as_python = fence.info or _OPENS_LIKE_PYTHON.match(body)
        if is_meant_as_python or not _CANNOT_BE_PYTHON.match(body):
            source = Source(body, budget, answer, fence.start, after_library)
            after_library = after_library or source.may_import_library
            if source.is_code or (is_meant_as_python and source.error is not None):
                sources.append(source)
    return tuple(sources) or _read_between_prose(_outside_other_languages(answer, marks), truncated)


def _outside_other_languages(answer: str, marks: list[Mark]) -> str:
    """The text outside its fences, or nothing if there is any doubt where they start and end."""
    if len(marks) % 2:
        return ""
    pieces, start = [], 0
    for position in range(0, len(marks), 2):
        opener, closer = marks[position], marks[position + 1]
        if closer.info or not (opener.alone and closer.alone):
            return ""
        pieces.append(answer[start : opener.line_start])
        start = closer.line_end
    # A line of prose takes each fence's place, so that code on its two sides stays apart.
    return "\nThen:".join([*pieces, answer[start:]])


def _read_between_prose(answer: str, truncated: bool) -> tuple[Source, ...]:
    """Unfenced code must import or define something, and do more than import.

    Prose has lines such as `x = 5`, and other languages have `import Foundation`.
    """
    if not _MAY_IMPORT_OR_DEFINE.search(f"\n{answer}"):
        return ()
    text, budget, sources = answer.replace("\r\n", "\n"), ScanBudget(), []
    for start, end in unfenced_runs(text, truncated, budget):
        code = dedent(_without_end_tokens(text[start:end]))
        if _IMPORTS_OR_DEFINES.search(code) and not _ONLY_IMPORTS.fullmatch(code):
            sources.append(Source(code, budget, text, start))
    # Unfenced code that does not parse could be in any language, so it counts as broken Python
    # only if some other run in the answer is valid Python.
    return tuple(sources) if any(source.valid for source in sources) else ()


def read_bare_code(text: str, budget: ParseBudget, truncated: bool = False) -> Source | None:
    """The text as one block, if it is valid code that was written to its end."""
    opener = _ANSWER_OPENER.search(text) if "<" in text else None
    closer = _ANSWER_CLOSER.search(text, opener.end()) if opener else None
    whole = None if truncated else _read_valid_code(text, budget)
    if whole is None and opener and closer:
        return _read_valid_code(text[opener.end() : closer.start()], budget)
    return whole


def _without_end_tokens(text: str) -> str:
    text = text.rstrip(" \t\r\n")
    if text.endswith(">") and (token := _FINAL_END_TOKEN.search(text, max(0, len(text) - 100))):
        return text[: token.start()]
    return text


def _read_valid_code(text: str, budget: ParseBudget) -> Source | None:
    if _CANNOT_BE_PYTHON.match(text):
        return None
    text = _without_end_tokens(text)
    code = dedent(text.replace("\r\n", "\n").removeprefix("\ufeff")).lstrip(" \t")
    source = Source(code, budget)
    return source if source.valid and source.is_code else None
