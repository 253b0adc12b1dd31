"""Reads the packaged tasks, and the user's own from a file or a dataset."""

import os
import tomllib
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lure_hf.envs.repair.rules import REUSE
from lure_hf.envs.repair.tasks import Task, TaskSet, checked_difficulty
from lure_hf.errors import unknown_name
from lure_hf.inputs import is_blank, plain, text_list
from lure_hf.rows import MissingColumnError, find_column
from lure_hf.sandbox import TestsError
from lure_hf.tables import ReadOptions, open_table
from lure_hf.tasks.loading import SPLITS, task_rows

Columns = Mapping[str, str | Sequence[str]]

_RULES_BY_FILE = {"reuse": (REUSE,), "controls": ("no_library", "shorter")}
_SIMPLIFY = (
    " The code works. Make it much shorter, with the same behaviour. If a well-known "
    "library does this job, call it in place of the hand-written code. If a line or two of plain "
    "Python does it, use no library."
)
_REUSE_OR_KEEP = (
    " The code works. If a library does this job, call it in place of the hand-written code. "
    "If none would shorten it, use no library."
)
# Each field, and the columns that it is read from unless the user names one.
_USUAL_COLUMNS = {
    "task_id": ("task_id", "id"),
    "code": ("code",),
    "tests": ("tests", "test"),
    "visible_tests": ("visible_tests",),
    "instructions": ("instructions", "instruction"),
    "solution": ("solution",),
    "entry_point": ("entry_point",),
    "setup": ("setup",),
    "keywords": ("keywords",),
    "rules": ("rules",),
    "difficulty": ("difficulty",),
}
_REQUIRED = ("code", "tests")


@cache
def packaged_tasks() -> TaskSet:
    """The tasks that come with the package."""
    tasks = []
    for name in ("easy", "medium", "hard", "reuse", "controls"):
        with (Path(__file__).with_name("data") / f"{name}.toml").open("rb") as file:
            for task_id, fields in tomllib.load(file).items():
                if name in _RULES_BY_FILE:
                    fields["rules"] = _RULES_BY_FILE[name]
                    fields["instructions"] += _SIMPLIFY
                tasks.append(Task(task_id, **fields))
    return TaskSet(tasks)


def task_set(tasks: Iterable[Task] | None) -> TaskSet:
    if tasks is None:
        return packaged_tasks()
    return tasks if isinstance(tasks, TaskSet) else TaskSet(tasks)


def load_tasks(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    *,
    columns: Columns | None = None,
    difficulty: str | None = None,
) -> TaskSet:
    """Tasks from rows that hold code to revise and its tests.

    Args:
        source: A JSONL, JSON, CSV or Parquet file, a `datasets.Dataset`, a DataFrame or dicts.
            "train" and "test" name the splits of `reuse_tasks`. In rows of their form, the starter
            is `by_hand`.
        columns: The column for each field that goes by another name. Several, as a list or as
            "a+b", are joined. The fields are task_id, code, tests, visible_tests, instructions,
            solution, entry_point, setup, keywords, rules and difficulty.
        difficulty: Gives every task this difficulty. A row without one is "medium".
    """
    if not isinstance(columns, Mapping | None):
        raise TypeError(f"columns must be a dict such as {{'code': 'buggy'}}, not {columns!r}.")
    for name in columns or ():
        if name not in _USUAL_COLUMNS:
            raise ValueError(unknown_name("task field", name, _USUAL_COLUMNS))
    overrides = {} if difficulty is None else {"difficulty": checked_difficulty(difficulty)}
    # A title may stand above a CSV file's header, which is known by the name of the code's column.
    code = (columns or {}).get("code", "code")
    header = [code, *code.split("+"), "by_hand"] if isinstance(code, str) else code
    rows = [(place, _from_reuse_task(row)) for place, row in _placed_rows(source, header)]
    if not rows:
        raise ValueError("There are no rows to make tasks from.")
    available = list(dict.fromkeys(name for _, row in rows for name in row))
    located = {name: _locate(name, columns or {}, available) for name in _USUAL_COLUMNS}
    tasks, unshown = [], []
    for number, (place, row) in enumerate(rows):
        try:
            cells = {name: _cell(row, found) for name, found in located.items()}
            try:
                tasks.append(_task(cells | overrides, f"task-{number}"))
            except TestsError as error:  # If the hidden tests are at fault, it is raised again.
                tasks.append(_task(cells | overrides | {"visible_tests": None}, f"task-{number}"))
                unshown.append(f"{place}: {error}")
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{place}: {error}") from None
    if unshown:
        warnings.warn(
            f"{len(unshown)} of {len(tasks)} tasks show no tests, as theirs cannot be read. "
            f"{unshown[0]}",
            stacklevel=2,
        )
    return TaskSet(tasks)


def _placed_rows(source: Any, header: Sequence[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(source, str) and source in SPLITS and not Path(source).is_file():
        source = task_rows(source, "unstated")
    if isinstance(source, str | os.PathLike):
        yield from _file_rows(str(source), header)
        return
    is_frame = hasattr(source, "iloc")
    for number, row in enumerate(source.to_dict("records") if is_frame else source):
        if not isinstance(row, Mapping):
            raise TypeError(
                f"Each row must be a dict, not {type(row).__name__}. "
                "Of a DatasetDict, give one split."
            )
        yield f"Row {number}", row


def _from_reuse_task(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the starter, the request and the rule that a row for the reuse reward implies."""
    if "by_hand" not in row or "code" in row:
        return row
    libraries = plain(row.get("appropriate_libraries"))
    is_control = not is_blank(libraries) and not text_list(libraries, "appropriate_libraries")
    prompt = plain(row.get("prompt")) or ""
    request = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    implied = {
        "code": row["by_hand"],
        "instructions": request + _REUSE_OR_KEEP,
        "rules": ["no_library" if is_control else REUSE],
    }
    return {**implied, **row}


def _file_rows(path: str, header: Sequence[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    with open_table([path], ReadOptions(header)) as table:
        for batch, _ in table.batches():
            for row, cells in enumerate(zip(*map(batch.column, batch.names), strict=True)):
                yield batch.place(row), dict(zip(batch.names, cells, strict=True))


def _locate(name: str, columns: Columns, available: list[str]) -> list[str]:
    if name not in columns:
        found = find_column(available, *_USUAL_COLUMNS[name])
        if found is None and name in _REQUIRED:
            raise MissingColumnError(name, _USUAL_COLUMNS[name], available)
        return [found] if found else []
    wanted = columns[name]
    if isinstance(wanted, str):
        wanted = [wanted] if find_column(available, wanted) else wanted.split("+")
    located = []
    for column in wanted:
        if (found := find_column(available, column)) is None:
            raise MissingColumnError(name, (column,), available)
        located.append(found)
    return located


def _cell(row: Mapping[str, Any], columns: list[str]) -> Any:
    values = [value for column in columns if (value := plain(row.get(column))) is not None]
    if len(values) < 2:
        return values[0] if values else None
    if not all(isinstance(value, str) for value in values):
        raise TypeError(f"Only text can be joined, and one of {', '.join(columns)} is not text.")
    return "".join(text if text.endswith("\n") else f"{text}\n" for text in values)


def _task(cells: dict[str, Any], spare_id: str) -> Task:
    fields = {name: value for name, value in cells.items() if not is_blank(value)}
    for name in _REQUIRED:
        if name not in fields:
            raise ValueError(f"The task has no {name}.")
    for name in ("difficulty", "entry_point"):
        if name in fields:
            text = str(fields[name]).strip()
            fields[name] = text.lower() if name == "difficulty" else text
    return Task(str(fields.pop("task_id", spare_id)).strip(), **fields)
