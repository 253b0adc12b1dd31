"""Runs a task's calls twice, and writes each result as a Python literal."""

import math
import random
import sys
from collections.abc import Iterable, Mapping, Set
from itertools import islice
from numbers import Integral
from typing import Any

_LONGEST = 20_000


def main(scope: dict[str, Any], steps: list[tuple[str, bool]]) -> list[list[tuple[str, str]]]:
    """For each round and each call, its literal and its error, of which one is empty."""
    rounds = []
    for seed in 1, 2:  # The sandbox's own fixed seed would hide that a result is random.
        random.seed(seed)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(seed)
        results = []
        for source, is_call in steps:
            if not is_call:
                exec(source, scope)
                continue
            try:
                literal = _literal(eval(f"({source})", scope))
                if len(literal) > _LONGEST:
                    raise ValueError(f"its result takes over {_LONGEST:,} characters to write")
                results.append((literal, ""))
            except Exception as error:
                results.append(("", f"{type(error).__name__}: {error}"[:300]))
        rounds.append(results)
    return rounds


def _literal(value: Any, exact: bool = False) -> str:
    """Floats are rounded, except as keys and in sets, where `matches` compares them exactly."""
    if callable(getattr(value, "to_dict", None)) and hasattr(value, "columns"):
        value = value.to_dict("records")
    if callable(getattr(value, "tolist", None)):
        value = value.tolist()
    if isinstance(value, str):
        text = repr(str(value))
        return text if '"' in value else f'"{text[1:-1]}"'
    if value is None or isinstance(value, bool | bytes | bytearray):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(k, True)}: {_literal(value[k])}" for k in value) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(_literal(x, True) for x in value)) + "}" if value else "set()"
    if isinstance(value, Iterable):
        items = [_literal(x, exact) for x in islice(value, _LONGEST)]
        is_tuple = isinstance(value, tuple)
        return (f"({{}}{',' * (len(items) == 1)})" if is_tuple else "[{}]").format(", ".join(items))
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, complex):
        return f"complex({_literal(value.real, exact)}, {_literal(value.imag, exact)})"
    if not hasattr(value, "__float__"):
        raise TypeError(
            f"a {type(value).__name__} is no plain value. Convert it in the test, as in str(f(x))"
        )
    number = float(value)
    if not math.isfinite(number):
        return f'float("{number}")'
    return repr(number if exact else float(f"{number:.10g}") if abs(number) > 1e-13 else 0.0)
