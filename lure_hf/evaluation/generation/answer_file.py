"""The JSON Lines file of answers, which grows a row at a time and survives a killed run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

Row = dict[str, Any]

# Every row starts with this, so a row that was cut short can be told from someone else's text.
_ROW_START = b'{"tasks_version": '
_ALWAYS_THERE = {"id", "sample", "response", "model", "tasks_version"}


def first_answer(path: Path) -> Row:
    """The first row of the file, which holds its settings. Empty if there is none."""
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        return _parsed(file.readline()) or {}


def read_answers(file: IO[bytes]) -> list[Row]:
    """The rows of a file from `open_answers`, which is left ready for the next one."""
    file.seek(0)
    rows, line = [], b"\n"
    for number, line in enumerate(file, 1):
        if row := _parsed(line):
            rows.append(row)
        elif not line.endswith(b"\n") and _ROW_START.startswith(line[: len(_ROW_START)]):
            file.truncate(file.tell() - len(line))  # A run was killed while writing it.
            return rows
        elif line.strip():
            raise ValueError(
                f"{file.name}, line {number}, is not an answer that eval saved, so the file is "
                "left as it is. Save to another file, or remove that line."
            )
    if not line.endswith(b"\n"):
        file.write(b"\n")
    return rows


def append_answer(file: IO[bytes], row: Row) -> None:
    line = json.dumps({"tasks_version": row["tasks_version"], **row}, default=str)
    file.write(line.encode() + b"\n")
    file.flush()


@contextmanager
def open_answers(path: Path) -> Iterator[IO[bytes]]:
    """Opens or creates the file, for this run alone. One that is left empty is removed."""
    import fcntl  # Windows has none, and can still use the rest of the package.

    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"Another run is writing to {path}. Wait for it to end.") from None
        except OSError:
            pass  # Some network file systems have no locks.
        try:
            yield file
        finally:
            if not file.seek(0, 2):
                path.unlink()


def _parsed(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) and row.keys() >= _ALWAYS_THERE else None
