"""Files that a command writes appear whole or not at all, and never in place of an input."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from lure_hf.tables.sources import SUFFIXES, format_suffix


def check_destinations(
    inputs: Iterable[Path], *outputs: Path | None, page: Path | None = None
) -> None:
    """Refuse, before any work is done, a place that cannot or must not be written to."""
    given, sources = list(filter(None, [*outputs, page])), list(filter(Path.exists, inputs))
    if len({path.resolve() for path in given}) < len(given):
        raise ValueError("Two outputs name the same file. Give each its own.")
    for path in given:
        if not path.parent.is_dir():
            raise ValueError(f"{path}: the folder {path.parent} does not exist.")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path}: you may not write in the folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file.")
        for source in sources if path.exists() else ():
            if path.samefile(source) or path.resolve().is_relative_to(source.resolve()):
                raise ValueError(f"{path} would overwrite the input. Name another file.")
    if page and (format_suffix(page) in SUFFIXES or not _may_be_page(page)):
        raise ValueError(f"{page} would get a page in place of data. Name a .html file.")


def _may_be_page(path: Path) -> bool:
    if not path.exists() or path.suffix.lower() in (".html", ".htm"):
        return True
    with path.open("rb") as file:
        return b"<!doctype html".startswith(file.read(100).lstrip().lower()[:14])


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends without an error."""
    target = path.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=".lure-hf-") as folder:
        draft = Path(folder, target.name)
        with draft.open("wb") as file:
            yield file
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def write_json_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(row, default=str).encode() + b"\n" for row in rows)
