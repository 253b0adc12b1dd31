"""Finds the project's function that a new one behaves like, by calling both on the same inputs.

An input is the source text of each argument, so that every call gets fresh values.
"""

import inspect
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, product
from pkgutil import resolve_name
from typing import Any

from rewrite_probes import FoundError, Prober  # type: ignore[import-not-found]

Function, Input = Callable[..., Any], tuple[str, ...]
# Values by kind. The first of each is tried where no test or docstring shows a call.
_VALUES = [
    ("[3, 1, 4, 1, 5, 9, 2, 6]", "[2, 7, 7, 0, -8]", "[1, 2, 3]", "[4, 4]", "[5]"),
    ("3", "1", "2", "4", "7", "12", "97", "1234567"),
    ("'a Fine_day,  isNot-it? '", "'abc'", "'HTTPServer2'", "'x/y.z'", "'42'", "'é <b>&\\n\\t1'"),
    ("['pear', 'Fig', 'apple', 'Fig']", "['b', 'a']", "['one']"),
    ("[[1, 2], [3, [4]], [1, 5]]", "[[2, 0], [7, 3]]", "[[1, 2, 3], [4]]"),
    ("{'a': 1, 'b': {'c': 2}}", "{'b': 3, 'd': 0, 'a': 3}", "{'k': 'v'}"),
    ("2.5", "0.125", "-7.75", "1234.567"),
    ("b'ab c'", "b'\\x00\\xff1'", "b'Hello'"),
    ("lambda x: x % 2", "lambda x: x > 2", "lambda x: -x"),
]
_NAMES: dict[str, Any] = {}
exec("import datetime, operator, re\nfrom itertools import *", _NAMES)
_PROBER, _STEPS = Prober(), 5000


def probe(new: str, originals: list[str], examples: dict[str, list[Input]]) -> None:
    """Raise `FoundError` with the first of the originals that `new` is a copy of."""
    time.sleep = None  # type: ignore[assignment]
    function, others = resolve_name(new), {name: _load(name) for name in originals}
    signal.signal(signal.SIGPROF, _PROBER.tick)
    signal.setitimer(signal.ITIMER_PROF, 0.04, 0.04)
    own = [x for x in examples.get(function.__name__, ()) if _call(function, x)[0]]
    for name, other in others.items():
        with suppress(AttributeError, TypeError, ValueError):  # It is no plain function.
            if other and _width(other) >= _width(function) and all(_call(other, x)[0] for x in own):
                given = own + [x for x in examples.get(other.__name__, ()) if _call(other, x)[0]]
                if any(_is_copy(function, other, given, order) for order in (1, -1)):
                    raise FoundError(name)


def _is_copy(new: Function, old: Function, examples: list[Input], order: int) -> bool:
    """Whether they never differ, and agree on varied results that take most of `new` to make."""
    results, lines = Counter[str](), set[tuple[str, int]]()
    for seed in examples or [x[::order] for x in _guesses(new)]:
        for given in _variations(seed):
            (ours, ran), (theirs, old_ran) = _call(new, given[::order]), _call(old, given)
            if not (ours and theirs):
                if given == seed:
                    break
            elif ours != theirs or ran & _lines(old) or old_ran & _lines(new):
                return False
            elif ours not in map(_text, given):
                results[ours] += 1
                lines |= ran
    is_varied = results.total() - max(results.values(), default=0) >= 2
    return is_varied and 2 * len(lines & _lines(new)) > len(_lines(new))


@cache
def _guesses(function: Function) -> list[Input]:
    counts = range(1, min(_width(function), 3) + 1)
    inputs = (x for n in counts for x in product([kind[0] for kind in _VALUES], repeat=n))
    return list(islice((x for x in inputs if _call(function, x)[0] not in ("", "None")), 12))


def _variations(seed: Input) -> Iterator[Input]:
    """The input, and then each of its arguments replaced by others of the same kind."""
    yield seed
    for (at, argument), values in product(enumerate(seed), _VALUES):
        if _kind(argument) == _kind(values[0]):
            yield from ((*seed[:at], value, *seed[at + 1 :]) for value in values)


@cache
def _call(function: Function, given: Input) -> tuple[str, set[tuple[str, int]]]:
    """The result as text, which is empty after an error, and the lines that ran."""
    ran = set()

    def trace(frame: Any, *_: object) -> Any:
        ran.add((frame.f_code.co_filename, frame.f_lineno))
        return _PROBER.step() and trace

    def run() -> str:
        sys.settrace(trace)
        return repr(_plain(eval(f"_f({', '.join(given)})", {**_NAMES, "_f": function})))

    text = _PROBER.limited(run, _STEPS)
    sys.settrace(None)
    return (text if isinstance(text, str) else ""), ran


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | range | Iterator):
        return [_plain(item) for item in islice(value, 30)]
    if isinstance(value, dict):
        return {key: _plain(value[key]) for key in sorted(value, key=repr)}
    return float(f"{value:.9g}") if isinstance(value, float) else value


def _text(argument: str) -> str:
    return _call(_plain, (argument,))[0]


@cache
def _kind(argument: str) -> str:
    """How the value's text opens, such as `['` for a list of strings, or `0.` for a float."""
    return re.sub(r"-?\d+", "0", re.findall(r"[\[{b]*(?:-?\d+\.?|.?)", _text(argument))[0])


@cache
def _lines(function: Function) -> set[tuple[str, int]]:
    code = inspect.unwrap(function).__code__
    return {(code.co_filename, line) for *_, line in code.co_lines() if line}


@cache
def _width(function: Function) -> int:
    return len(inspect.signature(function).parameters)


@cache
def _load(name: str) -> Any:
    with suppress(BaseException):
        return resolve_name(name)
