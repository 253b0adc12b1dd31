"""Checks reuse tasks, and has a model write new ones. All of a task's code runs in the sandbox."""

from lure_hf.authoring.checking import check_tasks
from lure_hf.authoring.writing import write_tasks

__all__ = ["check_tasks", "write_tasks"]
