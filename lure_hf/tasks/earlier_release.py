"""Lets a file of answers that release 0.2.0 began be finished on the tasks that it began with."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lure_hf.tasks.libreusebench import BENCHMARK
from lure_hf.tasks.loading import task_rows
from lure_hf.tasks.sources import Task


def as_begun(saved: Mapping[str, Any], tasks: list[Task], version: str) -> tuple[list[Task], str]:
    """The tasks to go on with and their digest, for a file whose first answer is `saved`.

    Unless that release began the file with the same source of tasks, they are those given.
    """
    begun = saved["tasks_version"]
    # For the digest of each split in that release, the ids of its tasks in order.
    earlier = json.loads(Path(__file__).with_name("released.json").read_bytes()).get(begun)
    if earlier and any(task.get("job") == saved["id"] for task in tasks):
        by_id = {task["id"]: task for task in task_rows(earlier["split"], "unstated")}
        rows = [by_id[name] for name in earlier["ids"] if name in by_id]
        # The new rows get no columns that the saved ones lack, such as `project`.
        return [{name: row[name] for name in row if name in saved} for row in rows], begun
    # That release, which saved no versions, wrote other tests for the same benchmark.
    is_saved_benchmark = "versions" not in saved and any(
        task.get("benchmark") == BENCHMARK and task["prompt"] == saved.get("prompt")
        for task in tasks
    )
    return tasks, begun if is_saved_benchmark else version
