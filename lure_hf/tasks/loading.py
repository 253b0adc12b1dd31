"""Reads the packaged task files into rows for the reuse reward."""

import hashlib
import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lure_hf.errors import unknown_name
from lure_hf.tasks.projects.jobs import words
from lure_hf.tasks.projects.rows import project_rows

if TYPE_CHECKING:
    from datasets import Dataset

SPLITS = ("train", "test")
FILES = sorted((Path(__file__).parent / "data").glob("*.toml"))
_TESTS_HEADER = "from lure_hf.sandbox.matching import matches\n"


def reuse_tasks(split: str, project: str | None = None, seed: int = 0) -> "Dataset":
    """The "train" or "test" tasks, with a chat `prompt` and the fields of the reuse reward.

    Args:
        project: "has_library", "has_helper" or "has_neither" gives each job that can be in such a
            project, and "unstated" every job with no project. By default, "train" has each job
            once, in an even mix of the three stated kinds, and "test" has each job in every kind.
        seed: Each seed gives other names, decoys, orders and wordings.
    """
    from datasets import Dataset

    return Dataset.from_list(task_rows(split, project, seed), split=split)


def task_rows(split: str, project: str | None = None, seed: int = 0) -> list[dict[str, Any]]:
    """The same rows as plain dicts, in a mixed order, so that the first few are a fair sample."""
    kinds = "all" if project is None and split == "test" else project
    rows = project_rows(job_rows(split), kinds, seed)
    return sorted(rows, key=lambda row: hashlib.sha256(row["id"].encode()).digest())


def job_rows(split: str) -> list[dict[str, Any]]:
    """The split's jobs, each with the `helper` line that describes it in a project's outline."""
    if split not in SPLITS:
        raise ValueError(unknown_name("split", split, SPLITS))
    lines = summaries()
    rows = [row for path in FILES for row in read_file(path) if row.pop("split") == split]
    return [row | {"helper": lines.get(row["id"])} for row in rows]


def summaries() -> dict[str, str]:
    """The model-written `name(parameters): summary` of our own jobs, by id."""
    files = Path(__file__).parent.glob("projects/summaries/*.toml")
    return {job: line for path in files for job, line in words(f"summaries/{path.stem}").items()}


def tasks_version(split: str, project: str | None = None, seed: int = 0) -> str:
    """A short digest that changes whenever one of these rows does."""
    return hashlib.sha256(json.dumps(task_rows(split, project, seed)).encode()).hexdigest()[:12]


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
