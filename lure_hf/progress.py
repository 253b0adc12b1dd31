"""Shows on standard error that a long run is moving."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

_SECONDS_APART_IN_LOG = 10.0
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@contextmanager
def progress_display(quiet_seconds: float = 0) -> Iterator[Callable[[str, float], None]]:
    """A function that takes a description and the share of the work that is done.

    After `quiet_seconds` it draws a bar in a terminal, and writes a line now and then in a log.
    """
    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task("", total=1, visible=False)
    due = monotonic() + quiet_seconds
    # Results may come in batches, so the pace is measured from the first of them.
    first: tuple[float, float] | None = None

    def show(description: str, share: float) -> None:
        nonlocal due, first
        now = monotonic()
        first = first or ((now, share) if share else None)
        if now < due:
            return
        if bar.console.is_interactive:
            bar.update(task, description=description, completed=share, visible=True)
        elif share < 1:
            left = _time_left(now - first[0], share - first[1], share) if first else ""
            print(description + left, file=sys.stderr, flush=True)
            due = now + _SECONDS_APART_IN_LOG

    with bar if bar.console.is_interactive else nullcontext():
        yield show


def map_with_progress(
    work: Callable[[_Item], _Result], items: Sequence[_Item], doing: str, threads: int
) -> list[_Result]:
    """Each item's result, in order. `doing` opens the progress line, as in "Checking tasks"."""
    results: list[_Result] = []
    with progress_display(quiet_seconds=2) as show, ThreadPoolExecutor(threads) as pool:
        for result in pool.map(work, items):
            results.append(result)
            show(f"{doing}: {len(results):,} of {len(items):,} done", len(results) / len(items))
    return results


def _time_left(seconds_spent: float, gained: float, share: float) -> str:
    if gained <= 0:
        return ""
    minutes, seconds = divmod(round(seconds_spent * (1 - share) / gained), 60)
    return f" ({share:.0%}), about {minutes}:{seconds:02} left"
