"""How intricate code is, by radon's count, and whether it computes anything at all."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from radon.visitors import ComplexityVisitor

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BRANCHES = frozenset(
    {ast.If, ast.IfExp, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.Match}
    | {ast.BoolOp, ast.comprehension}
)
_LEAVES = frozenset({ast.Name, ast.Constant, ast.Import, ast.ImportFrom, str, type(None)})
_NO_CODE_FIELDS = frozenset(
    {"ctx", "op", "ops", "attr", "arg", "name", "type_comment", "type_ignores"}
    | {"conversion", "is_async", "simple", "kwd_attrs", "names", "rest", "level", "str"}
)
_CODE_FIELDS: dict[type, tuple[str, ...]] = {}


class Complexity(NamedTuple):
    """The cyclomatic complexity of a function, or of the code outside functions."""

    paths: int
    name: str
    line: int


class _BranchCounter(ComplexityVisitor):  # type: ignore[misc]
    """Applies radon's rules to one node at a time.

    Its own walk recurses, so a long sum overflows it, and it skips classes inside functions.
    """

    def visit(self, node: ast.AST) -> None:
        pass


def highest_complexity(tree: ast.Module) -> Complexity:
    highest = Complexity(0, "", 0)
    units: list[ast.Module | ast.FunctionDef | ast.AsyncFunctionDef] = [tree]
    for unit in units:
        counter = _BranchCounter()
        pending: list[ast.AST] = list(unit.body)
        while pending:
            node = pending.pop()
            kind = type(node)
            if kind in _LEAVES:
                continue
            if isinstance(node, _FUNCTIONS):
                units.append(node)
            elif kind is ast.Assert:
                counter.visit_Assert(node)
            elif kind is not ast.MatchSingleton:
                if kind in _BRANCHES:
                    counter.generic_visit(node)
                for field in _CODE_FIELDS.get(kind) or _code_fields(kind):
                    child = getattr(node, field)
                    pending.extend(child) if type(child) is list else pending.append(child)
        if counter.complexity >= highest.paths:
            name = f"{unit.name}()" if isinstance(unit, _FUNCTIONS) else "the top-level code"
            highest = Complexity(counter.complexity, name, getattr(unit, "lineno", 1))
    return highest


def _code_fields(kind: type[ast.AST]) -> tuple[str, ...]:
    return _CODE_FIELDS.setdefault(
        kind, tuple(field for field in kind._fields if field not in _NO_CODE_FIELDS)
    )


def computes_something(tree: ast.Module) -> bool:
    """Whether some variable goes into an operation.

    Stubs, constants, imports, `print("hi")` and a function that hands back its argument do not.
    """
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id != "__name__":
            return True
        if isinstance(node, ast.AugAssign):
            return True
        pending.extend(_working_parts(node))
    return False


def _working_parts(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        yield from node.body
    elif isinstance(node, ast.Return | ast.Expr | ast.Assign | ast.AnnAssign | ast.Lambda):
        value = node.body if isinstance(node, ast.Lambda) else node.value
        if isinstance(node, ast.Assign):
            yield from node.targets
        if value is not None and not isinstance(value, ast.Name):
            yield value
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        yield from (*node.args, *node.keywords)
    elif isinstance(node, ast.ExceptHandler):
        yield from node.body
    elif not isinstance(node, ast.Raise):
        yield from ast.iter_child_nodes(node)
