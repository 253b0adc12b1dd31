"""Finds a column by its name, or a value inside one by a path such as `out.texts.0`."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from lure_hf.errors import RowError, shape_of
from lure_hf.inputs import as_data, parsed_cell, plain


class ColumnPath(NamedTuple):
    """A column, and the keys and positions that lead into its cells. `*` takes every item."""

    column: str
    steps: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ".".join([self.column, *self.steps])

    def read(self, cells: Any, first_row: int = 0) -> Any:
        """The value at this path in each of the column's cells."""
        if not self.steps:
            return cells
        values = []
        for row, cell in enumerate(cells, first_row):
            try:
                values.append(_follow(cell, self.steps))
            except ValueError as error:
                raise RowError(row, f"The path {self} leads nowhere: {error}") from None
        return values


def find_column(available: Iterable[str], *wanted: str) -> str | None:
    """The first wanted column that is there, in any letter case and however it is padded."""
    columns = list(available)
    for name in wanted:
        if name in columns:
            return name
        for column in columns:
            if _folded(column) == _folded(name):
                return column
    return None


def find_path(available: Iterable[str], *wanted: str) -> ColumnPath | None:
    """`find_column`, where a name may go on into a column. A column's own name may hold dots."""
    columns = list(available)
    for name in wanted:
        pieces = name.split(".")
        for end in range(len(pieces), 0, -1):
            if column := find_column(columns, ".".join(pieces[:end])):
                return ColumnPath(column, tuple(pieces[end:]))
    return None


def _follow(cell: Any, steps: tuple[str, ...]) -> Any:
    value = plain(cell)
    if value is None or not steps:
        return value
    if isinstance(value, str):  # CSV holds nested values as text.
        value = parsed_cell(value)
    elif not isinstance(value, Mapping):
        value = as_data(value)
    step, rest = steps[0], steps[1:]
    if isinstance(value, Mapping) and step in value:
        return _follow(value[step], rest)
    if isinstance(value, list | tuple):
        if step == "*":
            return [_follow(item, rest) for item in value]
        if step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value):
            return _follow(value[int(step)], rest)
    raise ValueError(f"there is no {step!r} in {shape_of(value)}.")


def _folded(name: object) -> str:
    return str(name).strip().casefold().replace(" ", "_")
