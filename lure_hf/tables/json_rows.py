"""JSON Lines, a JSON array and objects one after another, all without loading the whole file."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, TextIO

from lure_hf.rows import find_column, find_path
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, TextRow, too_large

_CHUNK = 1 << 20
# Commas stand between an array's rows, and joining files with `cat` leaves byte-order marks.
_NEXT_ROW = re.compile(r"[^\s,\ufeff]")
_decode = json.JSONDecoder().raw_decode


def json_records(stream: TextIO, source: str) -> Iterator[TextRow]:
    # The part of the stream that is in memory, and the position and the line reached in it.
    text, at, line = "", 0, 1
    in_array = False
    while True:
        start = found.start() if (found := _NEXT_ROW.search(text, at)) else len(text)
        at, line = start, line + text.count("\n", at, start)
        place = f"{source}, line {line}"
        if found and found[0] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        if found and found[0] != "{":
            raise ValueError(
                f'{place}: expected a JSON object such as {{"response": "..."}}, '
                f"but found {text[at : at + 30].splitlines()[0]!r}."
            )
        try:
            cells, end = _decode(text, at)
        except json.JSONDecodeError as error:
            # The part in memory may end inside a string, a number or a word like `false`.
            ran_out = error.msg.startswith("Unterminated") or len(text) - error.pos < 16
            if ran_out and len(text) - at > MAX_ROW_CHARACTERS:
                raise too_large(place) from None
            if ran_out and (more := stream.read(max(_CHUNK, len(text) - at))):
                text, at = text[at:] + more, 0
                continue
            if not found:
                break
            last = line + text.count("\n", at, error.pos)
            cause = f"{error.msg.removesuffix(' at')} at line {last}, column {error.colno}"
            raise ValueError(f"{place}: the row is not valid JSON ({cause}).") from None
        except (RecursionError, ValueError) as error:
            raise ValueError(f"{place}: the row cannot be read ({error}).") from None
        yield TextRow(line, end - at, cells)
        at, line = end, line + text.count("\n", at, end)
    if in_array:
        raise ValueError(f"{place}: the file ends inside its array, so it is incomplete.")


def unpacked(records: Iterator[TextRow], response_names: Sequence[str]) -> Iterator[TextRow]:
    """The rows inside the file's only object, if it holds a table, or else the records."""
    first = list(islice(records, 2))
    if len(first) == 1 and (rows := rows_in(first[0].cells, response_names)):
        return (TextRow(first[0].line, 0, row) for row in rows)
    return chain(first, records)


def rows_in(packed: dict[str, Any], response_names: Sequence[str]) -> list[dict[str, Any]]:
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
