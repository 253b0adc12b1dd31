"""Files that a command writes appear whole or not at all, and never in place of an input."""

import codecs
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from lure_hf.tables.sources import SUFFIXES, format_suffix


def check_destinations(paths: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a place that an option cannot or must not write to."""
    given = {option: path for option, path in paths.items() if path}
    if len({path.resolve() for path in given.values()}) < len(given):
        raise ValueError("Two outputs name the same file. Give each its own.")
    for option, path in given.items():
        if not path.parent.is_dir():
            raise ValueError(f"{path}: the folder {path.parent} does not exist.")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path}: you may not write in the folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Name a file.")
        if any(_is_within(path, place) for place in inputs):
            raise ValueError(f"{path} would overwrite the input. Name another file.")
        if option.endswith("html") and (format_suffix(path) in SUFFIXES or not _may_be_page(path)):
            raise ValueError(f"{path} would get a page in place of data. Name a .html file.")


def _is_within(path: Path, place: Path) -> bool:
    return path.exists() and (
        path.samefile(place) or path.resolve().is_relative_to(place.resolve())
    )


def _may_be_page(path: Path) -> bool:
    if not path.exists() or path.suffix.lower() in (".html", ".htm"):
        return True
    with path.open("rb") as file:
        start = file.read(1024).removeprefix(codecs.BOM_UTF8).lstrip().lower()
    return not start or start.startswith((b"<!doctype html", b"<html"))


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
