"""What every reader takes and gives: how to read, and rows that know where they came from."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from lure_hf.errors import RowError
from lure_hf.inputs import arrow_cells
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS, find_path

# About four million tokens, which is far more than any model writes in one response.
MAX_ROW_CHARACTERS = 16_000_000
BATCH_ROWS = 2_000


@dataclass(frozen=True)
class ReadOptions:
    response_names: Sequence[str] = RESPONSE_COLUMNS
    encoding: str = "utf-8-sig"
    split: str | None = None
    subset: str | None = None
    stop_names: Sequence[str] = STOP_COLUMNS


class TextRow(NamedTuple):
    """A row of a text file, the line that it starts on, and its length there."""

    line: int
    size: int
    cells: dict[str, Any]


@dataclass
class Batch:
    """`places` says where the user finds each row, as in "run.jsonl, line 7".

    A column is a list, with None where a row lacks it. One that is slow to make into a list may be
    an Arrow array, or a function that gives the list.
    """

    columns: dict[str, Any]
    places: list[str]

    def __len__(self) -> int:
        return len(self.places)

    def column(self, name: str, rows: list[int] | None = None) -> list[Any]:
        if rows is not None:
            return list(map(self.column(name).__getitem__, rows))
        cells = self.columns[name]() if callable(self.columns[name]) else self.columns[name]
        if isinstance(cells, list):
            return cells
        if cells.nbytes > MAX_ROW_CHARACTERS:
            for row, place in enumerate(self.places):
                if cells.slice(row, 1).nbytes > MAX_ROW_CHARACTERS:
                    raise too_large(place)
        return arrow_cells(cells)

    def find(self, *names: str) -> list[Any]:
        """The first of these columns or paths that there is, or else None for each row."""
        if (path := find_path(self.columns, *names)) is None:
            return [None] * len(self)
        with self.placing_errors():
            return list(path.read(self.column(path.column)))

    def rows(self) -> Iterator[dict[str, Any]]:
        for cells in zip(*map(self.column, self.columns), strict=True):
            yield dict(zip(self.columns, cells, strict=True))

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Reword an error about one of these rows to say where the user finds it."""
        try:
            yield
        except RowError as error:
            raise ValueError(f"{self.places[error.row]}: {error.cause}") from None


def _text_batch(records: list[TextRow], source: str) -> Batch:
    """`Response` in one row and `response` in the next become one column."""
    rows = [record.cells for record in records]
    columns: dict[str, list[Any]] = {}
    first_spellings: dict[str, str] = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        first = first_spellings.setdefault(name.casefold(), name)
        if first == name or any(name in row and first in row for row in rows):
            columns[name] = [row.get(name) for row in rows]
        else:
            columns[first] = [row.get(name, x) for row, x in zip(rows, columns[first], strict=True)]
    return Batch(columns, [f"{source}, line {record.line}" for record in records])


def batched(records: Iterable[TextRow], source: str) -> Iterator[Batch]:
    held: list[TextRow] = []
    size = 0
    for record in records:
        if record.size > MAX_ROW_CHARACTERS:
            raise too_large(f"{source}, line {record.line}")
        held.append(record)
        size += record.size
        if len(held) == BATCH_ROWS or size > MAX_ROW_CHARACTERS:
            yield _text_batch(held, source)
            held, size = [], 0
    if held:
        yield _text_batch(held, source)


def too_large(place: str) -> ValueError:
    return ValueError(
        f"{place}: the row is over the limit of {MAX_ROW_CHARACTERS:,} characters. Look for a "
        "quote that is never closed or many rows packed into one, or remove the row."
    )
