"""A JSON file that is a single object, with the whole table packed inside it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from lure_hf.rows import find_column, find_path
from lure_hf.tables.batch import TextRow


def unpacked(records: Iterator[TextRow], response_names: Sequence[str]) -> Iterator[TextRow]:
    """The rows inside the file's only object, if it holds a table, or else the records."""
    first = list(islice(records, 2))
    if len(first) == 1 and (rows := _rows_in(first[0].cells, response_names)):
        return (TextRow(first[0].line, 0, row) for row in rows)
    return chain(first, records)


def _rows_in(packed: dict[str, Any], response_names: Sequence[str]) -> list[dict[str, Any]]:
    name = find_column(packed, *response_names)
    if name is not None and name.casefold() in ("responses", "completions") and len(packed) > 1:
        return []  # One row with its samples.
    if name is None:  # {"results": [row, ...]}
        tables = [x for x in packed.values() if _is_table(x, response_names)]
        return tables[0] if len(tables) == 1 else []
    # {"response": [...]}, or {"response": {"0": ...}} as pandas writes by default.
    columns = {key: dict(enumerate(x)) if isinstance(x, list) else x for key, x in packed.items()}
    responses = columns[name]
    if not all(
        isinstance(x, dict) and x.keys() == responses.keys() for x in [responses, *columns.values()]
    ):
        return []
    if "role" in responses or any(isinstance(x, dict) for x in responses.values()):
        return []  # One row, whose response is chat messages.
    return [{key: column[row] for key, column in columns.items()} for row in responses]


def _is_table(value: Any, response_names: Sequence[str]) -> bool:
    is_rows = isinstance(value, list) and all(isinstance(row, dict) for row in value)
    return bool(is_rows and value and find_path(value[0], *response_names))
