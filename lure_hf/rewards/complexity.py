"""How intricate code is, by radon's count, and whether it computes anything at all."""

import ast
from typing import NamedTuple

from radon.visitors import ComplexityVisitor

from lure_hf.analysis.nodes import FUNCTIONS


class Complexity(NamedTuple):
    """The cyclomatic complexity of a function, or of the code outside functions."""

    paths: int
    name: str
    line: int


class _BranchCounter(ComplexityVisitor):  # type: ignore[misc]
    """Counts by radon's rules, but lists a node's children for the caller to visit.

    radon's own walk recurses, so a long sum overflows it, and it skips classes inside functions.
    """

    def __init__(self, body: list[ast.stmt]) -> None:
        super().__init__()
        self.unvisited: list[ast.AST] = list(body)

    def visit(self, node: ast.AST) -> None:
        self.unvisited.append(node)


def highest_complexity(tree: ast.Module) -> Complexity:
    highest = Complexity(0, "", 0)
    units: list[ast.Module | ast.FunctionDef | ast.AsyncFunctionDef] = [tree]
    for unit in units:
        counter = _BranchCounter(unit.body)
        while counter.unvisited:
            node = counter.unvisited.pop()
            if isinstance(node, FUNCTIONS):
                units.append(node)
            elif isinstance(node, ast.Assert):
                counter.visit_Assert(node)
            else:
                counter.generic_visit(node)
        if counter.complexity >= highest.paths:
            name = f"{unit.name}()" if isinstance(unit, FUNCTIONS) else "the top-level code"
            highest = Complexity(counter.complexity, name, getattr(unit, "lineno", 1))
    return highest


def computes_something(tree: ast.Module) -> bool:
    """Whether some variable goes into an operation.

    Stubs, constants, imports, `print("hi")` and a function that hands back its argument do not.
    """
    # These are the nodes in which a variable is an operand, and is not only named or passed on.
    pending: list[ast.AST | None] = [tree]
    for node in pending:
        match node:
            case ast.Name(ctx=ast.Load()) if node.id != "__name__":
                return True
            case ast.AugAssign():
                return True
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
                pending += node.body
            case ast.Return() | ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.Lambda():
                value = node.body if isinstance(node, ast.Lambda) else node.value
                pending += getattr(node, "targets", [])
                pending += [] if isinstance(value, ast.Name) else [value]
            case ast.Call(ast.Name(), arguments, keywords):
                pending += (*arguments, *keywords)
            case ast.AST() if not isinstance(node, ast.Raise):
                pending += ast.iter_child_nodes(node)
    return False
