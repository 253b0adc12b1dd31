"""Small helpers for reading a syntax tree."""

import ast
import builtins
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
# This set is the same on every platform. It leaves out the built-ins that a notebook adds.
BUILTINS = frozenset(
    {
        name
        for name, value in vars(builtins).items()
        if getattr(value, "__module__", "builtins") in ("builtins", "io", "_io") and name != "_"
    }
    | {"copyright", "credits", "exit", "help", "license", "quit"}
    | {"PythonFinalizationError", "WindowsError", "reveal_type"}
)
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_LEAVES = {ast.Name, ast.Constant, ast.Load, ast.Store, str}


def find_nodes(root: ast.AST, *kinds: type[ast.AST]) -> list[Any]:
    """The nodes of these kinds, at any depth. `ast.walk` takes several times as long."""
    found = []
    waiting: list[Any] = [root]
    for item in waiting:
        kind = type(item)
        if kind in kinds:
            found.append(item)
        if kind is list:
            waiting += item
        elif kind not in _LEAVES:
            for field in getattr(item, "_fields", ()):
                if child := getattr(item, field, None):
                    waiting.append(child)
    return found


def find_statements(tree: ast.Module, *kinds: type[ast.stmt]) -> list[Any]:
    """The statements of these kinds, the outer ones first. It is quick, as it skips expressions."""
    statements: list[Any] = list(tree.body)
    for node in statements:
        for field in _BODIES:
            statements += getattr(node, field, ())
    return [node for node in statements if type(node) in kinds]


def last_name(node: ast.AST | None) -> str:
    """`suppress`, from either `suppress` or `contextlib.suppress`. Other nodes give ""."""
    return node.id if type(node) is ast.Name else node.attr if type(node) is ast.Attribute else ""


def literal_name(node: ast.expr) -> str | None:
    """The text of a string literal that could name an attribute."""
    text = node.value if type(node) is ast.Constant else None
    return text if isinstance(text, str) and text.isidentifier() else None


def defaults(arguments: ast.arguments) -> list[ast.expr]:
    return [*arguments.defaults, *filter(None, arguments.kw_defaults)]


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = filter(None, (arguments.vararg, arguments.kwarg))
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]
