"""What the submission prints, warns of and logs, on its way to the tests."""

import io
import sys
import warnings
from contextlib import suppress
from typing import Any

from lure_hf.sandbox.limits import MAX_OUTPUT_BYTES
from lure_hf.sandbox.wire.objects import SUBMISSION_MODULE, TESTS_MODULE, loaded_class

_MOST_AT_ONCE = {"warnings": 100, "logs": 10_000, "refused": 100, "needed": 100}


class _Stream(io.RawIOBase):
    """Keeps the start of what is printed, for tests that look at it, and drops the rest."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.room = MAX_OUTPUT_BYTES
        self.text = io.TextIOWrapper(self, "utf-8", "backslashreplace")  # type: ignore[type-var]

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        kept = data[: self.room]
        self.kept += kept
        self.room -= len(kept)
        return len(data)

    def take(self) -> str:
        with suppress(ValueError):  # The code may have closed it.
            self.text.flush()
        text, self.kept = self.kept.decode(errors="replace"), bytearray()
        return text


class Output:
    """Collects it in the submission's process. `deliver` is the other half."""

    def __init__(self) -> None:
        self._streams = {"stdout": _Stream(), "stderr": _Stream()}
        self._events: dict[str, list[Any]] = {}

    def capture(self) -> None:
        sys.stdout, sys.stderr = self._streams["stdout"].text, self._streams["stderr"].text
        warnings.simplefilter("always")
        warnings.showwarning = self._note_warning

    def capture_logs(self) -> None:
        """No handler is added, as `logging.basicConfig` would then do nothing."""
        import logging

        call_handlers = logging.Logger.callHandlers

        def note_record(logger: Any, record: logging.LogRecord) -> None:
            with suppress(Exception):  # A handler does not raise on a bad format either.
                self._note("logs", [record.name, record.levelno, record.getMessage()])
            call_handlers(logger, record)

        logging.Logger.callHandlers = note_record  # type: ignore[method-assign, assignment]

    def take(self) -> dict[str, Any]:
        notes, self._events = self._events, {}
        return notes | {name: text for name, x in self._streams.items() if (text := x.take())}

    def note_name(self, kind: str, name: str) -> None:
        """Tell the judge of a library that was "refused" or "needed"."""
        if name not in self._events.get(kind, ()):
            self._note(kind, name)

    def _note_warning(self, message: Any, category: type, *_: Any, **__: Any) -> None:
        lineage = [[str(base.__module__), base.__name__] for base in category.__mro__]
        self._note("warnings", [lineage, str(message)])

    def _note(self, kind: str, event: object) -> None:
        events = self._events.setdefault(kind, [])
        if len(events) < _MOST_AT_ONCE[kind]:
            events.append(event)


def deliver(notes: dict[str, Any], reads_logs: bool) -> None:
    """Print, warn and log in the judge's process what `Output.take` returned."""
    for stream in ("stdout", "stderr"):
        if stream in notes:
            getattr(sys, stream).write(str(notes[stream]))
    for lineage, message in notes.get("warnings", ()):
        known = filter(None, (loaded_class(*name) for name in lineage))
        category = next((x for x in known if issubclass(x, Warning)), UserWarning)
        with suppress(Exception):  # The tests' filters may make it an error.
            warnings.warn(str(message), category, stacklevel=1)
    for name, level, message in notes.get("logs", ()) if reads_logs else ():
        logging = sys.modules["logging"]
        find = logging.root.manager.getLogger
        if name == SUBMISSION_MODULE and find(TESTS_MODULE).handlers:
            name = TESTS_MODULE  # The tests take themselves and the submission for one module.
        logger = logging.root if name == "root" else find(str(name))
        if logger.hasHandlers():
            logger.handle(logging.LogRecord(logger.name, int(level), "", 0, str(message), (), None))
