"""Tells whether a base class or a decorator comes from a library, which may then read types."""

import ast

from lure_hf.libraries import is_stdlib
from lure_hf.parsing.usage.scopes import Import


class LibraryObjects:
    """The names that a library provides or makes: `app` in `app = FastAPI()`, and subclasses."""

    def __init__(self, tree: ast.Module, imports: list[Import]) -> None:
        made_from: dict[str | None, list[str]] = {}
        bound = set()
        for node in ast.walk(tree):
            if type(node) is ast.ClassDef:
                for base in node.bases:
                    made_from.setdefault(_origin(base), []).append(node.name)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                made_from.setdefault(_origin(node.value), []).extend(
                    filter(None, map(_label, targets))
                )
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                bound.add(node.name)
        waiting = [
            imported.name
            for imported in imports
            if imported.root and not is_stdlib(imported.root) and imported.name not in bound
        ]
        self._names: set[str | None] = set()
        for name in waiting:
            if name not in self._names:
                self._names.add(name)
                waiting += made_from.get(name, ())
        self._verdicts: dict[int, bool] = {}

    def any_in(self, readers: list[ast.expr]) -> bool:
        if id(readers) not in self._verdicts:  # Each field of a class asks about the same list.
            self._verdicts[id(readers)] = any(_origin(reader) in self._names for reader in readers)
        return self._verdicts[id(readers)]


def _label(node: ast.expr) -> str | None:
    if type(node) is ast.Attribute and getattr(node.value, "id", None) == "self":
        return f"self.{node.attr}"
    return node.id if type(node) is ast.Name else None


def _origin(node: ast.expr) -> str | None:
    """The name that an expression starts from: `app` in `app.get("/")`."""
    while not _label(node) and isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _label(node)
