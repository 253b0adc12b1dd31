"""JSON Lines, a JSON array and objects one after another, all without loading the whole file."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from lure_hf.tables.batch import MAX_ROW_CHARACTERS, TextRow, too_large

_CHUNK = 1 << 20
# Joining files with `cat` leaves byte-order marks between the rows.
_BETWEEN_ROWS = re.compile(r"[\s,\ufeff]*")
_decode = json.JSONDecoder().raw_decode


def json_records(stream: TextIO, source: str) -> Iterator[TextRow]:
    window = _Window(stream, source)
    in_array = False
    while first := window.next_character():
        if first == "{":
            yield window.record()
        elif first == ("]" if in_array else "["):
            in_array = not in_array
            window.at += 1
        else:
            raise ValueError(
                f'{window.place}: expected a JSON object such as {{"response": "..."}}, '
                f"but found {window.text[window.at : window.at + 30].splitlines()[0]!r}."
            )
    if in_array:
        raise ValueError(f"{window.place}: the file ends inside its array, so it is incomplete.")


class _Window:
    """The part of the stream that is in memory, and the position and line reached in it."""

    def __init__(self, stream: TextIO, source: str) -> None:
        self._stream, self._source = stream, source
        self.text, self.at, self.line = "", 0, 1

    @property
    def place(self) -> str:
        return f"{self._source}, line {self.line}"

    def next_character(self) -> str:
        """Move to whatever follows the space between rows. It is "" at the end."""
        while True:
            if gap := _BETWEEN_ROWS.match(self.text, self.at):
                self._advance(gap.end())
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def record(self) -> TextRow:
        cells, end = self._object()
        record = TextRow(self.line, end - self.at, cells)
        self._advance(end)
        return record

    def _object(self) -> tuple[dict[str, Any], int]:
        while True:
            try:
                return _decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # The window may end inside a string, an escape, a number or a word like `false`.
                ran_out = error.msg.startswith("Unterminated") or len(self.text) - error.pos < 16
                if ran_out and len(self.text) - self.at > MAX_ROW_CHARACTERS:
                    raise too_large(self.place) from None
                if not (ran_out and self._read_more()):
                    raise self._broken(error) from None
            except (RecursionError, ValueError) as error:
                raise ValueError(f"{self.place}: the row cannot be read ({error}).") from None

    def _broken(self, error: json.JSONDecodeError) -> ValueError:
        line = self.line + self.text.count("\n", self.at, error.pos)
        where = f"column {error.colno}" if line == self.line else f"line {line}"
        cause = f"{error.msg.removesuffix(' at')} at {where}"
        return ValueError(f"{self.place}: the row is not valid JSON ({cause}). Mend or remove it.")

    def _advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        more = self._stream.read(max(_CHUNK, len(self.text) - self.at))
        if more:
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)
