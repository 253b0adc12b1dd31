"""Some rows of a table, each of which knows where it came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from lure_hf.errors import RowError

# About four million tokens, which is far more than any model writes in one response.
MAX_ROW_CHARACTERS = 16_000_000
BATCH_ROWS = 2_000
_BATCH_CHARACTERS = 16_000_000


class TextRow(NamedTuple):
    """A row of a text file, the line that it starts on, and its length there."""

    line: int
    size: int
    cells: dict[str, Any]


class Batch(ABC):
    """Rows with the columns `names`. A row that lacks a column has None there."""

    def __init__(self, names: list[str], source: str, unit: str, numbers: Sequence[int]) -> None:
        self.names = names
        self._source, self._unit, self._numbers = source, unit, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def place(self, row: int) -> str:
        """Where the user finds a row: "run.jsonl, line 7"."""
        return f"{self._source}, {self._unit} {self._numbers[row]}"

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Reword an error about one of these rows to say where the user finds it."""
        try:
            yield
        except RowError as error:
            raise ValueError(f"{self.place(error.row)}: {error.cause}") from None

    @abstractmethod
    def column(self, name: str) -> list[Any]: ...


class TextBatch(Batch):
    def __init__(self, records: list[TextRow], source: str) -> None:
        self._rows = [record.cells for record in records]
        names = _unify_spellings(self._rows)
        super().__init__(names, source, "line", [record.line for record in records])

    def column(self, name: str) -> list[Any]:
        return [row.get(name) for row in self._rows]


def _unify_spellings(rows: list[dict[str, Any]]) -> list[str]:
    """The columns' names, once `Response` in one row and `response` in the next are one key."""
    names = []
    first_spellings: dict[str, str] = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        first = first_spellings.setdefault(name.casefold(), name)
        if first == name or any(name in row and first in row for row in rows):
            names.append(name)
            continue
        for row in rows:
            if name in row:
                row[first] = row.pop(name)
    return names


def batched(records: Iterable[TextRow], source: str) -> Iterator[Batch]:
    held: list[TextRow] = []
    size = 0
    for record in records:
        if record.size > MAX_ROW_CHARACTERS:
            raise too_large(f"{source}, line {record.line}")
        held.append(record)
        size += record.size
        if len(held) == BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield TextBatch(held, source)
            held, size = [], 0
    if held:
        yield TextBatch(held, source)


def too_large(place: str) -> ValueError:
    return ValueError(
        f"{place}: the row is over the limit of {MAX_ROW_CHARACTERS:,} characters. Look for a "
        "quote that is never closed or many rows packed into one, or remove the row."
    )
