"""CSV and TSV as spreadsheets save them. No cell is guessed to be a number or a date."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

from lure_hf.inputs import parsed_cell
from lure_hf.parsing.api_results import choices_in
from lure_hf.parsing.messages import is_message
from lure_hf.rows import find_path
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, TextRow

_SEPARATORS = ",\t;|"
_MOST_ROWS_ABOVE_HEADER = 20
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_SPELLS_DICT = re.compile(r"""\s*(\[\s*)?\{\s*["']""")
_TOTALS_LABEL = re.compile(r"\s*((grand |sub)?totals?|sum|average|mean):?\s*", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


def csv_records(stream: TextIO, source: str, response_names: Sequence[str]) -> Iterator[TextRow]:
    """The rows under the header, which is the first row that names a response column."""
    csv.field_size_limit(2 * MAX_ROW_CHARACTERS)  # `batched` refuses a row that is too long.
    separator, above = _find_header(stream, source, response_names)
    rows = islice(_rows(stream, source, separator), above, None)
    header_line, header = next(rows, (0, []))
    names = _checked_names(header, f"{source}, line {header_line}")
    we_wrote_it, fewest = "lure_reward" in names, _width(header)
    response = find_path(names, *response_names)
    gap = totals_line = 0
    for line, cells in rows:
        # In a table of one column, a quoted empty cell is an empty response.
        if not cells or (len(names) > 1 and not any(map(str.strip, cells))):
            gap = gap or line
            continue
        if gap and len(names) == 1:
            raise ValueError(
                f"{source}, line {gap}: a blank line in a table of one column may or may not be an "
                'empty response. Write "" for one, or remove the line.'
            )
        if cells[1:] == header[1:] and cells[0].strip('\ufeff"') == header[0]:
            continue  # Files that were joined with `cat` each bring their header.
        if len(cells) < fewest or _width(cells) > len(names):
            raise ValueError(
                f"{source}, line {line}: the header has {len(names)} columns but the row "
                f"has {len(cells)}. Put double quotes round text that holds {separator!r} or line "
                "breaks, and remove any notes under the table."
            )
        texts = map(_unescape_formula, cells) if we_wrote_it else cells
        row = {name: _decoded(text) for name, text in zip(names, texts, strict=False) if name}
        is_unanswered = response is not None and row.get(response.column) is None
        totals_line = line if is_unanswered and any(map(_TOTALS_LABEL.fullmatch, cells)) else 0
        yield TextRow(line, sum(map(len, cells)), row)
    if totals_line:
        raise ValueError(
            f"{source}, line {totals_line}: the last row looks like a row of totals, and would be "
            "scored as an empty response. Remove it, or move it up if it is a real row."
        )


def escape_formula(text: str) -> str:
    """The text with an apostrophe in front, if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _find_header(stream: TextIO, source: str, response_names: Sequence[str]) -> tuple[str, int]:
    """The separator, and how many rows stand above the header."""
    named = []
    first_widths: dict[str, int] = {}
    for separator in _SEPARATORS:
        widest = 0
        with suppress(ValueError):  # Under the wrong separator, quotes seem misplaced.
            rows = islice(_rows(stream, source, separator), _MOST_ROWS_ABOVE_HEADER + 1)
            for above, (_, cells) in enumerate(rows):
                width = sum(1 for cell in cells if cell.strip())
                first_widths.setdefault(separator, width)
                # A row no wider than one above it is data that happens to say "response".
                if width > widest and find_path(cells, *response_names):
                    named.append((above, -width, separator))
                    break
                widest = max(widest, width)
    if not named:
        return max(first_widths, key=first_widths.__getitem__, default=","), 0
    above, _, separator = min(named, key=lambda header: header[:2])
    return separator, above


def _rows(stream: TextIO, source: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    stream.seek(0)
    reader, line = csv.reader(stream, delimiter=separator, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{source}, line {line}: the row's quotes do not match ({error}). Close each quoted "
            'cell, and write a quote inside one as "".'
        ) from None


def _checked_names(header: list[str], place: str) -> list[str]:
    """A column with no name, such as the index that pandas writes, is named by its position."""
    used = _width(header)
    names = [x.strip() or (f"column_{at + 1}" if at < used else "") for at, x in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"{place}: two columns are named {repeated[0]!r}. Rename one.")
    return names


def _width(cells: list[str]) -> int:
    """How many cells there are, up to the last one that is filled."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _decoded(cell: str) -> Any:
    """The chat messages or API result that a cell holds as JSON or Python, or else its text."""
    if _SPELLS_DICT.match(cell):
        value = parsed_cell(cell)
        items = value if isinstance(value, list) else [value]
        with suppress(ValueError):  # A model may write any JSON.
            if all(_is_whole_message(item) or choices_in(item) for item in items):
                return value
    return cell or None


def _is_whole_message(item: Any) -> bool:
    return is_message(item) and bool(item.keys() & {"content", "parts", "value", "summary"})
