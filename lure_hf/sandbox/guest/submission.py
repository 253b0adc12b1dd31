"""The submission's process. It gets code and arguments, and never a test or an expected value."""

import ast
import marshal
import os
import pickle
import sys
from binascii import a2b_base64
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from operator import attrgetter
from socket import socketpair
from traceback import walk_tb
from types import ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox.guest import files, process
from lure_hf.sandbox.guest.dependencies import DependencyGuard
from lure_hf.sandbox.guest.finders import ProjectFinder, StandInFinder
from lure_hf.sandbox.guest.output import Output
from lure_hf.sandbox.guest.program import Program
from lure_hf.sandbox.guest.randomness import SUBMISSION_SEED, seed_generators
from lure_hf.sandbox.meter import count_operations
from lure_hf.sandbox.plan import CHANGE_FILE, SUBMISSION_FILE, Submitted
from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.objects import OWN_MODULES, SUBMISSION_MODULE, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET, Peer

_exit, _dumps, _loads = os._exit, pickle.dumps, pickle.loads  # A test may patch them.
_ABSENT = object()
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Submission(Peer):
    """The server makes one, and each process that it forks serves with its own copy.

    A request with no target, such as "load", goes to the method that is named like `do_load`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.module = ModuleType(SUBMISSION_MODULE)
        self.output = Output()
        # The libraries' objects that the tests have sent: by id, the judge's handle and the state.
        self.copies: dict[int, tuple[int, bytes | None]] = {}
        self.unpickled: dict[tuple[int, str], Any] = {}
        self.new_copies: list[Any] = []
        self.patched: list[tuple[Any, str, Any]] = []

    def serve(self, channel: Channel) -> NoReturn:
        self.channel = channel
        sys.modules[SUBMISSION_MODULE] = self.module
        self.module.__file__ = f"{files.scratch}/{SUBMISSION_MODULE}.py"
        self.output.capture()
        files.ask = partial(self.request, CHANGE_FILE, NO_TARGET)
        seed_generators(SUBMISSION_SEED)  # Python seeds `random` afresh in each forked process.
        self.turn.acquire()
        while True:
            request = self.receive()
            self.turn.release()  # The code's own threads may call the test's objects meanwhile.
            reply = self.answer(*request)
            self.turn.acquire()
            while self.new_copies:
                # If the code changed its copy, the judge replaces the original with a mirror.
                if self._has_changed(copy := self.new_copies.pop()):
                    with suppress(Exception):
                        self.request("redirect", NO_TARGET, self.copies[id(copy)][0], copy)
            self.send(*reply)

    def break_off(self, error: BaseException) -> NoReturn:
        _exit(0)

    def take_notes(self) -> dict[str, Any]:
        return self.output.take()

    def read_notes(self, notes: dict[str, Any]) -> None:
        if notes.get("forget"):
            self.forget_containers()

    def own_class(self, module: str, name: str) -> type | None:
        if module not in OWN_MODULES:
            with suppress(ImportError):
                import_module(module)
        return loaded_class(module, name)

    def encode_other(self, value: Any) -> Any:
        if id(value) in self.copies and not self._has_changed(value):
            return ["yours", self.copies[id(value)][0]]
        return super().encode_other(value)

    def decode_other(self, tag: str, parts: list[Any]) -> Any:
        if tag != "pickle":
            return super().decode_other(tag, parts)
        handle, data = parts
        if (handle, data) not in self.unpickled:
            value = _loads(a2b_base64(data))  # Safe, as only the judge sends pickles.
            self.unpickled[handle, data] = value
            self.copies[id(value)] = handle, _state(value)
        self.new_copies.append(self.unpickled[handle, data])
        return self.unpickled[handle, data]

    def _has_changed(self, copy: Any) -> bool:
        return _state(copy) != self.copies[id(copy)][1]

    def report_error(self, error: BaseException) -> tuple[BaseException, int | None]:
        lines = _lines_in_traceback(error)
        error.__traceback__ = None  # After a MemoryError, its frames hold the memory.
        return error, lines[-1] if lines else None

    def perform(self, operation: str, handle: int, arguments: list[Any]) -> Any:
        if handle == NO_TARGET:
            return getattr(self, f"do_{operation}")(*arguments)
        target = self.lent[handle]
        if operation == "count":
            return count_operations(target, *arguments)
        # The interface holds a raw address, which the judge must never be given.
        if operation == "getattr" and arguments == ["__array__"]:  # noqa: SIM102
            if hasattr(type(target), "__array_interface__"):
                return lambda *_, **__: import_module("numpy").array(target)
        # `mock.patch` undoes a patch on a mirrored class by deleting the attribute, so the
        # original is kept here and put back then.
        if operation == "setattr" and isinstance(target, type):
            return self.do_patch(target, *arguments)
        may_undo = operation == "delattr" and isinstance(target, type)
        if may_undo and self.do_unpatch(target, *arguments):
            return None
        return super().perform(operation, handle, arguments)

    def do_load(
        self, submitted: bytes, setup: bytes | None, common: Any, wanted: Any, reads_logs: bool
    ) -> tuple[tuple[str, Any], ...]:
        code = self._restrict(submitted)
        if reads_logs:
            self.output.capture_logs()
        namespace = vars(self.module)
        prepared: dict[str, Any] = {"__name__": SUBMISSION_MODULE}
        if setup:
            exec(marshal.loads(setup), prepared)
            # Leave out the set-up code's stubs, so that the submission must define those names.
            namespace.update(item for item in prepared.items() if item[0] not in wanted)
        try:
            exec(_compile(code), namespace)
        except BaseException as error:
            if not self.do_look_up(*wanted):
                raise
            _load_the_rest(code, namespace, error)
        for name in common:
            redefined = isinstance(namespace.get(name), type)
            self.common[name] = (namespace if redefined else prepared)[name]
        found = self.do_look_up(*wanted)
        prepared.update(found)
        return found

    def do_load_program(self, submitted: bytes) -> None:
        self.program = Program(_compile(self._restrict(submitted)), str(self.module.__file__))

    def _restrict(self, marshalled: bytes) -> str:
        """Apply the limits and the project. Returns the code."""
        submitted, note = Submitted(*marshal.loads(marshalled)), self.output.note_name
        process.set_limits(submitted, for_good=True)
        if submitted.files:
            sys.meta_path.insert(0, ProjectFinder(submitted.files))
        if submitted.stand_ins:
            sys.meta_path.append(StandInFinder(submitted.stand_ins, partial(note, "needed")))
        if submitted.allowed is not None:
            guard = DependencyGuard(submitted.allowed, submitted.folders, partial(note, "refused"))
            guard.install(submitted.code)
        return submitted.code

    def do_run_program(self, text: str) -> str:
        return self.program.run(text)

    def do_look_up(self, *names: str) -> tuple[tuple[str, Any], ...]:
        known = {SUBMISSION_MODULE: self.module, **vars(self.module)}
        return tuple((name, known[name]) for name in names if name in known)

    def do_nothing(self) -> None:
        """The judge sends this only to sync containers, which every message does."""

    def do_repeat(self, function: str, arguments: Any, keywords: Any) -> Any:
        return _resolve(function)(*arguments, **dict(keywords))

    def do_set_log_level(self, name: str, level: int) -> None:
        root = _resolve("logging:root")
        (root if name == "root" else root.manager.getLogger(name)).setLevel(level)

    def do_patch(self, owner: str | type, name: str, value: Any) -> None:
        target = _resolve(owner) if isinstance(owner, str) else owner
        original = vars(target).get(name, _ABSENT)
        setattr(target, name, value)
        self.patched.append((target, name, original))

    def do_unpatch(self, owner: str | type, name: str) -> bool:
        """Undo the last patch of this attribute, and say whether there was one."""
        target = _resolve(owner) if isinstance(owner, str) else owner
        for at, (patched, patched_name, original) in reversed(list(enumerate(self.patched))):
            if patched is target and patched_name == name:
                del self.patched[at]
                if original is _ABSENT:
                    delattr(target, name)
                else:
                    setattr(target, name, original)
                return True
        return False


def rehearse() -> None:
    """Call in a server, so that its children find Python's caches filled and its code quickened."""
    asking, answering = Submission(), Submission()
    near_end, far_end = socketpair()
    with near_end, far_end:
        asking.channel, answering.channel = Channel(near_end), Channel(far_end)
        for _ in range(10):
            function = eval(compile("lambda *given: [x for x in given]", SUBMISSION_FILE, "eval"))
            asking.send("call", answering.lend(function), [(b"", [1.5], {"a": {1}}, function), ()])
            answering.send(*answering.answer(*answering.receive()))
            asking.receive()


def _resolve(path: str) -> Any:
    """Find `module:attribute` without `pkgutil`, which calls functions that a test may patch."""
    module, _, attributes = path.partition(":")
    found = import_module(module)
    return attrgetter(attributes)(found) if attributes else found


def _compile(code: str | ast.Module) -> Any:
    return compile(code, SUBMISSION_FILE, "exec", dont_inherit=True)


def _load_the_rest(code: str, namespace: dict[str, Any], error: BaseException) -> None:
    """Go on past an example of use that failed. A definition or an import that fails is fatal."""
    lines = _lines_in_traceback(error)
    if not lines:
        raise error
    body = ast.parse(code).body
    futures = [x for x in body if isinstance(x, ast.ImportFrom) and x.module == "__future__"]
    failure: BaseException | None = error
    for statement in (x for x in body if (x.end_lineno or 0) >= lines[0]):
        if failure is None:
            try:
                exec(_compile(ast.Module([*futures, statement], [])), namespace)
            except BaseException as another:
                failure = another
        if failure and (isinstance(statement, _DEFINITIONS) or isinstance(failure, ImportError)):
            raise failure
        failure = None


def _lines_in_traceback(error: BaseException) -> list[int]:
    """The submission's lines that the error passed through, from the outermost."""
    frames = walk_tb(error.__traceback__)
    return [line for frame, line in frames if frame.f_code.co_filename == SUBMISSION_FILE]


def _state(value: Any) -> bytes | None:
    """Bytes that differ once the object has been changed. A cached property is no change."""
    kind = type(value)
    if getattr(kind, "__hash__") not in (None, object.__hash__):  # noqa: B009
        return b""  # An object that is hashed by its value is immutable.
    with suppress(Exception):
        parts = value.__reduce_ex__(4)
        if isinstance(parts, tuple) and len(parts) > 2 and type(parts[2]) is dict:
            own = parts[2].items()
            kept = {x: y for x, y in own if not isinstance(getattr(kind, x, None), cached_property)}
            return _dumps((parts[1], kept, [list(items or ()) for items in parts[3:5]]))
    with suppress(Exception):
        return _dumps(value)
    return None
