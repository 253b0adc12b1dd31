"""The one loader of tasks: the packaged ones, a user's own, or LibReuseBench's.

`placed_rows` only reads, `checked_task` checks one row, and `read_tasks` does both.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lure_hf.inputs import as_data, is_blank, parsed_cell, plain
from lure_hf.rewards.base import Reward
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS, find_column
from lure_hf.stats.prompts import prompt_key
from lure_hf.tables import ReadOptions, Table
from lure_hf.tasks.libreusebench import from_libreusebench, is_libreusebench
from lure_hf.tasks.loading import SPLITS, task_rows, tasks_version

Task = dict[str, Any]
TaskSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Sequence[str]

# A title may stand above a CSV file's header, so the header is found by the name of a column.
TASK_READING = ReadOptions(response_names=("prompt",))
# A file of tasks may also hold another model's answers, which must not be taken for the new ones.
_ANSWER_COLUMNS = (*RESPONSE_COLUMNS, *STOP_COLUMNS, "reasoning", "lead_in")


def read_tasks(
    source: TaskSource,
    reward: Reward,
    reading: ReadOptions = TASK_READING,
    project: str | None = None,
) -> tuple[list[Task], str]:
    """Every row as a checked task, and a digest of them all. An error says where the row is."""
    items = _items(source)
    if len(items) == 1 and _is_split(items[0]):
        return task_rows(items[0], project), tasks_version(items[0], project)
    if project is not None:
        raise ValueError("A kind of project can be chosen only for the test or the train tasks.")
    tasks: dict[str, Task] = {}
    for number, (place, row) in enumerate(placed_rows(items, reading), 1):
        try:
            task = checked_task(row, f"task-{number}", reward)
            if tasks.setdefault(task["id"], task) is not task:
                raise ValueError(f"An earlier task also has the id {task['id']!r}.")
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place}: {error}") from None
    if not tasks:
        raise ValueError("There are no tasks to answer.")
    saved = json.dumps(list(tasks.values()), sort_keys=True, default=str)
    return list(tasks.values()), hashlib.sha256(saved.encode()).hexdigest()[:12]


def placed_rows(
    source: TaskSource, reading: ReadOptions = TASK_READING
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each row as it stands, after where the user finds it, such as "tasks.csv, line 7".

    `source` is "train", "test", a file, a Hub dataset's name, a list of those, a `Dataset`, a
    DataFrame or dicts.
    """
    for number, item in enumerate(_items(source)):
        if isinstance(item, Mapping):
            yield f"Row {number}", item
        elif _is_split(item):
            yield from ((row["id"], row) for row in task_rows(item))
        elif isinstance(item, str | os.PathLike):
            for batch, _ in Table([os.fspath(item)], reading).batches():
                yield from zip(batch.places, batch.rows(), strict=True)
        else:
            raise TypeError(f"Each row must be a dict, not {type(item).__name__}.")


def _items(source: Any) -> list[Any]:
    if isinstance(source, str | os.PathLike):
        return [os.fspath(source)]
    if isinstance(source, Mapping):
        raise TypeError("Give the tasks as a list of rows. Of a DatasetDict, give one split.")
    return list(source.to_dict("records") if hasattr(source, "iloc") else source)


def _is_split(item: object) -> bool:
    return isinstance(item, str) and item in SPLITS and not Path(item).is_file()


def checked_task(row: Mapping[str, Any], spare_id: str, reward: Reward) -> Task:
    """The row with an `id`, a chat `prompt`, the reward's fields and the user's other columns.

    Raises `TypeError` or `ValueError` if the reward could not grade an answer to it.
    """
    cells = {name: plain(cell) for name, cell in row.items()}
    if is_libreusebench(cells):
        cells = from_libreusebench(cells)

    def take(*names: str) -> Any:
        column = find_column(cells, *names)
        return None if column is None else cells.pop(column)

    if find_column(cells, "prompt") is None:
        raise ValueError(f"A task needs a 'prompt'. The columns are: {', '.join(cells)}.")
    task = {"id": prompt_key(take("id", "task_id")) or spare_id, "prompt": _chat(take("prompt"))}
    fields = {field.name: take(field.name, *field.aliases) for field in reward.fields}
    reward.sample("", None, fields)
    others = {x: cell for x, cell in cells.items() if not find_column([x], *_ANSWER_COLUMNS)}
    return {x: cell for x, cell in (task | others | fields).items() if not is_blank(cell)}


def _chat(prompt: Any) -> list[dict[str, Any]]:
    messages = parsed_cell(prompt)
    items = messages if isinstance(messages, list) and messages else [None]
    if not all(isinstance(item, dict) and {"role", "content"} <= item.keys() for item in items):
        if isinstance(prompt, str) and prompt.strip():
            return [{"role": "user", "content": prompt.strip()}]
        raise ValueError("The prompt must be text, or chat messages with a role and content.")
    if messages[-1]["role"] != "user":
        raise ValueError("The prompt must end with the user's message.")
    return list(map(as_data, messages))
