"""Sorts a table of tasks into those that are sound to train on and those that are not."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lure_hf.authoring.repeats import Jobs
from lure_hf.authoring.soundness import UnsoundError, check_soundness, filled_tests, read_task
from lure_hf.inputs import check_type
from lure_hf.progress import map_with_progress
from lure_hf.rewards.batch import thread_count
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.reuse import ReuseReward, create_reuse_reward
from lure_hf.tables import ReadOptions
from lure_hf.tasks.sources import TASK_READING, Task, TaskSource, placed_rows

if TYPE_CHECKING:
    from datasets import Dataset


@dataclass
class Verdict:
    """A row, with its tests filled in if that was possible, and why it is dropped, if it is."""

    task: Task
    error: UnsoundError | None = None

    @property
    def fault(self) -> str:
        return self.error.fault if self.error else ""

    def with_fault(self) -> Task:
        return self.task | {"fault": self.fault, "fault_detail": getattr(self.error, "detail", "")}


def check_tasks(
    tasks: TaskSource, *, keep_faulty: bool = False, reward: ReuseReward | None = None
) -> "Dataset":
    """The rows that are sound to train on, with their bare calls made into assertions.

    It prints why each other row is dropped.

    Args:
        tasks: A file, a Hub name, a `Dataset`, a DataFrame or dicts, or "train" or "test".
        keep_faulty: Return every row, with the columns `fault` and `fault_detail`, which are empty
            for a sound one.
        reward: The reuse reward that you will train with, if it has options such as
            `library_paths`.
    """
    verdicts = judge(tasks, reuse_reward(reward), TASK_READING)
    if keep_faulty:
        return as_dataset([verdict.with_fault() for verdict in verdicts])
    return as_dataset([verdict.task for verdict in verdicts if not verdict.error])


def reuse_reward(given: Any) -> ReuseReward:
    check_type("reward", given, ReuseReward | None, "one from create_reuse_reward()")
    return given or create_reuse_reward()


def judge(tasks: TaskSource, reward: ReuseReward, reading: ReadOptions) -> list[Verdict]:
    """Prints and returns the verdicts. Of two sound rows that set one job, the first is kept."""
    if not (rows := [row for _, row in placed_rows(tasks, reading)]):
        raise ValueError("There are no tasks to check.")
    verdicts = judge_each(rows, reward)
    jobs, ids = Jobs(), set()
    for verdict in (x for x in verdicts if not x.error):
        verdict.error = jobs.admit(verdict.task)
        if not verdict.error and verdict.task["id"] in ids:
            verdict.error = UnsoundError("the row cannot be read", "An earlier row has its id.")
        ids.add(verdict.task["id"])
    print_verdicts(verdicts)
    return verdicts


def judge_each(rows: Sequence[Mapping[str, Any]], reward: ReuseReward) -> list[Verdict]:
    """Each row's verdict, without comparing the rows with each other."""

    def verdict_on(number: int) -> Verdict:
        spare_id = f"task-{number + 1}"
        task = {**rows[number], "id": str(rows[number].get("id") or spare_id)}
        try:
            task = read_task(rows[number], spare_id, reward)
            task["tests"] = filled_tests(task, reward)
            check_soundness(task, reward)
        except UnsoundError as error:
            return Verdict(task, error)
        except (TypeError, ValueError, RecursionError) as error:
            return Verdict(task, UnsoundError("the row cannot be read", str(error)))
        return Verdict(task)

    # Solutions start with their imports, so in this order the sandbox loads each library once.
    imports = [str(row.get("solution")).replace(".", " ").split()[1:3] for row in rows]
    order = sorted(range(len(rows)), key=imports.__getitem__)
    found = map_with_progress(verdict_on, order, "Checking tasks", thread_count(True))
    return [verdict for _, verdict in sorted(zip(order, found, strict=True))]


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    errors = [(verdict.task["id"], verdict.error) for verdict in verdicts if verdict.error]
    for name, error in errors:
        print(printable(f"{name}: {error}"[:1000]))
    print(f"Kept {len(verdicts) - len(errors):,} of {len(verdicts):,} tasks.")
    for fault, count in Counter(error.fault for _, error in errors).most_common():
        print(f"{count:>6,}  {fault}")


def as_dataset(rows: Sequence[Task]) -> "Dataset":
    """A column whose cells differ in type holds them as JSON text, which the rewards also read."""
    from datasets import Dataset

    columns = {name: [row.get(name) for row in rows] for name in {x: 0 for y in rows for x in y}}
    for name, cells in columns.items():
        if len({type(cell) for cell in cells} - {type(None)}) > 1 and not all(
            isinstance(cell, int | float | None) for cell in cells
        ):
            columns[name] = [x if isinstance(x, str | None) else json.dumps(x) for x in cells]
    return Dataset.from_dict(columns)
