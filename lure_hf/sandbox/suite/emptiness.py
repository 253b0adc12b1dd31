"""Rewrites the comparisons that an empty or wholly masked array passes whatever is expected."""

import ast
import re
from typing import Any

from lure_hf.analysis.nodes import last_name
from lure_hf.sandbox.plan import CHECKED_OPERANDS, CHECKED_OPERATOR
from lure_hf.sandbox.suite.layout import asserts

_COMPARING_FUNCTION = re.compile(
    r"(assert_)?allclose|isclose|array_equiv|assert_(array_)?(almost_equal|equal|less)"
)
# For each function that reduces an array to a verdict, the operators that an empty array passes.
_REDUCTIONS: dict[str, tuple[type, ...]] = {
    "all": (ast.Eq, ast.Sub),
    "any": (ast.NotEq, ast.Sub),
    "norm": (ast.Sub,),
    "sum": (ast.NotEq, ast.Sub),
}
_MAY_COMPARE = re.compile(rf"\b({_COMPARING_FUNCTION.pattern}|approx|{'|'.join(_REDUCTIONS)})\(")
_OPERATOR_NAMES = {ast.Eq: "eq", ast.NotEq: "ne", ast.Sub: "sub"}


def guard_comparisons(tree: ast.Module, text: str) -> None:
    """Send the operands of each such comparison through `guest.emptiness`."""
    if _MAY_COMPARE.search(text):
        _Guard().visit(tree)


class _Guard(ast.NodeTransformer):
    def __init__(self) -> None:
        self.operators: tuple[type, ...] = ()
        self.measured: set[str] = set()

    def visit_Module(self, node: ast.AST) -> ast.AST:
        """A test that checks a value's size itself is allowed to compare an empty one."""
        outer = self.measured
        self.measured = set()
        for inner in ast.walk(node):
            match inner:
                case ast.Attribute(value, "shape" | "size" | "empty") | ast.Call(
                    ast.Name("len"), [value]
                ):
                    self.measured.add(ast.dump(value))
        self.generic_visit(node)
        self.measured = outer
        return node

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Module

    def visit_If(self, node: ast.If) -> ast.AST:
        """Leave a condition alone unless it decides whether a test passes."""
        if any(asserts(statement, set()) for statement in node.body):
            return self.generic_visit(node)
        condition, node.test = node.test, ast.Constant(None)
        self.generic_visit(node)
        node.test = condition
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, outer = last_name(node.func), self.operators
        self.operators = _REDUCTIONS.get(name, outer)
        self.generic_visit(node)
        self.operators = outer
        operands = node.args[:2]
        is_pair = len(operands) == 2 and not any(isinstance(x, ast.Starred) for x in operands)
        if is_pair and _COMPARING_FUNCTION.fullmatch(name):
            checked = self._call(CHECKED_OPERANDS, node, *operands)
            node.args[:2] = [ast.copy_location(ast.Starred(checked, ast.Load()), node)]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        operands, operator = (node.left, node.comparators[0]), type(node.ops[0])
        has_approx = any(last_name(getattr(x, "func", x)) == "approx" for x in operands)
        if operator in self.operators or (has_approx and operator is ast.Eq):
            return self._call(CHECKED_OPERATOR, node, *operands, _OPERATOR_NAMES[operator])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) in self.operators:
            return self._call(CHECKED_OPERATOR, node, node.left, node.right, "sub")
        return node

    def _call(
        self, name: str, place: ast.AST, left: ast.expr, right: ast.expr, *more: Any
    ) -> ast.Call:
        may_be_empty = not self.measured.isdisjoint(map(ast.dump, (left, right)))
        constants = map(ast.Constant, (may_be_empty, *more))
        call = ast.Call(ast.Name(name, ast.Load()), [left, right, *constants], [])
        return ast.fix_missing_locations(ast.copy_location(call, place))
