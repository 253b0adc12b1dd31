"""Whether datasets is calling the annotator, which nothing that it passes shows.

For a stream or the numpy format, `map` passes the same dict as Ray Data or a user does, and the two
need opposite replies. Ray Data drops the columns that it does not get back. `map` stores those that
it does get back, which undoes `remove_columns` and rounds a float64 that its numpy format made a
float32. `map` also infers a column's type from its first rows, where every list may be empty.
"""

import sys
from collections.abc import Iterator
from traceback import walk_stack

DATASET, STREAM = "datasets.arrow_dataset", "datasets.iterable_dataset"


def called_by_map() -> bool:
    """Whether the annotator is itself the function that `map` was given."""
    caller = next(module for module in _modules() if not module.startswith(f"{__package__}."))
    return caller in (DATASET, STREAM)


def enclosing_map() -> str | None:
    """`DATASET` or `STREAM` if the call is inside a `map`, even through a user's function."""
    return next((module for module in _modules() if module in (DATASET, STREAM)), None)


def stream_is_inferring_types() -> bool:
    frames = walk_stack(sys._getframe())
    return any(frame.f_code.co_name == "_resolve_features" for frame, _ in frames)


def _modules() -> Iterator[str]:
    frames = walk_stack(sys._getframe(1))
    return (frame.f_globals.get("__name__", "") for frame, _ in frames)
