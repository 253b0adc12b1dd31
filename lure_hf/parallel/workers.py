"""The `workers` option that every interface takes, and the ways in which workers fail."""

from importlib.util import find_spec
from numbers import Integral
from typing import Literal

Workers = int | Literal["ray"]


class WorkerDiedError(RuntimeError):
    """Workers kept dying, so the batch has no result."""


class WorkersUnusableError(Exception):
    """Workers cannot start, or cannot run some reward. The caller measures the rows instead."""


def checked_workers(workers: object, option: str = "workers") -> Workers:
    """The option's usual form. Digits may come as text, as they do from a command line."""
    if type(workers) is int and workers > 0:
        return workers
    if isinstance(workers, str):
        text = workers.strip().lower()
        if text == "ray":
            if find_spec("ray") is None:
                raise ImportError(
                    f"{option}='ray' needs Ray. Install lure-hf with the extra 'ray'."
                )
            return "ray"
        if text.isdecimal():
            workers = int(text)
    cure = f"{option} must be a number of processes (1 or more) or 'ray', not {workers!r}."
    if isinstance(workers, bool) or not isinstance(workers, Integral | str):
        raise TypeError(cure)
    if isinstance(workers, str) or int(workers) < 1:
        raise ValueError(cure)
    return int(workers)
