"""The index's files. They are sorted text, searched without parsing, so they load quickly."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path

DATA = Path(__file__).with_name("data")
_PAGE_BYTES = 2048


def project_key(name: str) -> str:
    """A project's name as PyPI compares it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _load(table: str) -> tuple[bytes, list[int], list[bytes]]:
    """The table's text, the offset of each page's first row, and that row in lower case."""
    text = (DATA / f"{table}.tsv").read_bytes()
    starts = [text.rfind(b"\n", 0, offset) + 1 for offset in range(0, len(text), _PAGE_BYTES)]
    first_rows = [text[start : text.find(b"\n", start)].lower() for start in starts]
    return text, [*starts, len(text)], first_rows


def find_rows(table: str, key: str) -> Iterator[list[str]]:
    """The rows whose first cell is `key` in any case. A table is sorted by that cell, lowered."""
    if not key.isascii():
        return
    text, starts, first_rows = _load(table)
    wanted = key.lower()
    # The first such row is on this page, or opens the next.
    page = max(bisect_left(first_rows, wanted.encode()) - 1, 0)
    nearby = b"\n" + text[starts[page] : starts[page + 1] + len(wanted)].lower()
    found = nearby.find(f"\n{wanted}".encode())
    start = starts[page] + found
    while found >= 0 and (end := text.find(b"\n", start)) >= 0:
        row = text[start:end].decode().split("\t")
        if row[0].lower() != wanted:
            return
        yield row
        start = end + 1
