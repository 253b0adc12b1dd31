"""Puts a job into a made-up project, which has a library for it, a function for it, or neither.

`jobs` reads a row. `helpers` makes a project's function from a job, right or subtly wrong.
`choosing` picks what a project has, and `rows` writes the prompt and the reward's fields.
"""

from lure_hf.tasks.projects.rows import PROJECTS, in_projects, project_rows

__all__ = ["PROJECTS", "in_projects", "project_rows"]
