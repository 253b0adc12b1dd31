"""The JSON Lines file of answers, which grows a row at a time and survives a killed run."""

import json
from collections.abc import Iterator, Mapping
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


class AnswerFile:
    """`rows` holds what was there before, and what has been added since."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.rows: list[Row] = []
        self._path, self._file = path, file
        file.seek(0)
        line = b"\n"
        for number, line in enumerate(file, 1):
            if row := _parsed(line):
                self.rows.append(row)
            elif not line.endswith(b"\n") and _ROW_START.startswith(line[: len(_ROW_START)]):
                file.truncate(file.tell() - len(line))  # A run was killed while writing it.
                return
            elif line.strip():
                raise ValueError(
                    f"{path}, line {number}, is not an answer that eval saved, so the file is left "
                    "as it is. Save to another file, or remove that line."
                )
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def refuse_other_settings(self, settings: Mapping[str, Any]) -> None:
        for row in self.rows:
            if differences := [
                f"{name} {row.get(name)!r}, not {value!r}"
                for name, value in settings.items()
                if row.get(name) != value
            ]:
                raise ValueError(
                    f"{self._path} holds answers with other settings: {'; '.join(differences)}. "
                    "Use its settings to go on with it, or save to another file."
                )

    def add(self, row: Row) -> None:
        line = json.dumps({"tasks_version": row["tasks_version"], **row}, default=str)
        self._file.write(line.encode() + b"\n")
        self._file.flush()
        self.rows.append(row)


@contextmanager
def open_answers(path: Path) -> Iterator[AnswerFile]:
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
            yield AnswerFile(path, file)
        finally:
            if not file.seek(0, 2):
                path.unlink()


def _parsed(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) and row.keys() >= _ALWAYS_THERE else None
