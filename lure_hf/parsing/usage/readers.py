"""Tells whether a base class or a decorator comes from a library, which may then read types."""

import ast
import builtins
from collections.abc import Callable

from lure_hf.parsing.usage.scopes import Import

IsLibrary = Callable[[Import], bool]


class LibraryObjects:
    """The names that a library provides or makes: `app` in `app = FastAPI()`, and subclasses."""

    def __init__(self, tree: ast.Module, imports: list[Import], is_library: IsLibrary) -> None:
        made_from: dict[str | None, list[str]] = {}
        defined, read = set(), set()
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                defined.add(node.name)
                for base in getattr(node, "bases", ()):
                    made_from.setdefault(_origin(base), []).append(node.name)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                labels = filter(None, map(_label, targets))
                made_from.setdefault(_origin(node.value), []).extend(labels)
            elif isinstance(node, ast.Name):
                read.add(node.id)
        provided = {imported.name for imported in imports if is_library(imported)}
        if "*" in provided:
            assigned = {name for names in made_from.values() for name in names}
            provided |= read - assigned - {each.name for each in imports} - vars(builtins).keys()
        self._names: set[str | None] = set()
        waiting = list(provided - defined)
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
