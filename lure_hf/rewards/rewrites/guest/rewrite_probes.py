"""Calls a function on the stored probes, and compares its results with the libraries'.

The sandbox's fork server imports this once, as a top-level module.
"""

import __future__

import ast
import marshal
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, permutations
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

STORE = Path(__file__).with_name("probes.txt")

# A step is a call or a turn of a loop. Unlike time, steps give the same verdict on every machine.
_STEPS_AT_FIRST, _STEPS_LATER, _STEPS_TO_LOAD = 4_000, 60_000, 300_000
_TICK_SECONDS = 0.04  # A call that spans two ticks of this timer is stopped: one step is slow.
_MOST_STALLS, _STALLS_IN_A_TIMEOUT = 60, 15
_MOST_ITEMS = 1000
_MOST_REORDERED = 4
_TOLERANCE = 1e-3  # Series and Newton's method are often stopped about here.
_STEP = "__step__"
_FAILED, _STALLED = object(), object()


class Bag(tuple[Any, ...]):
    """Expected items, in any order."""


class AnyOf(tuple[Any, ...]):
    """Expected results that are equally right."""


class NoneOf(tuple[Any, ...]):
    """Results that a similar but different function gives. A rewrite may give any other."""


class Group(NamedTuple):
    """Probes that entries share, with the expected results of each entry on each.

    A form is one way to pass the probes: the marshalled arguments for each, by their number.
    """

    forms: list[tuple[int, list[bytes]]]
    expected: list[tuple[str, list[Any]]]


class FoundError(Exception):
    """Carries an entry's name out of the sandbox, which reports what a test raised."""


class _StallError(BaseException):
    pass


def read_groups(text: str) -> list[Group]:
    groups: list[Group] = []
    for line in text.splitlines():
        name, _, literal = line.partition(" ")
        if name == "#":
            groups.append(Group([], []))
            continue
        values = eval(literal, {"Bag": Bag, "AnyOf": AnyOf, "NoneOf": NoneOf, "inf": float("inf")})
        if name == "form":
            groups[-1].forms.append((len(values[0]), [marshal.dumps(each) for each in values]))
        else:
            groups[-1].expected.append((name, values))
    return groups


GROUPS = read_groups(STORE.read_text("utf-8"))


def probe(code: str, target: str, fewest: int, most: int) -> None:
    """Raise `FoundError` if the function `target` of the code behaves like an entry."""
    prober = Prober(takes_arrays="numpy" in code)
    namespace: dict[str, Any] = {"__name__": "answer", _STEP: prober.step}
    namespace["print"] = lambda *_, **__: None
    flags = __future__.annotations.compiler_flag  # Annotations often name what is not imported.
    program = compile(_counting_steps(ast.parse(code)), "<answer>", "exec", flags)

    def load() -> Any:
        exec(program, namespace)
        owner, _, method = target.partition(".")
        if not method:
            return namespace[owner]
        with suppress(TypeError):
            return getattr(namespace[owner](), method)
        return getattr(object.__new__(namespace[owner]), method)

    signal.signal(signal.SIGPROF, prober.tick)
    signal.setitimer(signal.ITIMER_PROF, _TICK_SECONDS, _TICK_SECONDS)
    function = prober.limited(load, _STEPS_TO_LOAD)
    if callable(function) and (name := prober.identify(function, fewest, most)):
        raise FoundError(name)


def _counting_steps(tree: ast.Module) -> ast.Module:
    at: Any = {"lineno": 1, "col_offset": 0}
    step = ast.Call(ast.Name(_STEP, ast.Load(), **at), [], [], **at)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.For | ast.While | ast.FunctionDef):
            node.body.insert(0, ast.Expr(step, **at))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, step)
    return tree


class Prober:
    """Tries one function. It gives up on one that stalls again and again."""

    def __init__(self, takes_arrays: bool = False) -> None:
        self.takes_arrays = takes_arrays
        self.steps_left = self.stalls = 0
        self.ticks: int | None = None  # Since the call began, if there is one.

    def step(self) -> bool:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _StallError
        return True

    def tick(self, *_: object) -> None:
        if self.ticks is not None:
            self.ticks += 1
            if self.ticks > 1:
                self.stalls += _STALLS_IN_A_TIMEOUT
                self.steps_left = 0
                raise _StallError

    def limited(self, action: Callable[[], Any], steps: int) -> Any:
        try:
            try:
                self.steps_left, self.ticks = steps, 0
                return action()
            finally:
                self.ticks = None
        except (_StallError, RecursionError, MemoryError):
            self.stalls += 1
            return _STALLED
        except BaseException:
            return _FAILED

    def identify(
        self, function: Callable[..., Any], fewest: int, most: int, groups: list[Group] = GROUPS
    ) -> str | None:
        """The first entry that a function of `fewest` to `most` arguments behaves like."""
        for group in groups:
            for count, probes in group.forms:
                if not fewest <= count <= most:
                    continue
                usual = tuple(range(count))
                for order in permutations(usual) if count <= _MOST_REORDERED else [usual]:
                    for arrays in (False, True)[: 1 + self.takes_arrays]:
                        if self.stalls > _MOST_STALLS:
                            return None
                        call = _Call(function, order, arrays)
                        if name := self._matching_entry(call, probes, group.expected):
                            return name
        return None

    def _matching_entry(
        self, call: "_Call", probes: list[bytes], entries: list[tuple[str, list[Any]]]
    ) -> str | None:
        # Plain recursion cannot finish the largest probes, and is a rewrite all the same.
        excused_from = len(probes) - len(probes) // 4
        for number, arguments in enumerate(probes):
            call.arguments = arguments
            result = self.limited(call, _STEPS_LATER if number else _STEPS_AT_FIRST)
            if result is _STALLED and number >= excused_from:
                continue
            if result is _STALLED or (result is _FAILED and not number):
                return None
            if not (entries := [each for each in entries if agrees(result, each[1][number])]):
                return None
        return entries[0][0]


class _Call:
    """One way to call a function. If it returns None, its result is the argument it changed."""

    arguments = b""
    in_place: int | None = None

    def __init__(self, function: Callable[..., Any], order: tuple[int, ...], arrays: bool) -> None:
        self.function, self.order, self.arrays = function, order, arrays

    def __call__(self) -> Any:
        given = marshal.loads(self.arguments)
        if self.arrays:
            given = [sys.modules["numpy"].array(x) if type(x) is list else x for x in given]
        result = self.function(*[given[at] for at in self.order])
        if result is None and self.in_place is None:
            before = marshal.loads(self.arguments)
            changed = (at for at, now in enumerate(given) if not _same(now, before[at]))
            self.in_place = next(changed, None)
        if result is None and self.in_place is not None:
            result = given[self.in_place]
        return plain(result)


def _same(now: Any, old: Any) -> bool:
    return bool((now.tolist() if hasattr(now, "tolist") else now) == old)


def plain(value: Any) -> Any:
    """The value as numbers, text, lists, bags and dicts. Comparing these runs no answer's code."""
    if value is None or type(value) in (bool, int, float, complex, str):
        return value
    if isinstance(value, bytes | bytearray):
        return value.decode("latin-1")
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items() if type(key) in (int, float, str)}
    if isinstance(value, Iterable):
        items = [plain(item) for item in islice(value, _MOST_ITEMS)]
        return Bag(items) if isinstance(value, set | frozenset) else items
    return float(value) if isinstance(value, Number) else _FAILED  # type: ignore[arg-type]


def agrees(actual: Any, expected: Any) -> bool:
    """Whether a plain result says what the library's does, in any of the usual ways."""
    kind = type(expected)
    if kind in (AnyOf, NoneOf):
        return any(agrees(actual, each) for each in expected) == (kind is AnyOf)
    if expected is None:  # The library found nothing, or raised.
        return actual is None or actual is _FAILED or actual in (-1, float("inf"), [], Bag())
    if expected is ...:
        return True
    if kind in (bool, int, float, complex):
        return type(actual) in (bool, int, float, complex) and _is_close(actual, expected)
    if kind is dict:
        return any(
            found.keys() == expected.keys() and all(agrees(found[x], expected[x]) for x in found)
            for found in _as_dicts(actual)
        )
    if kind is str:
        return bool(actual == expected)
    if type(actual) not in (list, kind) or len(actual) != len(expected):
        return False
    if kind is list:
        return all(map(agrees, actual, expected))
    left = list(actual)
    for wanted in expected:
        at = next((at for at, item in enumerate(left) if agrees(item, wanted)), None)
        if at is None:
            return False
        del left[at]
    return True


def _as_dicts(actual: Any) -> Iterator[dict[Any, Any]]:
    if type(actual) is dict:
        yield actual
    elif type(actual) is list:
        yield dict(enumerate(actual))
        with suppress(TypeError, ValueError):
            if len(pairs := dict(actual)) == len(actual):
                yield pairs


def _is_close(actual: complex, expected: complex) -> bool:
    if actual == expected:
        return True
    if isinstance(actual, int) and isinstance(expected, int):
        return False
    try:
        error = abs(actual - expected)
    except OverflowError:
        return False
    if isinstance(expected, int):
        return error <= 1e-9 * max(1, abs(expected))
    if error <= _TOLERANCE * max(0.01, abs(expected)):
        return True
    return isinstance(expected, float) and any(actual == round(expected, x) for x in (2, 3, 4, 5))
