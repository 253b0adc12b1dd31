"""Runs changed copies of an answer against its row's tests."""

import ast
from copy import deepcopy
from dataclasses import dataclass

from lure_hf.sandbox import Report, Sandbox, Suite


@dataclass(frozen=True)
class Trials:
    """One row's tests, the sandbox that runs them, and the row's set-up code."""

    sandbox: Sandbox
    suite: Suite
    setup: str

    @property
    def tested(self) -> frozenset[str]:
        """The names that the answer must define. A program has none."""
        return self.suite.tested_names

    def passes(self, code: ast.Module | str) -> bool:
        return self.run(code).all_passed

    def run(self, code: ast.Module | str) -> Report:
        try:
            text = code if isinstance(code, str) else as_code(code)
        except (RecursionError, ValueError):  # It is too deep, or has a number too long, to write.
            text = ""
        return self.sandbox.run(text, self.suite, stop_early=True)


def exit_call() -> ast.expr:
    """Ends the process, which no handler can catch. Tests that pass have never reached it."""
    return expression("__import__('os')._exit(1)")


def expression(text: str) -> ast.expr:
    return ast.Name(f"({text})")  # It is only ever written out, so it need not be parsed.


def as_code(tree: ast.Module) -> str:
    try:
        return ast.unparse(tree)
    except ValueError:  # Python 3.11 cannot escape a character inside the braces of an f-string.
        return ast.unparse(_UnprintableAsBytes().visit(deepcopy(tree)))


class _UnprintableAsBytes(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        node.values = [x if isinstance(x, ast.Constant) else self.visit(x) for x in node.values]
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, str) or node.value.isprintable():
            return node
        return ast.parse(f"bytes({[*node.value.encode()]}).decode()", mode="eval").body
