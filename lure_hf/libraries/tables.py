"""The index's files. They are sorted text, searched without parsing, so they load quickly."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

DATA = Path(__file__).with_name("data")


def project_key(name: str) -> str:
    """A project's name as PyPI compares it (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


@cache
def about(folder: Path) -> Any:
    """The date, the sources and the digest of the files in a folder."""
    return json.loads((folder / "about.json").read_bytes())


@cache
def _load(table: str) -> bytes:
    return (DATA / f"{table}.tsv").read_bytes()


def find_rows(table: str, key: str) -> Iterator[list[str]]:
    """The rows whose first cell is `key` in any case. A table is sorted by that cell, lowered."""
    text, wanted = _load(table), key.lower()

    def row_at(offset: int) -> str:
        return text[text.rfind(b"\n", 0, offset) + 1 : text.find(b"\n", offset)].decode()

    start = bisect_left(range(len(text)), wanted, key=lambda offset: row_at(offset).lower())
    while start < len(text) and (row := row_at(start)).partition("\t")[0].lower() == wanted:
        yield row.split("\t")
        start += len(row) + 1
