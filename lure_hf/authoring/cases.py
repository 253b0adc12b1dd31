"""Reads tests as calls with expected values, and fills in the values that are lacking."""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from lure_hf.parsing.syntax import parse

_IMPORT = "from lure_hf.sandbox.matching import matches"


class Case(NamedTuple):
    """A statement of the tests. If it checks one call, `expected` is the value's node."""

    statement: ast.stmt
    call: ast.expr | None = None
    expected: ast.expr | None = None

    @property
    def is_unfilled(self) -> bool:
        return isinstance(self.expected, ast.Constant) and self.expected.value is ...


def read_cases(tests: object) -> list[Case]:
    """Every statement, or none if the tests are functions, classes or a program's inputs."""
    tree = parse(tests) if isinstance(tests, str) else ""
    if isinstance(tree, str):
        return []
    cases = list(map(_case, tree.body))
    return cases if any(case.call for case in cases) else []


def _case(statement: ast.stmt) -> Case:
    match statement:
        case ast.Assert(ast.Call(ast.Name("matches"), [call, expected, *_])):
            return Case(statement, call, expected)
        case ast.Assert(ast.Compare(ast.Call() as call, [ast.Eq() | ast.Is()], [expected])):
            return Case(statement, call, expected)
    return Case(statement)


def with_blanks(tests: str, solution: str, tolerance: object = None) -> str:
    """The tests with each bare call of the solution's as `assert matches(call, ...)`."""
    tree, defined = parse(tests), set(_defined_names(solution))
    if isinstance(tree, str):
        return tests
    rest = "..." if tolerance is None else f"..., {tolerance}"
    edits = {
        statement: f"assert matches({ast.get_source_segment(tests, statement)}, {rest})"
        for statement in tree.body
        if isinstance(statement, ast.Expr)
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in defined
    }
    header = f"{_IMPORT}\n" if edits and _IMPORT not in tests else ""
    return header + replaced(tests, edits)


def replaced(text: str, edits: dict[Any, str]) -> str:
    """The code with each of these nodes, which are in order, written as its new text."""
    lines = text.encode().splitlines(keepends=True)  # A node's columns count bytes.
    for node, new in reversed(edits.items()):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + new.encode() + after]
    return b"".join(lines).decode()


def _defined_names(solution: str) -> Iterator[str]:
    tree = parse(solution)
    for statement in () if isinstance(tree, str) else tree.body:
        match statement:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                yield name
            case ast.ImportFrom(names=aliases):
                yield from (alias.asname for alias in aliases if alias.asname)
