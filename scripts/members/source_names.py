"""Reads from source and stub files the names that importing does not show.

They are the members of other platforms, other Pythons and optional dependencies.
"""

import ast
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from lure_hf.libraries.member_tables import OPEN

from .graph import Graph, add_names
from .probe import ANYTHING, public


def _statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The statements of one scope, in every branch."""
    for node in body:
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            for field in ("body", "orelse", "handlers", "finalbody"):
                yield from _statements(getattr(node, field, ()))


def _bound_names(statements: Iterable[ast.AST], stub: bool = False) -> Iterator[str]:
    for node in statements:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield node.name
            case ast.Import() | ast.ImportFrom():
                # A stub passes on only what it imports with `as`.
                aliases = [alias for alias in node.names if alias.asname or not stub]
                yield from ((alias.asname or alias.name).partition(".")[0] for alias in aliases)
            case ast.Assign() | ast.AnnAssign():
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                for part in (part for target in targets for part in ast.walk(target)):
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                        yield part.id


class _Module:
    """What the source and the stub of one module bind."""

    def __init__(self, folder: Path, name: str) -> None:
        self.names: set[str] = set()
        self.classes: dict[str, set[str]] = {}
        self.star_sources: set[str] = set()
        # Names of functions and classes that can hide a submodule of the same name.
        self.shadowing: set[str] = set()
        self.extends_path = False
        base = folder.joinpath(*name.split("."))
        self.submodules = public(path.name.partition(".")[0] for path in base.glob("*.py*"))
        self.submodules |= public(path.parent.name for path in base.glob("*/__init__.py*"))
        for stem, package in ((base, name.rpartition(".")[0]), (base / "__init__", name)):
            for file in (Path(f"{stem}.py"), Path(f"{stem}.pyi")):
                if file.is_file():
                    self._read(file, package)

    def _read(self, file: Path, package: str) -> None:
        source = file.read_bytes()
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = list(_statements(ast.parse(source).body))
        except SyntaxError:
            return
        self.extends_path |= b"extend_path(" in source or b"declare_namespace(" in source
        self.names |= public(_bound_names(statements, stub=file.suffix == ".pyi"))
        for node in statements:
            if isinstance(node, ast.ClassDef):
                members = public(_bound_names(_statements(node.body)))
                self.classes.setdefault(node.name, set()).update(members)
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                self.shadowing.add(node.name)
            if isinstance(node, ast.FunctionDef):
                inner = _statements(node.body)
                self.names |= public(n for s in inner if isinstance(s, ast.Global) for n in s.names)
            if isinstance(node, ast.ImportFrom):
                anchor = [package.rsplit(".", node.level - 1)[0]] if node.level else []
                origin = ".".join([*anchor, *filter(None, [node.module])])
                imported = {alias.name for alias in node.names}
                if "*" in imported:
                    self.star_sources.add(origin)
                if origin != package:
                    self.shadowing |= imported & {origin.rpartition(".")[2]}


def add_source_names(graph: Graph, folder: Path) -> None:
    """Adds to each module and class of the graph the names that its files in `folder` bind."""
    read = lru_cache(maxsize=None)(lambda name: _Module(folder, name))

    def names_of(module: str, seen: set[str]) -> set[str]:
        seen.add(module)
        sources = read(module).star_sources
        return read(module).names.union(*(names_of(s, seen) for s in sources if s not in seen))

    for name, node in graph.items():
        module, _, class_name = name.partition(":")
        if class_name:
            add_names(node, read(module).classes.get(class_name, ()))
        elif module:
            add_names(node, names_of(module, set()) | read(module).submodules)
            for member in read(module).shadowing & read(module).submodules:
                if node["members"][member] == [f"{module}.{member}"]:
                    node["members"][member].append(ANYTHING)
            if read(module).extends_path:
                node["flags"] += OPEN
