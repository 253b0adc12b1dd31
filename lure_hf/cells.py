"""Values as tables hand them over: from Python, Arrow, numpy, pandas or a typed CSV cell."""

import re
from collections.abc import Iterable, Mapping, Set
from typing import Any

_QUOTED = r"""\"(?>(?:[^\"\\]|\\.)*)\"|'(?>(?:[^'\\]|\\.)*)'"""
_QUOTED_ITEMS = re.compile(rf"(?>(?:[\s,]++|{_QUOTED})*)")
# The commas in `numpy>=1,<3` and `requests[socks,security]` separate nothing.
_SEPARATOR = re.compile(r"\n|,(?!\s*+[<>=!~]|[\w\s,.-]{0,200}+\])")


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


def checked_switch(name: str, value: object) -> bool:
    switch = plain(value)
    if not isinstance(switch, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return switch


def text_list(value: Any, name: str) -> tuple[str, ...]:
    """A list of texts, from a list or from one text: a lone item, or a list typed into a cell."""
    items = plain(value)
    if isinstance(items, str):
        return _typed_list(items.strip())
    if isinstance(items, Mapping | bytes) or not isinstance(items, Iterable):
        raise TypeError(f"{name} must be a list of names, not {value!r}.")
    texts = [item for item in map(plain, items) if not is_blank(item)]
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"{name} must hold only text, not {text!r}.")
    # A set has no order of its own, and results must not vary from run to run.
    return tuple(text.strip() for text in (sorted(texts) if isinstance(items, Set) else texts))


def _typed_list(text: str) -> tuple[str, ...]:
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        text = text[1:-1]
    # Item by item, as numpy prints lists without commas and Python would join those strings.
    if _QUOTED_ITEMS.fullmatch(text):
        items = [_unquoted(item) for item in re.findall(_QUOTED, text)]
    else:
        items = _SEPARATOR.split(text)
    return tuple(filter(None, map(str.strip, items)))


def _unquoted(item: str) -> str:
    return item[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
