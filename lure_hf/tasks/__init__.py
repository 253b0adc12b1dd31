"""The reuse tasks: model-written jobs that a library shortens, and controls that need none."""

from lure_hf.tasks.loading import job_rows, reuse_tasks, task_rows, tasks_version
from lure_hf.tasks.projects.rows import in_projects

__all__ = ["in_projects", "job_rows", "reuse_tasks", "task_rows", "tasks_version"]
