"""A comparison for tests, under which a library's values are as good as plain ones."""

import cmath
from collections import UserString
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from numbers import Complex, Integral, Number
from typing import Any

_NEAR_ZERO = 1e-3  # Times the tolerance. Rounding errors around zero have no relative size.
_SYMPY_SETS = ("FiniteSet", "EmptySet")


def matches(actual: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Whether a result is the expected plain value, whatever library's types it is made of.

    Floats may differ by the relative `tolerance`, and NaN matches NaN. Whole numbers are exact.
    Sequences, arrays, series, views and iterators match a list. A frame is its list of rows.

    >>> matches((0.1 + 0.2, range(2)), [0.3, [0, 1]])
    True
    """
    if isinstance(expected, Mapping):
        actual = actual.to_dict() if _has_method(actual, "to_dict") else actual
        return (
            isinstance(actual, Mapping)
            and len(actual) == len(expected)
            and all(
                key in actual and matches(actual[key], expected[key], tolerance) for key in expected
            )
        )
    if _has_method(actual, "to_dict") and hasattr(actual, "columns"):
        by_name = isinstance(expected, list | tuple) and any(isinstance(x, dict) for x in expected)
        if _has_method(actual, "astype"):  # Or a float column would turn whole numbers to floats.
            actual = actual.astype(object)
        actual = actual.to_dict("records") if by_name else actual.to_numpy()
    if _has_method(actual, "tolist"):
        actual = actual.tolist()
    if isinstance(expected, list | tuple):
        if not _is_ordered(actual):
            return False
        items = list(islice(actual, len(expected) + 1))
        return len(items) == len(expected) and all(
            matches(item, wanted, tolerance) for item, wanted in zip(items, expected, strict=True)
        )
    if isinstance(expected, Set):
        is_set = isinstance(actual, Set) or type(actual).__name__ in _SYMPY_SETS
        return is_set and set(actual) == expected
    if isinstance(expected, Complex):
        return _is_close(actual, expected, tolerance)
    return (actual is None) if expected is None else bool(expected == actual)


def _has_method(value: Any, name: str) -> bool:
    """Some parse trees have every attribute, as an empty string or None."""
    return callable(getattr(value, name, None))


def _is_ordered(value: Any) -> bool:
    """Whether it is a collection of items in an order. A library's set or view has one."""
    if isinstance(value, str | bytes | bytearray | UserString | set | frozenset):
        return False
    if isinstance(value, Mapping):
        return isinstance(value, Set | Sequence)
    return isinstance(value, Iterable)


def _is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    # sympy's exact roots and truth values are not registered as numbers.
    if not isinstance(actual, Number) and not type(actual).__module__.startswith("sympy."):
        return False
    if expected == actual:
        return True
    try:
        if isinstance(expected, Integral):
            # `actual - expected` would first round a large whole number to a float.
            whole = int(getattr(actual, "real", actual))
            gap = (actual - whole) + (whole - expected)
            return not isinstance(actual, Integral) and bool(abs(gap) <= tolerance)
        value = complex(actual)
    except (TypeError, ValueError, ArithmeticError):
        return False
    if cmath.isnan(expected):
        return cmath.isnan(value)
    return cmath.isclose(value, expected, rel_tol=tolerance, abs_tol=tolerance * _NEAR_ZERO)
