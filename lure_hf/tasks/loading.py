"""Reads the packaged task files into rows for the reuse reward."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lure_hf.errors import unknown_name

if TYPE_CHECKING:
    from datasets import Dataset

SPLITS = ("train", "test")
FILES = sorted((Path(__file__).parent / "data").glob("*.toml"))
_TESTS_HEADER = "from lure_hf.sandbox.matching import matches\n"


def reuse_tasks(split: str) -> "Dataset":
    """The "train" or "test" tasks, with a chat `prompt` and the fields of the reuse reward."""
    from datasets import Dataset

    return Dataset.from_list(task_rows(split), split=split)


def task_rows(split: str) -> list[dict[str, Any]]:
    """The same rows as plain dicts, in a mixed order, so that the first few are a fair sample."""
    if split not in SPLITS:
        raise ValueError(unknown_name("split", split, SPLITS))
    rows = [row for path in FILES for row in read_file(path) if row.pop("split") == split]
    return sorted(rows, key=lambda row: hashlib.sha256(row["id"].encode()).digest())


def tasks_version(split: str) -> str:
    """A short digest that changes whenever a task of the split does."""
    return hashlib.sha256(json.dumps(task_rows(split)).encode()).hexdigest()[:12]


def read_file(path: Path) -> list[dict[str, Any]]:
    """The rows of one domain's file, each with its `split`."""
    return [
        {
            "id": name,
            "split": task["split"],
            "prompt": [{"role": "user", "content": task["prompt"].strip()}],
            "domain": path.stem,
            "difficulty": task["difficulty"],
            "tests": _TESTS_HEADER + task["tests"],
            "entry_point": task["entry_point"],
            "setup": task.get("setup", ""),
            "solution": task["solution"],
            # A control's solution is already by hand.
            "by_hand": task.get("by_hand", task["solution"]),
            "appropriate_libraries": task["appropriate_libraries"],
        }
        for name, task in tomllib.loads(path.read_text("utf-8")).items()
    ]
