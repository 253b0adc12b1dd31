"""Fails a comparison of empty or wholly masked arrays, which numpy and its like would let pass."""

import operator
import sys
from typing import Any

from lure_hf.sandbox.wire.mirrors import is_mirror


def checked_operands(left: Any, right: Any, may_be_empty: bool) -> tuple[Any, Any]:
    """The first two arguments for a function such as `allclose`."""
    left, right = _settled(left), _settled(right)
    _check(left, right, may_be_empty)
    return left, right


def checked_operator(left: Any, right: Any, may_be_empty: bool, name: str) -> Any:
    """An operator's result. Only arrays apply one element by element."""
    if hasattr(type(left), "shape") or hasattr(type(right), "shape"):
        _check(left, right, may_be_empty)
    return getattr(operator, name)(left, right)


def _check(left: Any, right: Any, may_be_empty: bool) -> None:
    left, right = (
        x.expected if type(x).__module__.startswith("_pytest") else x for x in (left, right)
    )
    if _is_masked(left) != _is_masked(right):
        raise AssertionError("A wholly masked array is compared with values")
    if _is_empty(left) != _is_empty(right) and not may_be_empty:
        raise AssertionError("An empty array is compared with values")


def _settled(value: Any) -> Any:
    """Read the submission's array-like object only once, as it could change between reads."""
    numpy = sys.modules.get("numpy")
    if (
        numpy
        and is_mirror(value)
        and (hasattr(value, "__array__") or hasattr(type(value), "__len__"))
    ):
        array = numpy.asarray(value)
        return array if array.dtype.kind in "biufc" and not hasattr(value, "keys") else value
    return value


def _is_empty(value: Any) -> bool:
    if type(value) in (list, tuple, range):
        return all(map(_is_empty, value))
    return not is_mirror(value) and 0 in getattr(value, "shape", ())


def _is_masked(value: Any) -> bool:
    if type(value) in (list, tuple):
        return bool(value) and all(map(_is_masked, value))
    masked = sys.modules.get("numpy.ma")
    if masked is None or not issubclass(type(value), masked.MaskedArray):
        return False
    return bool(value.size and not value.count())
