"""Makes, walks and changes syntax trees, whose nodes are known by their place in the text."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

from lure_hf.parsing.syntax import parse

# A node's kind and its span in the answer's text, which is the same in every copy of the tree.
Place = tuple[Any, ...]


def fresh_tree(code: str) -> ast.Module:
    """A tree that the caller may change."""
    tree = parse(code)
    if isinstance(tree, str):
        raise ValueError(tree)
    return tree


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but several times as fast, and with no `Load` or `Store`."""
    found: list[ast.AST] = []
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is list:
            found += [x for x in value if isinstance(x, ast.AST)]
        elif isinstance(value, ast.AST) and field != "ctx":
            found.append(value)
    return found


def walk(tree: ast.AST) -> list[ast.AST]:
    nodes = [tree]
    for node in nodes:
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            nodes += children(node)
    return nodes


def place_of(node: Any) -> Place:
    if not hasattr(node, "lineno"):
        return (type(node),)
    return type(node), node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def replace_nodes(tree: ast.Module, changes: Mapping[Place, Callable[[Any], Any]]) -> ast.Module:
    """Change the tree in place. A change that returns None removes its node."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            change = changes.get(place_of(node))
            self.generic_visit(node)
            return change(node) if change else node

    return Replacer().visit(tree) if changes else tree
