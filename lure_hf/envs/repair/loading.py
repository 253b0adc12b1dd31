"""Reads the packaged tasks, and the user's own from a file or a dataset."""

import tomllib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lure_hf.envs.repair.rules import NO_LIBRARY, REUSE
from lure_hf.envs.repair.tasks import MAX_STEPS, REUSE_REWARD, Task, TaskSet
from lure_hf.errors import check_known
from lure_hf.inputs import check_type, is_blank, plain, text_list
from lure_hf.parsing.messages import text_of
from lure_hf.rows import MissingColumnError, find_column
from lure_hf.sandbox import TestsError
from lure_hf.tables import ReadOptions
from lure_hf.tasks.sources import TaskSource, checked_task, placed_rows

Columns = Mapping[str, str | Sequence[str]]

_RULES_BY_FILE = {"reuse": (REUSE,), "controls": (NO_LIBRARY, "shorter")}
_SIMPLIFY = (
    " The code works. Make it much shorter, with the same behaviour. If a well-known "
    "library does this job, call it in place of the hand-written code. If a line or two of plain "
    "Python does it, use no library."
)
_REUSE_OR_KEEP = (
    " The code works. If a library does this job, call it in place of the hand-written code. "
    "If none would shorten it, use no library."
)
_REUSE_IN_PROJECT = (
    "\n\nThe code works. If a library or one of the project's functions does this job, call it in "
    "place of the hand-written code. If none does, keep the code as it is."
)
_REUSE_FIELDS = ("prompt", *(field.name for field in REUSE_REWARD.fields))
_FIELDS = ("task_id", "code", "visible_tests", "instructions", "keywords", "rules", "difficulty")
_OTHER_NAMES = {"task_id": ("id",), "tests": ("test",), "instructions": ("instruction",)}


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
    return packaged_tasks() if tasks is None else TaskSet(tasks)


def load_tasks(
    source: TaskSource,
    *,
    columns: Columns | None = None,
    difficulty: str | None = None,
) -> TaskSet:
    """Tasks from rows that hold code to revise and its tests.

    Args:
        source: A JSONL, JSON, CSV or Parquet file, a `datasets.Dataset`, a DataFrame or dicts.
            "train" and "test" name the splits of `reuse_tasks`. In rows of their form, the starter
            is `by_hand`.
        columns: The column for each field that goes by another name, such as {"code": "buggy"}.
            Several columns, as a list or as "a+b", are joined.
        difficulty: Gives every task this difficulty. A row without one is "medium".
    """
    check_type("columns", columns, Mapping | None, "a dict such as {'code': 'buggy'}")
    columns, known = columns or {}, (*_FIELDS, *_REUSE_FIELDS)
    check_known("task field", columns, known)
    overrides = {} if difficulty is None else {"difficulty": difficulty}
    check_known("difficulty", overrides.values(), MAX_STEPS)
    # A title may stand above a CSV file's header, so the header is found by the code's column.
    code = columns.get("code", "code")
    header = [code, *code.split("+"), "by_hand"] if isinstance(code, str) else code
    if not (rows := list(placed_rows(source, ReadOptions(header)))):
        raise ValueError("There are no rows to make tasks from.")
    available = list(dict.fromkeys(name for _, row in rows for name in row))
    located = {name: _locate(name, columns, available) for name in known}
    for name in ("tests",) if located["by_hand"] else ("code", "tests"):
        if not located[name]:
            raise MissingColumnError(name, (name, *_OTHER_NAMES.get(name, ())), available)
    tasks, unshown = [], []
    for number, (place, row) in enumerate(rows):
        try:
            cells = {name: _cell(row, found) for name, found in located.items()} | overrides
            try:
                tasks.append(_task(cells, f"task-{number}"))
            except TestsError as error:  # If the hidden tests are at fault, it is raised again.
                tasks.append(_task(cells | {"visible_tests": None}, f"task-{number}"))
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


def _locate(name: str, columns: Columns, available: list[str]) -> list[str]:
    """The columns that hold a field. Those that the user names must exist."""
    if name not in columns:
        found = find_column(available, name, *_OTHER_NAMES.get(name, ()))
        return [found] if found else []
    wanted = columns[name]
    if isinstance(wanted, str):
        wanted = [wanted] if find_column(available, wanted) else wanted.split("+")
    if missing := tuple(column for column in wanted if not find_column(available, column)):
        raise MissingColumnError(name, missing, available)
    return [find_column(available, column) or column for column in wanted]


def _cell(row: Mapping[str, Any], columns: list[str]) -> Any:
    values = [value for column in columns if (value := plain(row.get(column))) is not None]
    if len(values) < 2:
        return values[0] if values else None
    if not all(isinstance(value, str) for value in values):
        raise TypeError(f"Only text can be joined, and one of {', '.join(columns)} is not text.")
    return "".join(text if text.endswith("\n") else f"{text}\n" for text in values)


def _task(cells: dict[str, Any], spare_id: str) -> Task:
    fields = {name: value for name, value in cells.items() if not is_blank(value)}
    if "by_hand" in fields and "code" not in fields:
        fields = _implied_by_reuse_row(fields) | fields
    for name in ("code", "tests"):
        if name not in fields:
            raise ValueError(f"The task has no {name}.")
    if "difficulty" in fields:
        fields["difficulty"] = str(fields["difficulty"]).strip().lower()
    kept = {name: value for name, value in fields.items() if name not in ("prompt", "by_hand")}
    return Task(str(kept.pop("task_id", spare_id)).strip(), **kept)


def _implied_by_reuse_row(row: dict[str, Any]) -> dict[str, Any]:
    """The starter, the request and the rule of a row that was written for the reuse reward."""
    prompt = checked_task({"prompt": "Simplify the code."} | row, "", REUSE_REWARD)["prompt"]
    in_project = row.get("dependencies") is not None or row.get("files")
    libraries = row.get("appropriate_libraries")
    is_control = libraries is not None and not text_list(libraries, "appropriate_libraries")
    return {
        "code": row["by_hand"],
        "instructions": text_of(prompt[-1]) + (_REUSE_IN_PROJECT if in_project else _REUSE_OR_KEEP),
        "rules": [NO_LIBRARY if is_control else REUSE],
    }
