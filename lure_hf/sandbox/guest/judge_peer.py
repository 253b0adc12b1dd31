"""The judge's end of the connection, which trusts nothing that the submission says.

It keeps expected values on this side, and the test's frames and globals out of reach.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from importlib import import_module
from os import _exit  # Bound now, as a test may patch it.
from types import (
    BuiltinMethodType,
    CodeType,
    FrameType,
    FunctionType,
    MethodType,
    ModuleType,
    TracebackType,
)
from typing import Any, NoReturn

from lure_hf.sandbox.guest import files, output
from lure_hf.sandbox.plan import BROKEN, CHANGE_FILE, ENDED, NEEDS, REFUSED, Plan
from lure_hf.sandbox.wire.channel import MAX_MESSAGE_MB, Channel, MessageTooLargeError
from lure_hf.sandbox.wire.copies import ATOMS, form_name
from lure_hf.sandbox.wire.forms import to_text
from lure_hf.sandbox.wire.mirrors import COMPARISONS, Mirror, MirrorType, is_mirror, link_of
from lure_hf.sandbox.wire.objects import OWN_MODULES, TESTS_MODULE, base_value, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET, Peer

# Tests check a result with these, so their other operand may be an expected value.
_CHECKING_OPERATORS = COMPARISONS | {"__sub__", "__rsub__", "__isub__"}
_CHECKING_METHODS = frozenset(
    "allclose compare endswith eq equal equals isclose isdisjoint isin issubset issuperset ne "  # noqa: SIM905
    "startswith sub subtract".split()
)
_TEST_FRAMEWORKS = ("unittest", "_pytest", "pytest", "lure_hf")
_SIGNATURE_ATTRIBUTES = frozenset(
    f"__{name}__" for name in ("annotations", "code", "defaults", "doc", "func", "kwdefaults")
)
_NEVER_LENT = (FrameType, CodeType, TracebackType)
_LONGEST_NAME = 100
_READ_AHEAD_AFTER, _MOST_READ_AHEAD = 256, 4096


class JudgePeer(Peer):
    """The judge's peer for one submission.

    Attributes:
        violation: Why the running test fails even if it catches every exception.
        raised: The submission's exceptions in the running test, with their lines.
        calls, first_result: How many calls the running test has made, and what the first gave.
        touched: Whether the submission may have changed this process, by setting an attribute or
            having a module imported. The process is then not used again.
        stand_ins: The missing libraries whose use fails a test.
    """

    leads = True

    def __init__(
        self, channel: Channel, caller: Channel, plan: Plan, stand_ins: tuple[str, ...]
    ) -> None:
        super().__init__()
        self.channel, self.caller, self.plan, self.stand_ins = channel, caller, plan, stand_ins
        self.before_call: Callable[[], None] = lambda: None
        self.touched = False
        self._depth = 0
        self._copied: set[int] = set()
        self._notes: dict[str, Any] = {}
        self.begin_test()

    def begin_test(self) -> None:
        self.violation = ""
        self.raised: list[tuple[BaseException, int | None]] = []
        self.calls = 0
        self.first_result: Any = None

    def fail(self, reason: str) -> NoReturn:
        self.violation = self.violation or reason
        raise AssertionError(reason)

    def give_up(self, reason: str, verb: str = BROKEN) -> NoReturn:
        """End at once, so that no `except` in a test can carry on."""
        with suppress(EOFError):
            self.caller.send([verb, reason])
        _exit(0)

    def break_off(self, error: BaseException) -> NoReturn:
        if isinstance(error, EOFError):
            self.give_up(ENDED)
        if isinstance(error, MessageTooLargeError | MemoryError):
            self.give_up(f"gave a result over the limit of {MAX_MESSAGE_MB} MB")
        self.give_up("gave a result that could not be read")

    def request(self, operation: str, handle: int, *arguments: Any) -> Any:
        with self.turn:
            if not self._depth:
                if operation == "call":
                    self.before_call()
                self._trim_table()
            self._depth += 1
            try:
                result = super().request(operation, handle, *arguments)
            except StopIteration as error:
                if operation == "take" or "StopIteration" in self.plan.words:
                    raise
                # Inside `map`, a StopIteration would silently end the test's loop.
                raise RuntimeError("The submission raised StopIteration") from error
            finally:
                self._depth -= 1
            if operation == "call":
                self.first_result = self.first_result if self.calls else result
                self.calls += 1
            return result

    def _trim_table(self) -> None:
        """Stop syncing earlier calls' containers, unless a submission's object may hold them."""
        if self.holds_objects:
            if self.table_is_small:
                return
            self._depth += 1
            try:
                self.request("nothing", NO_TARGET)
            finally:
                self._depth -= 1
        self.forget_containers()
        self._notes["forget"] = True

    def take_notes(self) -> dict[str, Any]:
        notes, self._notes = self._notes, {}
        return notes

    def read_notes(self, notes: dict[str, Any]) -> None:
        output.deliver(notes, self.plan.reads_logs)
        for name in notes.get("refused", ()):
            self.caller.send([REFUSED, str(name)[:_LONGEST_NAME]])
        for name in notes.get("needed", ()):
            if name in self.stand_ins:
                self.violation = f"{NEEDS} {name}"

    def accept_error(self, error: BaseException, line: Any) -> BaseException:
        self.raised.append((error, line if type(line) is int else None))
        return error

    def own_class(self, module: str, name: str) -> type | None:
        """Give the real class only for data and exceptions. Others are unsafe to call here."""
        real = loaded_class(module, name)
        if real is None or _is_framework(module) or _is_framework(real.__module__):
            return None
        return real if _is_data(real) or issubclass(real, BaseException) else None

    def apparent_class(self, kind: Any) -> type:
        real = super().apparent_class(kind)
        # A real instance of a data class would have been copied, so a mirror only claims to be one.
        is_fake = _is_data(real) and not issubclass(real, list | dict | set)
        return kind if is_fake else real

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if issubclass(kind, _NEVER_LENT):
            return None
        if kind is AssertionError:  # Its message may hold an expected value.
            value = AssertionError()
        if not is_mirror(value) and not issubclass(kind, type | BaseException):
            with suppress(Exception):
                data = io.BytesIO()
                _LibraryPickler(data).dump(value)
                self._copied.add(self.lend(value))
                return ["pickle", self.lend(value), to_text(data.getvalue())]
        return super().encode_other(value)

    def perform(self, operation: str, handle: int, arguments: list[Any]) -> Any:
        if operation == CHANGE_FILE:
            if len(arguments) != 4 or not ATOMS.issuperset(map(type, arguments)):
                raise TypeError("A change to a file is four plain values")
            return files.ask(*arguments)
        if operation == "redirect":
            return self._redirect(*arguments)
        target = self.lent[handle]
        # The submission must use its own copy of a library's object. If it could call ours, a
        # method such as `DataFrame.eval` would run its code beside the expected values.
        is_library_class = isinstance(target, type) and target.__module__ not in OWN_MODULES
        if is_library_class or handle in self._copied or handle < 0:
            raise TypeError("This object is not the test's own")
        if operation in ("getattr", "setattr", "delattr"):
            name = arguments[0]
            is_label = operation == "getattr" and _describes(target, name)
            # These methods follow a dotted path in a string, and so could reach private attributes.
            follows_paths = name == "configure_mock" or (
                name in ("format", "format_map") and hasattr(target, "casefold")
            )
            is_open = type(name) is str and not _is_private(target, name) and not follows_paths
            if not (is_label or is_open) or isinstance(target, ModuleType):
                raise AttributeError(name)
            self.touched = True
        return super().perform(operation, handle, arguments)

    def _redirect(self, handle: int, mirror: Any) -> None:
        """Turn a library's object into a mirror of the copy that the submission has changed."""
        original = self.lent[handle]
        if handle not in self._copied or not is_mirror(mirror) or isinstance(original, Enum):
            raise TypeError("Only an object that was copied can stand for its copy")
        self.touched = True
        attributes = vars(original)
        object.__setattr__(original, "__class__", type(mirror))
        attributes.clear()
        object.__setattr__(original, "_link_", link_of(mirror))
        self._mirrors[link_of(mirror).handle] = original

    def operate(self, mirror: Any, method: str, other: Any) -> Any:
        """An operator goes to the submission only if it cannot be carrying an expected value."""
        named = type(mirror)._named_
        if is_mirror(other) and (named or base_value(mirror) is None):
            if method == "__eq__":
                self._reject_if_always_equal(mirror)
            return super().operate(mirror, method, other)
        if named and method not in _CHECKING_OPERATORS:
            return super().operate(mirror, method, other)
        plain = base_value(mirror)
        if plain is None:
            plain = link_of(mirror).ask("contents")
        is_plain = plain is not None and not is_mirror(plain)
        if method == "__contains__":
            return other in plain if is_plain else other in iter(mirror)
        return (
            getattr(plain, method)(other) if is_plain and hasattr(plain, method) else NotImplemented
        )

    def _reject_if_always_equal(self, mirror: Any) -> None:
        try:
            equal = link_of(mirror).ask("special", "__eq__", "nothing equals this")
        except Exception:
            return
        if equal is True or (equal is not NotImplemented and type(equal) in ATOMS and equal):
            self.fail("gave an object that equals everything")

    def may_swallow(self, error: Any) -> bool:
        """Never let the submission's `__exit__` suppress an AssertionError."""
        return not isinstance(error, AssertionError) and not self.violation

    def check_attribute(self, kind: MirrorType, name: str) -> None:
        if name in _CHECKING_METHODS and not kind._named_:
            raise AttributeError(f"{name} would show the submission an expected value")

    def read_ahead(self, taken: int) -> int:
        return 1 if taken < _READ_AHEAD_AFTER else min(taken // 4, _MOST_READ_AHEAD)

    def adopt(self, name: str, value: Any) -> Any:
        """What the tests get for one of the submission's global names."""
        if isinstance(value, MirrorType):
            module, own_name = value._lineage_[0]
            if module not in OWN_MODULES and own_name == name:
                self._import(module)
                return loaded_class(module, name) or value
            if name[:1].isupper():
                type.__setattr__(value, "_named_", True)
        elif issubclass(type(value), Mirror) and type(value)._lineage_[0] == ("builtins", "module"):
            path = value.__name__
            if type(path) is str and path.rpartition(".")[2] == name and path not in OWN_MODULES:
                return self._import(path) or value
        return value

    def _import(self, module: str) -> ModuleType | None:
        self.touched = True
        try:
            return import_module(module)
        except Exception:
            return None


def _describes(target: Any, name: Any) -> bool:
    """Whether the attribute is a name, or what `inspect` reads of a function of the tests' own."""
    is_function = type(target) in (FunctionType, MethodType) and target.__module__ in OWN_MODULES
    return name in ("__name__", "__qualname__") or (is_function and name in _SIGNATURE_ATTRIBUTES)


def _is_private(target: Any, name: str) -> bool:
    """Names with an underscore are private. On a mock, only those of the mock itself are."""
    mock = loaded_class("unittest.mock", "NonCallableMock")
    if mock and issubclass(type(target), mock):
        is_its_own = name.startswith(("__", "_mock", "_spec", "_is_")) or hasattr(mock, name)
        return name.startswith("_") and is_its_own
    return name.startswith("_")


def _is_framework(module: object) -> bool:
    return str(module).partition(".")[0] in _TEST_FRAMEWORKS


def _is_data(kind: type) -> bool:
    return kind in ATOMS or form_name(kind) is not None


class _LibraryPickler(pickle.Pickler):
    """Pickles only what is made of libraries' objects. The test's own stay here, and are lent."""

    def reducer_override(self, value: Any) -> Any:
        # A wrapper or an autospec takes on the module's name of the function that it replaces.
        written_in = (
            value.__globals__.get("__name__", TESTS_MODULE) if type(value) is FunctionType else None
        )
        for module in (type(value).__module__, getattr(value, "__module__", None), written_in):
            if module in OWN_MODULES or _is_framework(module):
                raise pickle.PicklingError
        # A copy of a stream, or of the list behind `results.append`, would hide what is done to it.
        is_method = isinstance(value, MethodType | BuiltinMethodType)
        is_bound = is_method and not isinstance(value.__self__, ModuleType | type | None)
        if is_mirror(value) or is_bound or isinstance(value, Iterator | io.IOBase):
            raise pickle.PicklingError
        return NotImplemented
