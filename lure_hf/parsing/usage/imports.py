"""Finds import statements, and spells out what they import."""

import ast
from bisect import bisect_left
from typing import Any

from lure_hf.parsing.usage.scopes import Import

ImportStatement = ast.Import | ast.ImportFrom

_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")


def imported_names(node: ImportStatement, aliases: list[ast.alias] | None = None) -> list[Import]:
    """What a statement, or the given part of it, imports. A relative import names no library."""
    found = []
    for alias in aliases or node.names:
        if isinstance(node, ast.Import):
            root = alias.name.partition(".")[0]
            name, stands_for = (alias.asname, alias.name) if alias.asname else (root, root)
            found.append(Import(root, alias.name, name, stands_for, node.lineno, True))
        elif not node.level and node.module:
            root = node.module.partition(".")[0]
            path = node.module if alias.name == "*" else f"{node.module}.{alias.name}"
            found.append(Import(root, path, alias.asname or alias.name, path, node.lineno, False))
    return found


def import_statements(tree: ast.Module, lines: list[int]) -> list[ImportStatement]:
    """The import statements on `lines`, which are sorted and end past the last, dead or alive."""
    found = []
    bodies: list[list[Any]] = [tree.body]
    for body in bodies:
        for node in body:
            kind = type(node)
            if kind is ast.match_case:
                bodies.append(node.body)
                continue
            position = bisect_left(lines, node.lineno)
            if position + 1 == len(lines):
                break
            if lines[position] > node.end_lineno:
                continue
            if kind is ast.Import or kind is ast.ImportFrom:
                found.append(node)
            else:
                bodies += [getattr(node, name) for name in _BODIES if name in node._fields]
    return found
