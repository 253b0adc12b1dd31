"""Describes a failed test for a person: the call, what was expected and what came.

The description holds expected values, so it is made only on request and is never feedback.
"""

import ast
import reprlib
from contextlib import suppress
from traceback import walk_tb
from types import FrameType
from typing import Any, NamedTuple

from lure_hf.sandbox.guest.judge_peer import JudgePeer
from lure_hf.sandbox.plan import TESTS_FILE
from lure_hf.sandbox.wire.mirrors import is_mirror, link_of

_LONGEST = 400
_CONVERSIONS = ("tolist", "to_dict", "to_numpy", "astype")  # `matches` calls these on a result.
_EQUALITY_CHECKS = ("matches", "isclose", "allclose", "Equal", "_equal")
_repr = reprlib.Repr()
_repr.maxlist = _repr.maxtuple = _repr.maxset = _repr.maxfrozenset = _repr.maxdict = 40
_repr.maxstring = _repr.maxlong = _repr.maxother = _LONGEST


class _Call(NamedTuple):
    text: str
    result: Any
    raised: bool


class ExplainingPeer(JudgePeer):
    """Also remembers the running test's last call of the submission."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._names: dict[int, str] = {}  # By handle.

    def begin_test(self) -> None:
        super().begin_test()
        self.last_call: _Call | None = None

    def adopt(self, name: str, value: Any) -> Any:
        if is_mirror(value):
            self._names[link_of(value).handle] = name
        return super().adopt(name, value)

    def request(self, operation: str, handle: int, *arguments: Any) -> Any:
        if operation != "call" or handle not in self._names or self._depth:
            result = super().request(operation, handle, *arguments)
            if operation == "getattr" and is_mirror(result) and arguments[0] not in _CONVERSIONS:
                self._names[link_of(result).handle] = arguments[0]
            return result
        # The text is made first, as the call may change its arguments.
        given = [*map(shown, arguments[0]), *(f"{name}={shown(x)}" for name, x in arguments[1])]
        text = f"{self._names[handle]}({', '.join(given)})"
        try:
            self.last_call = _Call(text, super().request(operation, handle, *arguments), False)
        except BaseException as error:
            self.last_call = _Call(text, error, True)
            raise
        return self.last_call.result

    def explain(self, error: BaseException, tests: str) -> str:
        call, expected = self.last_call, ""
        with suppress(Exception):  # The error may come from outside the tests' own text.
            frames = [x for x in walk_tb(error.__traceback__) if _is_in_tests(x[0])]
            expected = _expectation(tests, *frames[-1], call)
        if call is None:
            return f"Expected: {expected}." if expected else ""
        got = f"raised {shown(call.result)}" if call.raised else shown(call.result)
        return explanation(call.text, expected, got)


def explanation(call: str, expected: str, got: str) -> str:
    parts = {"Call": call, "Expected": expected, "Got": got}
    return " ".join(f"{label}: {text}." for label, text in parts.items() if text)


def shown(value: Any) -> str:
    try:
        return _repr.repr(value)[:_LONGEST].replace("\n", " ")
    except BaseException:
        return f"<{type(value).__name__}>"


def _is_in_tests(frame: FrameType) -> bool:
    return frame.f_code.co_filename == TESTS_FILE


def _expectation(tests: str, frame: FrameType, line: int, call: _Call | None) -> str:
    """The value that the call's result was to equal, or else the whole check that failed."""
    statements = (x for x in ast.walk(ast.parse(tests)) if isinstance(x, ast.stmt))
    *_, statement = (x for x in statements if x.lineno <= line <= (x.end_lineno or 0))
    variables = {**frame.f_globals, **frame.f_locals}
    match statement:
        case ast.Assert(check) | ast.Expr(check) | ast.With([ast.withitem(check), *_]):
            pass
        case _:
            return ""
    sides = _equated(check)
    for actual, expected in (sides, sides[::-1]) if sides and call else ():
        if call and _is_result(actual, call, variables):
            if not any(isinstance(node, ast.Call) for node in ast.walk(expected)):
                return shown(eval(ast.unparse(expected), variables))
            check = expected  # To evaluate it again could change what later tests see.
            break
    names = dict.fromkeys(x.id for x in ast.walk(check) if isinstance(x, ast.Name))
    values = [f"{x} = {shown(variables[x])}" for x in names if _is_data(x, variables)]
    return ast.unparse(check)[:_LONGEST] + (f", where {', '.join(values)}" if values else "")


def _equated(check: ast.expr) -> tuple[ast.expr, ...]:
    match check:
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]):
            return left, right
        case ast.Call(function, [left, right, *_]):
            name = ast.unparse(function).rpartition(".")[2]
            is_negated = any(word in name for word in ("Not", "not_", "Less", "Greater"))
            return (left, right) if name.endswith(_EQUALITY_CHECKS) and not is_negated else ()
    return ()


def _is_result(node: ast.expr, call: _Call, variables: dict[str, Any]) -> bool:
    match node:
        case ast.Name(name):
            return name in variables and variables[name] is call.result
        case ast.Call(ast.Name(name)):
            return is_mirror(variables.get(name))
        case ast.Call(ast.Attribute(attr=name)):
            return call.text.startswith(f"{name}(")
    return False


def _is_data(name: str, variables: dict[str, Any]) -> bool:
    value = variables.get(name, callable)
    return not (callable(value) or type(value) is type(ast))
