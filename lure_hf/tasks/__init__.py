"""The reuse tasks: model-written jobs that a library shortens, and controls that need none."""

from lure_hf.tasks.loading import reuse_tasks, task_rows, tasks_version

__all__ = ["reuse_tasks", "task_rows", "tasks_version"]
