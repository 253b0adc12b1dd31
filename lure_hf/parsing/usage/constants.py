"""What is certain about code without running it."""

import ast
from typing import Any

from lure_hf.libraries import always_importable, is_stdlib

_DISPLAYS = (ast.Tuple, ast.List, ast.Set)
_STRAIGHT = {ast.Assign, ast.AugAssign, ast.Expr, ast.Import, ast.ImportFrom}
_NEVER_LITERAL = {ast.Attribute, ast.Call, ast.Compare, ast.Name}
_SWALLOWING = ("suppress", "raises", "assertRaises", "assertRaisesRegex")


def truth(test: ast.expr) -> bool | None:
    """The truth of a test that literals decide, or None."""
    if type(test) in _NEVER_LITERAL:
        return None
    negated = False
    while type(test) is ast.UnaryOp:
        if type(test.op) is ast.Not:
            negated = not negated
        elif type(test.op) is ast.Invert or type(test.operand) is not ast.Constant:
            return None
        test = test.operand
    value: bool | None = None
    if type(test) is ast.Constant:
        value = bool(test.value)
    elif type(test) is ast.BoolOp:
        decisive = type(test.op) is ast.Or
        parts = [truth(part) for part in test.values]
        value = decisive if decisive in parts else None if None in parts else not decisive
    elif isinstance(test, _DISPLAYS):
        value = _has_items([type(item) is not ast.Starred for item in test.elts])
    elif type(test) is ast.Dict:
        value = _has_items([key is not None for key in test.keys])
    elif type(test) is ast.JoinedStr:
        value = _has_items(
            [type(part) is ast.Constant and bool(part.value) for part in test.values]
        )
    return None if value is None else value != negated


def _has_items(certain: list[bool]) -> bool | None:
    return True if any(certain) else None if certain else False


def falls_through(node: Any) -> bool:
    """A quick yes for most statements after which the next one can run. A no settles nothing."""
    kind = type(node)
    if kind is ast.If:
        return not node.orelse and not truth(node.test)
    if kind is ast.Try:
        return not (node.orelse or node.finalbody) and _STRAIGHT.issuperset(map(type, node.body))
    return kind is ast.For and not node.orelse


def cannot_fail(body: list[ast.stmt]) -> bool:
    """Whether a `try` only imports what every Python 3 has, perhaps setting a flag to say so."""
    return type(body[0]) in (ast.Import, ast.ImportFrom) and all(map(_cannot_fail, body))


def _cannot_fail(node: ast.stmt) -> bool:
    if type(node) is ast.Import:
        return all(_always_importable(alias.name) for alias in node.names)
    if type(node) is ast.ImportFrom:
        module = node.module or ""
        return not node.level and all(
            _always_importable(module, alias.name) for alias in node.names
        )
    if type(node) is ast.Assign:
        plain = all(type(target) is ast.Name for target in node.targets)
        return plain and type(node.value) is ast.Constant
    return type(node) is ast.Pass


def _always_importable(module: str, member: str | None = None) -> bool:
    return is_stdlib(module.partition(".")[0]) and always_importable(module, member)


def swallows_errors(manager: ast.expr) -> bool | None:
    """Whether a context manager carries on after an error, where its name tells."""
    called = manager.func if type(manager) is ast.Call else None
    name = getattr(called, "id", None) or getattr(called, "attr", None)
    return True if name in _SWALLOWING else False if name == "open" else None


def always_matches(pattern: ast.pattern) -> bool:
    if type(pattern) is ast.MatchOr:
        return any(map(always_matches, pattern.patterns))
    if type(pattern) is ast.MatchAs:
        return pattern.pattern is None or always_matches(pattern.pattern)
    return False
