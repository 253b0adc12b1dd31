"""The columns that a reward reads beside the response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class RowField:
    """A keyword argument of a reward's call, which every interface fills from a column.

    Attributes:
        name: The keyword, and the column that is looked for first.
        clean: Checks a value that was given and returns its usual form, raising `TypeError` or
            `ValueError` with a message that says what to change. It must be a named function, so
            that the reward pickles, and must accept its own result.
        required: Whether a row without it is the user's mistake.
        aliases: Other columns to read where none has the field's name.
        blank_is_missing: Whether a text of nothing but white space means "not given".
    """

    name: str
    clean: Callable[[Any], Any] | None = None
    required: bool = False
    aliases: tuple[str, ...] = ()
    blank_is_missing: bool = True
