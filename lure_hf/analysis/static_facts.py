"""What is certain about code without running it, such as that `if 0` skips its body."""

import ast
import builtins
import operator
from collections.abc import Callable
from typing import Any

from lure_hf.analysis.nodes import last_name
from lure_hf.libraries import always_importable, is_stdlib

# This set is the same on every platform, and in a notebook, which adds built-ins of its own.
BUILTINS = (
    {
        name
        for name, value in vars(builtins).items()
        if getattr(value, "__module__", "builtins") in ("builtins", "io", "_io") and name != "_"
    }
    | {"copyright", "credits", "exit", "help", "license", "quit"}
    | {"PythonFinalizationError", "WindowsError", "reveal_type"}
)
_DISPLAYS = (ast.Tuple, ast.List, ast.Set)
_NEVER_JUMP = {ast.Assign, ast.AugAssign, ast.Expr, ast.Import, ast.ImportFrom}
_NEVER_LITERAL = {ast.Attribute, ast.Call, ast.Name, ast.Subscript}
_SWALLOWING = ("suppress", "raises", "assertRaises", "assertRaisesRegex")
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: lambda left, right: type(left) is type(right) and left == right,
    ast.IsNot: lambda left, right: type(left) is not type(right) or left != right,
    ast.In: lambda left, right: left in right,
    ast.NotIn: lambda left, right: left not in right,
}
# Powers and shifts are left out, since a short one can take for ever.
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_DEEPEST_LITERAL = 20


def truth(test: ast.expr) -> bool | None:
    """The truth of a test that literals decide, or None."""
    if type(getattr(test, "left", test)) in _NEVER_LITERAL:
        return None
    negated = False
    while type(test) is ast.UnaryOp and type(test.op) is ast.Not:
        negated, test = not negated, test.operand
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
    elif type(getattr(test, "left", test)) not in _NEVER_LITERAL:
        try:
            value = bool(_value(test, _DEEPEST_LITERAL))
        except (ValueError, TypeError, ArithmeticError):
            return None
    return None if value is None else value != negated


def _value(node: ast.expr, depth: int) -> Any:
    """The value of literals, compared or in arithmetic. Raises ValueError for anything else."""
    if depth and type(node) is ast.Compare:
        values = [_value(each, depth - 1) for each in (node.left, *node.comparators)]
        steps = zip(node.ops, values, values[1:], strict=False)
        return all(_COMPARISONS[type(op)](left, right) for op, left, right in steps)
    if depth and type(node) is ast.BinOp and type(node.op) in _ARITHMETIC:
        left, right = _value(node.left, depth - 1), _value(node.right, depth - 1)
        if type(node.op) is ast.Add or {type(left), type(right)} <= {bool, int, float}:
            return _ARITHMETIC[type(node.op)](left, right)
    if depth and type(node) is ast.UnaryOp and type(node.op) is ast.Not:
        return not _value(node.operand, depth - 1)
    if type(node) is ast.BinOp:  # `literal_eval` would recurse down a long sum.
        raise ValueError
    return ast.literal_eval(node)


def _has_items(certain: list[bool]) -> bool | None:
    """The truth of a display, given which entries surely add an item, as `*rest` may not."""
    return True if any(certain) else None if certain else False


def falls_through(node: Any) -> bool:
    """True if the next statement can surely run after this one. False means only "perhaps not"."""
    kind = type(node)
    if kind is ast.If:
        return not node.orelse and not truth(node.test)
    if kind is ast.Try:
        return not (node.orelse or node.finalbody) and _NEVER_JUMP.issuperset(map(type, node.body))
    return kind is ast.For and not node.orelse


def only_safe_imports(body: list[ast.stmt]) -> bool:
    """Whether a `try` only imports what every Python 3 has, perhaps setting a flag to say so."""
    return type(body[0]) in (ast.Import, ast.ImportFrom) and all(map(cannot_fail, body))


def cannot_fail(node: ast.stmt) -> bool:
    """Whether a statement surely raises nothing."""
    if type(node) is ast.Import:
        return all(_always_importable(alias.name) for alias in node.names)
    if type(node) is ast.ImportFrom:
        module = node.module or ""
        return not node.level and all(
            _always_importable(module, alias.name) for alias in node.names
        )
    if type(node) is ast.Assign:
        plain = all(type(target) is ast.Name for target in node.targets)
        return plain and _is_literal(node.value)
    if type(node) is ast.Expr:
        return _is_literal(node.value)
    return type(node) is ast.Pass


def _is_literal(node: ast.expr) -> bool:
    if type(node) is ast.List or type(node) is ast.Tuple:
        return all(type(item) is ast.Constant for item in node.elts)
    return type(node) is ast.Constant or (type(node) is ast.Dict and not node.keys)


def _always_importable(module: str, member: str | None = None) -> bool:
    return is_stdlib(module.partition(".")[0]) and always_importable(module, member)


def swallows_errors(manager: ast.expr) -> bool | None:
    """Whether a context manager carries on after an error, where its name tells."""
    name = last_name(manager.func) if type(manager) is ast.Call else ""
    return True if name in _SWALLOWING else False if name == "open" else None


def always_matches(pattern: ast.pattern) -> bool:
    if type(pattern) is ast.MatchOr:
        return any(map(always_matches, pattern.patterns))
    if type(pattern) is ast.MatchAs:
        return pattern.pattern is None or always_matches(pattern.pattern)
    return False
