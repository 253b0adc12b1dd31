"""Values as tables hand them over: from Python, Arrow, numpy, pandas or a typed CSV cell."""

from typing import Any


def plain(value: Any) -> Any:
    """The built-in form of an array or scalar, with every kind of missing value as None."""
    if value is None or type(value) in (str, list, dict):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ == "NAType" else value


def is_blank(value: object) -> bool:
    """Whether a plain value means "not given". An empty list is given: it means "none"."""
    return value is None or (isinstance(value, str) and not value.strip())
