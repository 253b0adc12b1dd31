"""Decides which type annotations show that a library does the work."""

import ast
from collections.abc import Callable, Container, Iterable
from functools import cache

from lure_hf.analysis.analysis import Analysis
from lure_hf.analysis.imports import Import
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.references import Reference


def annotations_at_work(
    analysis: Analysis, is_library: Callable[[Import], bool]
) -> list[Reference]:
    """The annotations on a name whose attributes the code takes, and those that a library reads.

    `df: pd.DataFrame` is of the first kind if `df.mean()` follows. A field of a pydantic model is
    of the second.
    """
    imported = {each.node for each in analysis.references}

    @cache
    def owners_within(function: ast.AST | None) -> set[str]:
        return _attribute_owners([function] if function else analysis.trees.values(), imported)

    has_readers = any(annotation.readers for annotation in analysis.annotations)
    from_library = _names_from_libraries(analysis, is_library) if has_readers else set()
    return [
        reference
        for references, name, function, readers in analysis.annotations
        if any(_first_name(reader) in from_library for reader in readers[:10])
        or (name and name in owners_within(function))
        for reference in references
    ]


def _attribute_owners(roots: Iterable[ast.AST], imported: Container[ast.AST]) -> set[str]:
    """The variables (`frame`) and the fields (`.frame`) of which the code takes an attribute.

    Indexing and arithmetic keep a frame a frame, so `(frame["a"] * 2).sum()` counts for `frame`.
    """
    owners, seen = set(), set()
    nodes = [each.value for root in roots for each in find_nodes(root, ast.Attribute)]
    for node in nodes:
        if node in seen:
            continue
        seen.add(node)
        if type(node) is ast.Name:
            owners.add(node.id)
        elif type(node) is ast.Attribute and node.value not in imported:
            owners.add(f".{node.attr}")  # But `os.path.join` takes nothing from a field `path`.
        elif type(node) is ast.Subscript:
            nodes.append(node.value)
        elif type(node) is ast.BinOp:
            nodes += node.left, node.right
    return owners


def _names_from_libraries(analysis: Analysis, is_library: Callable[[Import], bool]) -> set[str]:
    """The names that a library provides or makes: `app` in `app = FastAPI()`, and subclasses."""
    made_from: dict[str, list[str]] = {}
    for tree in analysis.trees.values():
        for node in find_nodes(tree, ast.ClassDef, ast.Assign, ast.AnnAssign):
            if type(node) is ast.ClassDef:
                for base in node.bases:
                    made_from.setdefault(_first_name(base), []).append(node.name)
            elif node.value:
                targets = node.targets if type(node) is ast.Assign else [node.target]
                made_from.setdefault(_first_name(node.value), []).extend(map(_plain_name, targets))
    names: set[str] = set()
    waiting = [_plain_name(each.node) for each in analysis.references if is_library(each.imported)]
    for name in waiting:
        if name and name not in names:
            names.add(name)
            waiting += made_from.get(name, ())
    return names


def _plain_name(node: ast.expr) -> str:
    if type(node) is ast.Attribute and getattr(node.value, "id", None) == "self":
        return f"self.{node.attr}"
    return node.id if type(node) is ast.Name else ""


def _first_name(node: ast.expr) -> str:
    """The name that an expression starts from: `app` in `app.get("/")`."""
    while not _plain_name(node) and isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _plain_name(node)
