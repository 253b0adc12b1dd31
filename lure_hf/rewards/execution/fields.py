"""The row fields that hold tests, in the forms that data sets and typed cells give them."""

import ast
import json
from contextlib import suppress
from typing import Any

from lure_hf.cells import is_blank, plain


def clean_tests(value: object) -> str | tuple[str, ...]:
    return _code("tests", value)


def clean_setup(value: object) -> str:
    code = _code("setup", value)
    return code if isinstance(code, str) else "\n".join(code)


def clean_entry_point(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"entry_point must be a function's name, not {value!r}.")
    return value.strip()


def _code(field: str, value: object) -> str | tuple[str, ...]:
    if isinstance(value, str):
        value = _typed_list(value)
    if isinstance(value, str):
        return value
    pieces: list[Any] = (
        [plain(piece) for piece in value] if isinstance(value, list | tuple) else [value]
    )
    for piece in pieces:
        if not isinstance(piece, str | None):
            raise TypeError(
                f"{field} must be Python code, as a string or a list of strings, not "
                f"{type(piece).__name__}. Write each case as a line such as 'assert f(1) == 2'."
            )
    return tuple(piece for piece in pieces if not is_blank(piece))


def _typed_list(text: str) -> object:
    """The list in a CSV cell, or else the text. No test is a bare list."""
    if text.lstrip().startswith("[") and text.rstrip().endswith("]"):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return read(text.strip())
    return text
