"""Values as tables hand them over: from Python, Arrow, numpy, pandas or a typed CSV cell."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

_QUOTED = r"""\"(?>(?:[^\"\\]|\\.)*)\"|'(?>(?:[^'\\]|\\.)*)'"""
_QUOTED_ITEMS = re.compile(rf"(?>(?:[\s,]++|{_QUOTED})*)")
# The commas in `numpy>=1,<3` and `requests[socks,security]` separate nothing.
_SEPARATOR = re.compile(r"\n|,(?!\s*+[<>=!~]|[\w\s,.-]{0,200}+\])")
_NUMPY_GAP = re.compile(r"""(?<=[}'"])\n +(?=[{'"])""")


def plain(value: Any) -> Any:
    """The built-in form of an array or scalar, with every kind of missing value as None."""
    if value is None or type(value) in (str, list, dict):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_nan = isinstance(value, float) and value != value
    return None if is_nan or type(value).__name__ == "NAType" else value


def as_data(value: Any) -> Any:
    """`plain`, with an SDK's object as a dict, and a dict without its keys that hold None.

    Arrow and pydantic both fill in every key that a value could have.
    """
    value = plain(value)
    if value is None or type(value) in (str, list):
        return value
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    elif is_dataclass(value) or hasattr(value, "outputs"):  # vLLM's results
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: item for key, item in value.items() if item is not None}
    return value


def arrow_cells(column: Any) -> list[Any]:
    """An Arrow column's values. datasets stores messages whose keys differ as JSON text in it."""
    values: list[Any] = column.to_pylist()
    if "arrow.json" in str(column.type):
        return [_with_json_decoded(value, column.type) for value in values]
    return values


def _with_json_decoded(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if getattr(kind, "extension_name", None) == "arrow.json":
        return json.loads(value)
    if isinstance(value, dict):
        return {key: _with_json_decoded(item, kind.field(key).type) for key, item in value.items()}
    if isinstance(value, list) and hasattr(kind, "value_type"):
        return [_with_json_decoded(item, kind.value_type) for item in value]
    return value


def parsed_cell(cell: Any) -> Any:
    """`plain`, where text that spells a list or dict, in JSON or Python, becomes that value."""
    if not isinstance(cell, str):
        return plain(cell)
    if cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # numpy prints a line break between items, where Python prints a comma.
            return ast.literal_eval(_NUMPY_GAP.sub(",", cell.strip()))
    return cell


def is_blank(value: object) -> bool:
    """Whether a plain value means "not given". An empty list is given: it means "none"."""
    return value is None or (isinstance(value, str) and not value.strip())


def check_type(name: str, value: object, kind: Any, wanted: str) -> None:
    """Raise unless the argument `name` is of that `kind`, which `wanted` puts into words."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, not {value!r:.200}.")


def checked_switch(name: str, value: object) -> bool:
    check_type(name, plain(value), bool, "True or False")
    return bool(value)


def check_columns(columns: Mapping[str, Any], advice: str = "") -> None:
    """Raise unless each is a list with as many values as the first."""
    first = next(iter(columns))
    for name, values in columns.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
            raise TypeError(f"{name} must be a list with a value for each row, not {values!r:.80}.")
        if len(values) != len(columns[first]):
            raise ValueError(
                f"Got {len(columns[first])} {first} but {len(values)} values for {name}. "
                f"Give one for each row.{advice}"
            )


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
    """Names as a person types them into a cell, where quotes and brackets are optional."""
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
