"""Searches a whole tree, for the few questions that the followed names cannot answer."""

import ast
from typing import Any

_LEAVES = {ast.Name, ast.Constant, ast.Load}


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
