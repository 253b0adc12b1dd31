"""The index's files: sorted text that is searched as it lies, so loading one is a single read."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path

DATA = Path(__file__).with_name("data")


def project_key(name: str) -> str:
    """A project's name as PyPI compares it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def _read(table: str) -> bytes:
    return (DATA / f"{table}.tsv").read_bytes()


def find_rows(table: str, key: str) -> Iterator[list[str]]:
    """The rows whose first cell is `key` in any case. A table is sorted by that cell, lowered."""
    if not key.isascii():
        return
    text = _read(table)
    wanted = key.lower().encode()

    def line_around(offset: int) -> bytes:
        return text[text.rfind(b"\n", 0, offset) + 1 : text.find(b"\n", offset)]

    def key_around(offset: int) -> bytes:
        return line_around(offset).partition(b"\t")[0].lower()

    offset = bisect_left(range(len(text)), wanted, key=key_around)
    while offset < len(text) and key_around(offset) == wanted:
        line = line_around(offset)
        yield line.decode().split("\t")
        offset += len(line) + 1
