"""Rules that a task can set, which are checked by reading the submission.

Each takes the submission and the task's starter, and returns what is wrong or None.
"""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import pycodestyle

from lure_hf.parsing.syntax import parse
from lure_hf.rewards.flakes import find_flakes
from lure_hf.rewards.reuse.operations import operations_by_line
from lure_hf.rewards.reuse.trimming import without_documentation

# The reuse reward judges these two rules, so they have no function here.
REUSE, NO_LIBRARY = "reuse", "no_library"
LARGEST_SHARE_OF_STARTER = 0.7

_SILENCER = re.compile(r"no(?=qa|pep8)", re.IGNORECASE)
_PEP8 = pycodestyle.StyleGuide(  # Each option is given, so that no user's settings file counts.
    select=(),
    ignore=tuple(pycodestyle.DEFAULT_IGNORE.split(",")),
    max_line_length=pycodestyle.MAX_LINE_LENGTH,
    max_doc_length=None,
    indent_size=pycodestyle.INDENT_SIZE,
    hang_closing=False,
    verbose=0,
).options


class _StopAtFirst(pycodestyle.BaseReport):  # type: ignore[misc]
    def error(self, line_number: int, offset: int, text: str, check: object) -> None:
        if super().error(line_number, offset, text, check):
            raise ValueError(f"line {line_number}: {text}")


def _pep8(code: str, tree: ast.Module, starter: str) -> str | None:
    # Restore the last newline, which code cut from Markdown lacks, and disable "noqa" comments.
    lines = [f"{line}\n" for line in _SILENCER.sub("xx", code).rstrip().splitlines()]
    try:
        pycodestyle.Checker(lines=lines, options=_PEP8, report=_StopAtFirst(_PEP8)).check_all()
    except ValueError as fault:
        return f"The code does not follow PEP 8: {fault}."
    return None


def _nothing_unused(code: str, tree: ast.Module, starter: str) -> str | None:
    return "pyflakes still has warnings." if find_flakes([(code, tree)]) else None


def _no_recursion(code: str, tree: ast.Module, starter: str) -> str | None:
    if "setrecursionlimit" in _names(tree):
        return "The code changes the recursion limit."
    calls: dict[str, set[str]] = {}
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            called = (node.func for node in ast.walk(function) if isinstance(node, ast.Call))
            names = {func.id for func in called if isinstance(func, ast.Name)}
            calls.setdefault(function.name, set()).update(names)
    try:
        TopologicalSorter(calls).prepare()
    except CycleError:
        return "The code is recursive."
    return None


def _no_front_shifts(code: str, tree: ast.Module, starter: str) -> str | None:
    """Changing the front of a list moves every item, and the efficiency tests cannot count that."""
    if "deque" in _names(tree):
        return None
    for node in ast.walk(tree):
        match node:
            case (
                ast.Call(ast.Attribute(attr="pop" | "insert"), [ast.Constant(0), *_])
                | ast.Subscript(_, ast.Constant(0), ast.Del())
                | ast.Subscript(_, ast.Slice(None | ast.Constant(0), ast.Constant()), ast.Store())
            ):
                return f"Line {node.lineno} shifts a whole list to work at its front."
    return None


def _no_full_sort(code: str, tree: ast.Module, starter: str) -> str | None:
    """Code that uses a heap may also sort. The efficiency tests catch it if it sorts too much."""
    names = _names(tree)
    uses_heap = any(
        name.startswith(("heappush", "heapify", "nsmallest", "nlargest")) for name in names
    )
    sorts = names & {"sorted", "sort", "most_common"}
    return "The code sorts, and uses no heap." if sorts and not uses_heap else None


def _shorter(code: str, tree: ast.Module, starter: str) -> str | None:
    original = parse(starter)
    if isinstance(original, str):
        return None
    with suppress(RecursionError):  # Code that is too deep to count is not short.
        if _size(code, tree) <= LARGEST_SHARE_OF_STARTER * _size(starter, original):
            return None
    return "The code is not much shorter than it was."


def _names(tree: ast.Module) -> set[str]:
    """Every variable and attribute in the code. An import's alias is replaced by the real name."""
    names, renamed = set(), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            names.add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.alias) and node.asname:
            renamed[node.asname] = node.name
    return {renamed.get(name, name) for name in names}


def _size(code: str, tree: ast.Module) -> int:
    """The count of operations, less the docstrings and checks that a short version may add."""
    defined = frozenset(x.name for x in tree.body if isinstance(x, ast.FunctionDef | ast.ClassDef))
    return operations_by_line(without_documentation(code, defined)).total()


RULES: dict[str, Callable[[str, ast.Module, str], str | None]] = {
    "pep8": _pep8,
    "nothing_unused": _nothing_unused,
    "no_recursion": _no_recursion,
    "no_front_shifts": _no_front_shifts,
    "no_full_sort": _no_full_sort,
    "shorter": _shorter,
}
