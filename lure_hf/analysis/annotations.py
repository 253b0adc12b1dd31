"""Decides which type annotations show that a library does the work."""

import ast
from collections.abc import Container, Iterable
from functools import cache

from lure_hf.analysis.analysis import Analysis
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.references import Reference


def annotations_at_work(references: Iterable[Reference], analysis: Analysis) -> list[Reference]:
    """Those that annotate a variable or a field whose attributes the code uses.

    `df: pd.DataFrame` puts pandas to work if `df.mean()` follows.
    """
    imported = {each.node for each in analysis.references}

    @cache
    def owners_within(function: ast.AST | None) -> set[str]:
        return _attribute_owners([function] if function else analysis.trees.values(), imported)

    return [
        x for x in references if x.annotates and x.annotates[0] in owners_within(x.annotates[1])
    ]


def _attribute_owners(roots: Iterable[ast.AST], imported: Container[ast.AST]) -> set[str]:
    """The variables (`frame`) and the fields (`.frame`) whose attributes the code uses.

    Indexing and arithmetic usually give another object of the same library, so
    `(frame["a"] * 2).sum()` counts for `frame`.
    """
    owners = set()
    nodes = [each.value for root in roots for each in find_nodes(root, ast.Attribute)]
    for node in nodes:
        if type(node) is ast.Name:
            owners.add(node.id)
        elif type(node) is ast.Attribute and node.value not in imported:
            owners.add(f".{node.attr}")  # In `os.path.join`, `path` is not a field.
        elif type(node) is ast.Subscript:
            nodes.append(node.value)
        elif type(node) is ast.BinOp:
            nodes += node.left, node.right
    return owners
