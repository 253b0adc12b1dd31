"""Finds import statements, and spells out what they import."""

import ast
from bisect import bisect_left
from typing import Any

from lure_hf.parsing.usage import focus
from lure_hf.parsing.usage.scopes import Import

ImportStatement = ast.Import | ast.ImportFrom

_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")


def imported_names(node: ImportStatement) -> list[Import]:
    """What a statement imports. A relative import names no library, and has the root `""`."""
    found = []
    line = node.lineno
    if isinstance(node, ast.Import):
        for alias in node.names:
            path = alias.name
            root = path.partition(".")[0]
            name, stands_for = (alias.asname, path) if alias.asname else (root, root)
            found.append(Import(root, path, name, stands_for, line, True))
    else:
        module = "" if node.level else node.module or ""
        root = module.partition(".")[0]
        for alias in node.names:
            path = module if alias.name == "*" else f"{module}.{alias.name}"
            found.append(Import(root, path, alias.asname or alias.name, path, line, False))
    return found


def import_statements(tree: ast.Module, text: str) -> list[ImportStatement]:
    """Every import statement, dead or alive."""
    found: list[ImportStatement] = []
    for statement in tree.body:
        if type(statement) is ast.Import or type(statement) is ast.ImportFrom:
            found.append(statement)
    if len(found) == text.count("import"):
        return found
    found, lines = [], focus.import_lines(text)
    bodies: list[list[Any]] = [tree.body]
    for body in bodies:
        for node in body:
            kind = type(node)
            if kind is ast.Import or kind is ast.ImportFrom:
                found.append(node)
            elif kind is ast.match_case:
                bodies.append(node.body)
            elif (line := lines[bisect_left(lines, node.lineno)]) <= node.end_lineno:
                bodies += [getattr(node, name) for name in _BODIES if name in node._fields]
            elif line == focus.END:
                break
    return found
