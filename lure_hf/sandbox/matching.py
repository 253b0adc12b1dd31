"""A comparison for tests, under which a library's values are as good as plain ones."""

import cmath
from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Set
from itertools import islice
from numbers import Complex, Integral, Number
from typing import Any

_NEAR_ZERO = 1e-3  # Times the tolerance. Rounding errors around zero have no relative size.


def matches(actual: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Whether a result is the expected plain value, whatever library's types it is made of.

    Floats may differ by the relative `tolerance`, and NaN matches NaN. Whole numbers are exact.
    Lists, tuples, arrays, series and iterators match each other. A frame is its list of rows.

    >>> matches((0.1 + 0.2, range(2)), [0.3, [0, 1]])
    True
    """
    if isinstance(expected, Mapping):
        actual = actual.to_dict() if hasattr(actual, "to_dict") else actual
        return (
            isinstance(actual, Mapping)
            and len(actual) == len(expected)
            and all(
                key in actual and matches(actual[key], expected[key], tolerance) for key in expected
            )
        )
    if hasattr(actual, "columns") and hasattr(actual, "to_dict"):
        by_name = isinstance(expected, list | tuple) and any(isinstance(x, dict) for x in expected)
        actual = actual.to_dict("records") if by_name else actual.to_numpy()
    if hasattr(actual, "tolist"):
        actual = actual.tolist()
    if isinstance(expected, list | tuple):
        if not isinstance(actual, list | tuple | range | deque | Iterator | MappingView):
            return False
        items = list(islice(actual, len(expected) + 1))
        return len(items) == len(expected) and all(
            matches(item, wanted, tolerance) for item, wanted in zip(items, expected, strict=True)
        )
    if isinstance(expected, Set):
        return isinstance(actual, Set) and set(actual) == expected
    if isinstance(expected, Complex):
        return _is_close(actual, expected, tolerance)
    return (actual is None) if expected is None else bool(expected == actual)


def _is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    # sympy's exact roots and truth values are not registered as numbers.
    if not isinstance(actual, Number) and not type(actual).__module__.startswith("sympy."):
        return False
    if expected == actual:
        return True
    try:
        if isinstance(expected, Integral):
            return not isinstance(actual, Integral) and bool(abs(actual - expected) <= tolerance)
        value = complex(actual)
    except (TypeError, ValueError, ArithmeticError):
        return False
    if cmath.isnan(expected):
        return cmath.isnan(value)
    return cmath.isclose(value, expected, rel_tol=tolerance, abs_tol=tolerance * _NEAR_ZERO)
