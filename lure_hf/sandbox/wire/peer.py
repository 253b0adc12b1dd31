"""One end of the conversation. Either end may ask, and answers the other's questions meanwhile."""

from _thread import RLock
from abc import abstractmethod
from collections import OrderedDict, UserList, UserString, deque
from collections.abc import Callable, Iterable, Mapping, Set
from copy import copy, deepcopy
from inspect import CO_VARARGS, CO_VARKEYWORDS
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.copies import ATOMS
from lure_hf.sandbox.wire.mirrors import SPECIAL_METHODS, MirrorType, link_of
from lure_hf.sandbox.wire.objects import Objects, loaded_class

RETURNED, RAISED = "returned", "raised"
NO_TARGET = -1

_idle_loops: list[Any] = []


class Peer(Objects):
    """A message is a verb, a target's handle, side notes, and packed values."""

    channel: Channel
    leads = False  # Whether this is the judge's end, to whose requests the other's are callbacks.

    def __init__(self) -> None:
        super().__init__()
        self.turn = RLock()

    @abstractmethod
    def break_off(self, error: BaseException) -> NoReturn:
        """End the conversation, which cannot go on after this failure to send or receive."""

    @abstractmethod
    def take_notes(self) -> dict[str, Any]:
        """What the other side should know beside the next message's values."""

    @abstractmethod
    def read_notes(self, notes: dict[str, Any]) -> None: ...

    def request(self, operation: str, handle: int, *arguments: Any) -> Any:
        with self.turn:
            self.send(operation, handle, arguments, None if self.leads else ())
            while True:
                verb, target, values = self.receive()
                if verb == RETURNED:
                    return values[0]
                if verb == RAISED:
                    raise self.accept_error(*values)
                received = self.received
                self.send(*self.answer(verb, target, values), received)

    def send(self, verb: str, handle: int, values: Any, only: Iterable[int] | None = None) -> None:
        try:
            self.channel.send([verb, handle, self.take_notes(), self.pack(values, only)])
        except Exception as error:
            self.break_off(error)

    def receive(self) -> tuple[str, int, list[Any]]:
        try:
            verb, handle, notes, packed = self.channel.receive()
            self.read_notes(notes)
            values = self.unpack(packed)
            if verb in (RETURNED, RAISED) and len(values) != (1 if verb == RETURNED else 2):
                raise ValueError("A reply has the wrong number of values")
            if verb == RAISED and not issubclass(type(values[0]), BaseException):
                raise TypeError("Only an exception can be raised")
        except Exception as error:
            self.break_off(error)
        return verb, handle, values

    def answer(self, operation: str, handle: int, arguments: list[Any]) -> tuple[str, int, Any]:
        try:
            return RETURNED, NO_TARGET, [self.perform(operation, handle, arguments)]
        except BaseException as error:
            return RAISED, NO_TARGET, self.report_error(error)

    def perform(self, operation: str, handle: int, arguments: list[Any]) -> Any:
        return _OPERATIONS[operation](self.lent[handle], *arguments)

    def report_error(self, error: BaseException) -> tuple[BaseException, int | None]:
        """The error to send, and the line that raised it."""
        return error, None

    def accept_error(self, error: BaseException, line: Any) -> BaseException:
        return error

    # What mirrors ask of their peer. `JudgePeer` overrides these with stricter rules.

    def operate(self, mirror: Any, method: str, other: Any) -> Any:
        return link_of(mirror).ask("special", method, other)

    def may_swallow(self, error: Any) -> bool:
        return True

    def check_attribute(self, kind: MirrorType, name: str) -> None:
        return

    def read_ahead(self, taken: int) -> int:
        return 1

    def apparent_class(self, kind: Any) -> type:
        names = (name for name in kind._lineage_ if name[0] not in ("abc", "typing"))
        found = (loaded_class(*name) for name in names)
        return next((real for real in found if real is not None), kind)


def _special(target: Any, method: str, *arguments: Any) -> Any:
    if method not in SPECIAL_METHODS:
        raise AttributeError(method)
    body = next((vars(x) for x in type(target).__mro__ if method in vars(x)), None)
    if body is None or body[method] is None:
        raise TypeError(f"{type(target).__name__!r} object does not support {method}")
    found = body[method]
    bound = found.__get__(target, type(target)) if hasattr(type(found), "__get__") else found
    return bound(*arguments)


def _take(iterator: Any, count: int) -> tuple[tuple[bool, Any], ...]:
    """Up to `count` items, each with whether it was raised. One that might change is the last."""
    taken: list[tuple[bool, Any]] = []
    try:
        while len(taken) < count:
            item = next(iterator)
            taken.append((False, item))
            if not ATOMS.issuperset(map(type, item if type(item) is tuple else [item])):
                break
    except Exception as error:
        if not taken and not isinstance(error, StopIteration):
            raise
        taken.append((True, error))
    return tuple(taken)


def _contents(target: Any) -> Any:
    """The built-in collection that a subclass, a wrapper or a view amounts to, or None."""
    if isinstance(target, Mapping):
        return (OrderedDict if isinstance(target, OrderedDict) else dict)(target.items())
    kinds = ((list | UserList, list), (Set, set), (deque, deque), (UserString, str))
    return next((build(target) for kind, build in kinds if isinstance(target, kind)), None)


def _get_attribute(target: Any, name: str) -> Any:
    value = getattr(target, name)
    if name == "__dict__" and isinstance(target, ModuleType):  # Leave out __builtins__.
        return {key: member for key, member in value.items() if not key.startswith("__")}
    if name != "__code__":
        return value
    # What `inspect` needs for a signature, without the constants, which may be expected values.
    counts = ("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags", "co_name")
    starred = (value.co_flags & (CO_VARARGS | CO_VARKEYWORDS)).bit_count()
    parameters = value.co_argcount + value.co_kwonlyargcount + starred
    outline = {field: getattr(value, field) for field in counts}
    return SimpleNamespace(**outline, co_varnames=value.co_varnames[:parameters])


def _await(awaitable: Any) -> Any:
    """Run it to its end, on a loop that lasts, even while another coroutine waits for a reply."""
    import asyncio

    async def wait() -> Any:
        return await awaitable

    waiting = asyncio._get_running_loop()
    loop = _idle_loops.pop() if _idle_loops else asyncio.new_event_loop()
    asyncio._set_running_loop(None)
    try:
        return loop.run_until_complete(wait())
    finally:
        _idle_loops.append(loop)
        asyncio._set_running_loop(waiting)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda target, arguments, keywords: target(*arguments, **dict(keywords)),
    "getattr": _get_attribute,
    "setattr": setattr,
    "delattr": delattr,
    "dir": dir,
    "copy": copy,
    "deepcopy": deepcopy,
    "special": _special,
    "take": _take,
    "contents": _contents,
    "await": _await,
}
