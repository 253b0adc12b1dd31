"""The submission's process. It gets code and arguments, and never a test or an expected value."""

import io
import marshal
import os
import pickle
import sys
import warnings
from binascii import a2b_base64
from contextlib import suppress
from importlib import import_module
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox.guest import process
from lure_hf.sandbox.guest.stand_ins import StandIn, builtins_with_stand_ins, held_by
from lure_hf.sandbox.limits import MAX_OUTPUT_BYTES
from lure_hf.sandbox.meter import count_operations
from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.objects import OWN_MODULES, SUBMISSION_MODULE, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET, Peer

_FILE_NAME = "<submission>"
_SEED = 1
_MAX_WARNINGS = 100
_ABSENT = object()


class _Output(io.RawIOBase):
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


class Submission(Peer):
    """The server makes one, and each process that it forks serves with its own copy."""

    def __init__(self) -> None:
        super().__init__()
        self.module = ModuleType(SUBMISSION_MODULE)
        self.outputs = {"stdout": _Output(), "stderr": _Output()}
        self.warned: list[list[str]] = []
        self.copies: dict[int, tuple[int, bytes]] = {}
        self.unpickled: dict[tuple[int, str], Any] = {}
        self.patched: list[tuple[Any, str, Any]] = []

    def serve(self, channel: Channel) -> NoReturn:
        self.channel = channel
        sys.modules[SUBMISSION_MODULE] = self.module
        self.module.__file__ = os.getcwd() + f"/{SUBMISSION_MODULE}.py"  # noqa: PTH109
        sys.stdout, sys.stderr = self.outputs["stdout"].text, self.outputs["stderr"].text
        warnings.simplefilter("always")
        warnings.showwarning = self._note_warning
        process.seed_generators(_SEED)
        self.turn.acquire()
        while True:
            request = self.receive()
            self.turn.release()  # The code's own threads may call the test's objects meanwhile.
            reply = self.answer(*request)
            self.turn.acquire()
            self.send(*reply)

    def break_off(self, error: BaseException) -> NoReturn:
        os._exit(0)

    def take_notes(self) -> dict[str, Any]:
        notes: dict[str, Any] = {name: output.take() for name, output in self.outputs.items()}
        notes["warnings"], self.warned = self.warned, []
        return {name: note for name, note in notes.items() if note}

    def read_notes(self, notes: dict[str, Any]) -> None:
        if notes.get("forget"):
            self.forget_containers()

    def own_class(self, module: str, name: str) -> type | None:
        if module not in OWN_MODULES:
            with suppress(ImportError):
                import_module(module)
        return loaded_class(module, name)

    def encode_other(self, value: Any) -> Any:
        if type(value) is StandIn and held_by(value) is not value:
            return self.encode(held_by(value))
        if id(value) in self.copies:
            handle, as_received = self.copies[id(value)]
            with suppress(Exception):
                if pickle.dumps(value) == as_received:
                    return ["yours", handle]
        return super().encode_other(value)

    def decode_other(self, tag: str, parts: list[Any]) -> Any:
        if tag != "pickle":
            return super().decode_other(tag, parts)
        handle, data = parts
        if (handle, data) not in self.unpickled:
            value = pickle.loads(a2b_base64(data))  # From the judge. Nothing is pickled to it.
            self.unpickled[handle, data] = value
            self.copies[id(value)] = handle, pickle.dumps(value)
        return self.unpickled[handle, data]

    def report_error(self, error: BaseException) -> tuple[BaseException, int | None]:
        line, trace = None, error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == _FILE_NAME:
                line = trace.tb_lineno
            trace = trace.tb_next
        error.__traceback__ = None  # After a MemoryError, its frames hold the memory.
        return error, line

    def perform(self, operation: str, handle: int, arguments: list[Any]) -> Any:
        if handle == NO_TARGET:
            return getattr(self, f"do_{operation}")(*arguments)
        if operation == "count":
            return count_operations(self.lent[handle], *arguments)
        target = self.lent[handle]
        # The interface holds a raw address, which the judge must never be given.
        if operation == "getattr" and arguments == ["__array__"]:  # noqa: SIM102
            if hasattr(type(target), "__array_interface__"):
                return lambda *_, **__: import_module("numpy").array(target)
        return super().perform(operation, handle, arguments)

    def do_load(
        self,
        code: str,
        setup: bytes | None,
        common: tuple[str, ...],
        wanted: tuple[str, ...],
        limits: tuple[int, int],
        stand_ins: bool,
    ) -> tuple[tuple[str, Any], ...]:
        process.set_limits(*limits, for_good=True)
        namespace = vars(self.module)
        prepared: dict[str, Any] = {"__name__": SUBMISSION_MODULE}
        if setup:
            exec(marshal.loads(setup), prepared)
            # What the code is to define must not be left over from an outline.
            namespace.update(item for item in prepared.items() if item[0] not in wanted)
        if stand_ins:
            namespace["__builtins__"] = builtins_with_stand_ins()
        exec(compile(code, _FILE_NAME, "exec", dont_inherit=True), namespace)
        for name in common:
            redefined = isinstance(namespace.get(name), type)
            self.common[name] = (namespace if redefined else prepared)[name]
        found = self.do_look_up(*wanted)
        prepared.update(found)
        return found

    def do_look_up(self, *names: str) -> tuple[tuple[str, Any], ...]:
        known = {SUBMISSION_MODULE: self.module, **vars(self.module)}
        return tuple((name, known[name]) for name in names if name in known)

    def do_nothing(self) -> None:
        """The message itself brings the containers up to date."""

    def do_repeat(self, function: str, arguments: Any, keywords: Any) -> Any:
        return resolve_name(function)(*arguments, **dict(keywords))

    def do_patch(self, owner: str, name: str, value: Any) -> None:
        target = resolve_name(owner)
        self.patched.append((target, name, vars(target).get(name, _ABSENT)))
        setattr(target, name, value)

    def do_unpatch(self, owner: str, name: str) -> None:
        target = resolve_name(owner)
        latest = max(at for at, (x, y, _) in enumerate(self.patched) if x is target and y == name)
        original = self.patched.pop(latest)[2]
        if original is _ABSENT:
            delattr(target, name)
        else:
            setattr(target, name, original)

    def _note_warning(self, message: Any, category: type, *_: Any, **__: Any) -> None:
        if len(self.warned) < _MAX_WARNINGS:
            built_in = next(base for base in category.__mro__ if base.__module__ == "builtins")
            self.warned.append([built_in.__name__, str(message)])
