"""Files that a command writes appear whole or not at all, and never in place of an input."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO


def check_destinations(paths: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a place that an option cannot or must not write to."""
    given = {option: path for option, path in paths.items() if path}
    if len({path.resolve() for path in given.values()}) < len(given):
        raise ValueError(f"{' and '.join(given)} name the same file. Give each its own.")
    for option, path in given.items():
        if not path.parent.is_dir():
            raise ValueError(f"{option} {path}: the folder {path.parent} does not exist.")
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{option} {path}: you may not write in the folder {path.parent}.")
        if not path.exists():
            continue
        if not path.is_file():
            raise ValueError(f"{option} {path} is a folder or a device. Name a file.")
        if any(path.samefile(x) or path.resolve().is_relative_to(x.resolve()) for x in inputs):
            raise ValueError(f"{option} {path} would overwrite the input. Name another file.")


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
