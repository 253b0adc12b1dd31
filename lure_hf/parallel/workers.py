"""The `workers` option that every interface takes, and the ways in which workers fail."""

from importlib.util import find_spec
from typing import Literal

Workers = int | Literal["ray"]


class WorkerDiedError(RuntimeError):
    """Workers kept dying, so the batch has no result."""


class WorkersUnusableError(Exception):
    """Workers cannot start, or cannot run some reward. The caller measures the rows instead."""


def checked_workers(workers: object, option: str = "workers") -> Workers:
    """The option's usual form. Digits may come as text, as they do from a command line."""
    text = str(workers).strip().lower()
    if text.isdecimal() and int(text) > 0:
        return int(text)
    if text != "ray":
        wanted = "a number of processes (1 or more) or 'ray'"
        raise ValueError(f"{option} must be {wanted}, not {workers!r}.")
    if find_spec("ray") is None:
        raise ImportError(f"{option}='ray' needs Ray. Install lure-hf with the extra 'ray'.")
    return "ray"
