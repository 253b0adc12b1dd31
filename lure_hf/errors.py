"""Wording for errors that the user can mend."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence


def unknown_name(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the likeliest intended one and the choices."""
    from difflib import get_close_matches  # Slow to import, and only a mistake needs it.

    known = list(choices)
    close = get_close_matches(_our_spelling(str(name)), known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {kind} {name!r}.{guess} Known: {some_of(known, 30) or 'none'}."


def check_known(kind: str, names: Iterable[object], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise ValueError(unknown_name(kind, name, choices))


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


class RowError(TypeError, ValueError):
    """A mistake in one row, counted from 0. It is caught as either kind that its cause may be."""

    def __init__(self, row: int, cause: object) -> None:
        super().__init__(row, str(cause))
        self.row, self.cause = row, str(cause)

    def __str__(self) -> str:
        return f"Row {self.row}: {self.cause}"
