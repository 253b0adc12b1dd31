"""Puts a job into a made-up project, which has a library for it, a function for it, or neither.

`jobs` reads a row. `helpers` makes a project's function from a job, right or subtly wrong.
`choosing` picks what a project has, and `rows` writes the prompt and the reward's fields.
"""
