"""Shows on standard error that a long run is moving."""

import sys
from time import monotonic

_SECONDS_BEFORE_FIRST = 2.0
_SECONDS_APART_IN_TERMINAL = 0.2
_SECONDS_APART_IN_LOG = 10.0


class Progress:
    """One line that rewrites itself in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._in_terminal = sys.stderr.isatty()
        self._started = monotonic()
        self._due = self._started + _SECONDS_BEFORE_FIRST
        self._width = 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)

    def show(self, rows: int, share: float) -> None:
        now = monotonic()
        if now < self._due or not 0 < share < 1:
            return
        minutes, seconds = divmod(round((now - self._started) * (1 - share) / share), 60)
        line = f"Scored {rows:,} rows ({share:.0%}), about {minutes}:{seconds:02} left"
        if self._in_terminal:
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
        self._due = now + (
            _SECONDS_APART_IN_TERMINAL if self._in_terminal else _SECONDS_APART_IN_LOG
        )
