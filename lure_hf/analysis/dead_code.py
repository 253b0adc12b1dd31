"""Recognises the plainest kinds of code that cannot run."""

import ast
import operator
from collections.abc import Callable
from typing import Any

from lure_hf.libraries import always_importable

JUMPS = {ast.Return, ast.Raise, ast.Break, ast.Continue}

_NEVER_LITERAL = {ast.Name, ast.Call, ast.Attribute}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt},
    **{ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
}


def truth(test: Any) -> bool | None:
    """The outcome of a test that literals decide, such as `0`, `1 == 2` or `x and False`."""
    if type(test) in _NEVER_LITERAL:
        return None
    negated = False
    while type(test) is ast.UnaryOp and type(test.op) is ast.Not:
        negated, test = not negated, test.operand
    kind, outcome = type(test), None
    if kind is ast.Constant:
        outcome = bool(test.value)
    elif (kind is ast.List or kind is ast.Tuple) and not test.elts:
        outcome = False
    elif kind is ast.BoolOp:
        decisive = type(test.op) is ast.Or
        parts = [truth(part) for part in test.values]
        outcome = decisive if decisive in parts else None if None in parts else not decisive
    elif kind is ast.Compare and type(test.left) is ast.Constant:
        match test:
            case ast.Compare(ast.Constant(int(left)), [sign], [ast.Constant(int(right))]):
                compare = _COMPARISONS.get(type(sign))
                outcome = compare(left, right) if compare else None
    return None if outcome is None else outcome != negated


def live_arms(test: ast.expr, body: Any, orelse: Any) -> list[Any]:
    outcome = truth(test)
    return [body, orelse] if outcome is None else [body] if outcome else [orelse]


def always_leaves(statement: ast.stmt) -> bool:
    """Whether it is a `return`, a `raise` or the like, or an `if` whose every arm ends with one."""
    endings: list[Any] = [statement]
    for last in endings:
        if type(last) is ast.If and (last.orelse or truth(last.test)):
            for arm in live_arms(last.test, last.body, last.orelse):
                endings.append(next((each for each in arm if type(each) in JUMPS), arm[-1]))
        elif type(last) not in JUMPS:
            return False
    return True


def only_safe_imports(body: list[ast.stmt]) -> bool:
    """Whether a `try` only imports what every Python 3 has, so that its handlers never run."""
    return isinstance(body[0], ast.Import | ast.ImportFrom) and all(map(_cannot_fail, body))


def _cannot_fail(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import(names):
            return all(always_importable(each.name) for each in names)
        case ast.ImportFrom(str(module), names, 0):
            return all(always_importable(module, each.name) for each in names)
        case ast.Assign([ast.Name()], ast.Constant()) | ast.Pass():
            return True
    return False
