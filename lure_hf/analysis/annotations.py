"""Decides which type annotations show that a library does the work."""

import ast
from collections.abc import Callable, Iterable, Sequence

from lure_hf.analysis.imports import Import
from lure_hf.analysis.references import Reference, ReferenceResolver
from lure_hf.analysis.scopes import Scope


def annotations_at_work(
    resolver: ReferenceResolver, trees: Iterable[ast.Module], is_library: Callable[[Import], bool]
) -> list[Reference]:
    """The annotations on a name whose attributes the code takes, and those that a library reads.

    `df: pd.DataFrame` is of the first kind if `df.mean()` follows. A field of a pydantic model is
    of the second. The walk behind `resolver` must have followed every name.
    """
    owners = _attribute_owners(resolver)
    has_readers = any(annotation.readers for _, annotation in resolver.annotations)
    from_library = _names_from_libraries(resolver, trees, is_library) if has_readers else set()
    verdicts: dict[int, bool] = {}  # Each field of a class asks about the same readers.

    def is_read(readers: Sequence[ast.expr]) -> bool:
        if id(readers) not in verdicts:
            verdicts[id(readers)] = any(_first_name(reader) in from_library for reader in readers)
        return verdicts[id(readers)]

    return [
        reference
        for reference, annotation in resolver.annotations
        if (annotation.name, annotation.scope) in owners or is_read(annotation.readers)
    ]


def _attribute_owners(resolver: ReferenceResolver) -> set[tuple[str | None, Scope | None]]:
    """The variables, and with no scope the fields, of which live code takes an attribute.

    Indexing and arithmetic keep a frame a frame, so `(frame["a"] * 2).sum()` counts for `frame`.
    """
    imported = {reference.node for reference in resolver.references}
    nodes: list[ast.expr] = []
    for chain, _ in resolver.record.attributes:
        base: ast.expr = chain
        while type(base) is ast.Attribute:
            base = base.value
        if base not in imported:  # `os.path.join` takes nothing from a field called `path`.
            nodes.append(chain.value)
    owners: set[tuple[str | None, Scope | None]] = set()
    seen = set()
    for node in nodes:
        if node not in seen:
            seen.add(node)
            if type(node) is ast.Attribute:
                owners.add((node.attr, None))
            if type(node) is ast.Attribute or type(node) is ast.Subscript:
                nodes.append(node.value)
            elif type(node) is ast.BinOp:
                nodes += node.left, node.right
    for mention in resolver.record.mentions:
        if mention.node in seen and mention.role != "dead":
            owners.add((mention.name, resolver.reach.resolve(mention.name, mention)[1]))
    return owners


def _names_from_libraries(
    resolver: ReferenceResolver, trees: Iterable[ast.Module], is_library: Callable[[Import], bool]
) -> set[str | None]:
    """The names that a library provides or makes: `app` in `app = FastAPI()`, and subclasses."""
    made_from: dict[str | None, list[str]] = {}
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.ClassDef):
            for base in node.bases:
                made_from.setdefault(_first_name(base), []).append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            made_from.setdefault(_first_name(node.value), []).extend(
                filter(None, map(_plain_name, targets))
            )
    names: set[str | None] = set()
    waiting = [_plain_name(each.node) for each in resolver.references if is_library(each.imported)]
    for name in waiting:
        if name and name not in names:
            names.add(name)
            waiting += made_from.get(name, ())
    return names


def _plain_name(node: ast.expr) -> str | None:
    if type(node) is ast.Attribute and getattr(node.value, "id", None) == "self":
        return f"self.{node.attr}"
    return node.id if type(node) is ast.Name else None


def _first_name(node: ast.expr) -> str | None:
    """The name that an expression starts from: `app` in `app.get("/")`."""
    while not _plain_name(node) and isinstance(node, ast.Call | ast.Attribute | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _plain_name(node)
