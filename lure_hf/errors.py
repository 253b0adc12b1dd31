"""Wording for errors that the user can mend."""

import re
from collections.abc import Iterable, Mapping, Sequence


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the likeliest intended one and the choices."""
    from difflib import get_close_matches  # Slow to import, and only a mistake needs it.

    known = list(choices)
    close = get_close_matches(_our_spelling(str(name)), known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {kind} {name!r}.{guess} Known: {some_of(known, 30) or 'none'}."


def near_misses(name: str, unread: Iterable[str]) -> list[str]:
    """Of some columns that are not read, the one that was probably meant as `name`, if any."""
    from difflib import get_close_matches

    spelt = {_our_spelling(column): column for column in unread}
    return [spelt[close] for close in get_close_matches(name, spelt, n=1, cutoff=0.75)]


def _our_spelling(name: str) -> str:
    """Reads the `target_lib...` of lure's later releases as our `appropriate_lib...`.

    By spelling alone, the closest name would be `external_lib...`, which means something else.
    """
    ours = re.sub(r"(?:non|off)_?target_(?=lib)", "inappropriate_", name, flags=re.IGNORECASE)
    return re.sub(r"target_(?=lib)", "appropriate_", ours, flags=re.IGNORECASE)


def some_of(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*items[:most], *more])


def shape_of(value: object, depth: int = 4) -> str:
    """An outline of a value, such as `{'answer': text, 'ids': [int, ...]}`."""
    if isinstance(value, Mapping):
        fields = [
            f"{key!r:.40}: "
            + (f"{item!r:.40}" if key in ("role", "type") else shape_of(item, depth - 1))
            for key, item in (value.items() if depth else ())
            if item is not None
        ]
        return f"{{{some_of(fields, 8) if depth else '...'}}}"
    if isinstance(value, list | tuple):
        first = [shape_of(item, depth - 1) if depth else "..." for item in value[:1]]
        return f"[{', '.join(first + ['...'] * (len(value) > 1 and depth > 0))}]"
    return "text" if isinstance(value, str) else "None" if value is None else type(value).__name__


class RowError(Exception):
    """A mistake in one row, counted from 0. It is also a `TypeError` or a `ValueError`."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause

    def __str__(self) -> str:
        return f"Row {self.row}: {self.cause}"


class RowTypeError(RowError, TypeError):
    pass


class RowValueError(RowError, ValueError):
    pass


def in_row(row: int, error: Exception) -> RowError:
    return (RowTypeError if isinstance(error, TypeError) else RowValueError)(row, str(error))
