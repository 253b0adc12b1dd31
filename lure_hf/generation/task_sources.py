"""Reads the tasks to answer: the packaged ones, a user's own, or LibReuseBench's."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lure_hf.generation.libreusebench import from_libreusebench, is_libreusebench
from lure_hf.generation.replies import Messages
from lure_hf.inputs import as_data, is_blank, parsed_cell, plain
from lure_hf.rewards.base import Reward
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS, find_column
from lure_hf.stats import prompt_key
from lure_hf.tables import ReadOptions, open_table
from lure_hf.tasks.loading import SPLITS, task_rows, tasks_version

Task = dict[str, Any]
TaskSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]] | Sequence[str]

# A file of tasks may also hold another model's answers, which must not be taken for the new ones.
_ANSWER_COLUMNS = (*RESPONSE_COLUMNS, *STOP_COLUMNS, "reasoning", "lead_in")


def read_tasks(source: TaskSource, reward: Reward, reading: ReadOptions) -> tuple[list[Task], str]:
    """Tasks that the reward can grade, each with an `id` and a chat `prompt`, and their version."""
    if isinstance(source, str | os.PathLike):
        source = [os.fspath(source)]
    given: list[Any] = source.to_dict("records") if hasattr(source, "iloc") else list(source)  # type: ignore[union-attr]
    if len(given) == 1 and _is_split(given[0]):
        return task_rows(given[0]), tasks_version(given[0])
    tasks: dict[str, Task] = {}
    for number, (place, row) in enumerate(_placed_rows(given, reading), 1):
        try:
            task = _task(row, f"task-{number}", reward)
            if tasks.setdefault(task["id"], task) is not task:
                raise ValueError(f"An earlier task also has the id {task['id']!r}.")
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place}: {error}") from None
    if not tasks:
        raise ValueError("There are no tasks to answer.")
    saved = json.dumps(list(tasks.values()), sort_keys=True, default=str)
    return list(tasks.values()), hashlib.sha256(saved.encode()).hexdigest()[:12]


def _is_split(item: object) -> bool:
    return isinstance(item, str) and item in SPLITS and not Path(item).is_file()


def _placed_rows(given: list[Any], reading: ReadOptions) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for number, item in enumerate(given):
        if isinstance(item, Mapping):
            yield f"Row {number}", item
        elif _is_split(item):
            yield from ((row["id"], row) for row in task_rows(item))
        else:
            with open_table([os.fspath(item)], reading) as table:
                for batch, _ in table.batches():
                    for row, cells in enumerate(zip(*map(batch.column, batch.names), strict=True)):
                        yield batch.place(row), dict(zip(batch.names, cells, strict=True))


def _task(row: Mapping[str, Any], spare_id: str, reward: Reward) -> Task:
    """The columns that we know get their usual names, and the user's others are kept."""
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


def _chat(prompt: Any) -> Messages:
    messages = parsed_cell(prompt)
    if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
        if isinstance(prompt, str) and prompt.strip():
            return [{"role": "user", "content": prompt.strip()}]
        raise ValueError("The prompt must be text, or chat messages with a role and content.")
    if messages[-1]["role"] != "user":
        raise ValueError("The prompt must end with the user's message.")
    return list(map(as_data, messages))


def _is_message(item: object) -> bool:
    return isinstance(item, dict) and "role" in item and "content" in item
