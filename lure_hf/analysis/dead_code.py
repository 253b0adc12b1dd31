"""Recognises the plainest kinds of code that cannot run."""

import ast
import operator
from typing import Any

from lure_hf.libraries import always_importable

JUMPS = {ast.Return, ast.Raise, ast.Break, ast.Continue}

_COMPARISONS: dict[type, Any] = {ast.Eq: operator.eq, ast.Lt: operator.lt, ast.Gt: operator.gt}


def truth(test: ast.expr) -> bool | None:
    """The outcome of a literal test, such as `0`, `not True` or `1 == 2`. Others give None."""
    if type(test) is ast.Constant:
        return bool(test.value)
    if (
        type(test) is ast.UnaryOp
        and type(test.op) is ast.Not
        and type(test.operand) is ast.Constant
    ):
        return not test.operand.value
    if type(test) is ast.Compare and type(test.left) is ast.Constant:
        match test.left.value, _COMPARISONS.get(type(test.ops[0])), test.comparators:
            case int(left), compare, [ast.Constant(int(right))] if compare:
                return bool(compare(left, right))
    return None


def always_leaves(statement: ast.If) -> bool:
    """Whether every live arm of an `if` ends with a `return`, a `raise` or the like."""
    endings: list[Any] = [statement]
    for last in endings:
        if type(last) is ast.If and (last.orelse or truth(last.test)):
            for arm, dead_if in ((last.body, False), (last.orelse, True)):
                if truth(last.test) is not dead_if:
                    endings.append(next((each for each in arm if type(each) in JUMPS), arm[-1]))
        elif type(last) not in JUMPS:
            return False
    return True


def cannot_fail(statement: ast.stmt) -> bool:
    """Whether it only imports what every Python 3 has, or sets a flag."""
    match statement:
        case ast.Import(names):
            return all(always_importable(each.name) for each in names)
        case ast.ImportFrom(str(module), names, 0):
            return all(always_importable(module, each.name) for each in names)
        case ast.Assign([ast.Name()], ast.Constant()) | ast.Pass():
            return True
    return False
