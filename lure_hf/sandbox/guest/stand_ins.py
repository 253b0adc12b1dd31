"""Inert replacements for libraries, to show whether code needs them."""

import builtins
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from opcode import opname
from types import FunctionType
from typing import Any

from lure_hf.sandbox.wire.mirrors import OPERATORS

_NOTHING: Any = object()
# What a value that was only wrapped, as by `np.array(result)`, is unwrapped with.
_UNWRAPPERS = frozenset({"astype", "copy", "item", "to_list", "to_numpy", "tolist", "values"})


class StandIn:
    """Accepts anything and computes nothing.

    It leaves the code's own work intact: it gives back a function that it decorates and the other
    operand of a sum, and holds on to the first argument of a call in case that is asked for again.
    """

    def __init__(self, held: Any = _NOTHING, unwraps: bool = False) -> None:
        vars(self).update(_held_=held, _unwraps_=unwraps)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if self._unwraps_:
            return self
        if len(arguments) == 1 and isinstance(arguments[0], FunctionType | type):
            return arguments[0]
        return StandIn(held_by(arguments[0]) if arguments else _NOTHING)

    def __getattr__(self, name: str) -> Any:
        return StandIn(self._held_, unwraps=True) if name in _UNWRAPPERS else StandIn()

    def __getitem__(self, key: Any) -> Any:
        with suppress(Exception):
            return self._held_[key]
        return StandIn()

    def __iter__(self) -> Iterator[Any]:
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        items: list[Any] = _converted(self, list, [])
        if opname[operation] == "UNPACK_SEQUENCE" and len(items) != count:
            items = [StandIn() for _ in range(count)]
        return iter(items)

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()

    def __format__(self, specification: str) -> str:
        return str(_converted(self, lambda held: format(held, specification), ""))


def held_by(value: Any) -> Any:
    """The value that a stand-in wraps, or else the value itself."""
    return value._held_ if type(value) is StandIn and value._held_ is not _NOTHING else value


def _converted(stand_in: StandIn, convert: Callable[[Any], Any], fallback: Any) -> Any:
    held = held_by(stand_in)
    if type(held) is not StandIn:
        with suppress(Exception):
            return convert(held)
    return fallback


def _define(names: str, method: Callable[..., Any]) -> None:
    for name in names.split():
        setattr(StandIn, f"__{name}__", method)


for _name in OPERATORS:
    _define(f"{_name} r{_name}", lambda self, other: other)
_define("neg pos abs invert round enter next", lambda self, *_: self)
_define("eq lt le gt ge contains", lambda self, other: True)
_define("ne exit instancecheck subclasscheck", lambda self, *_: False)
_define("setitem delitem delattr", lambda self, *_: None)
_define("hash", lambda self: 0)
_define("bool", lambda self: _converted(self, bool, True))
_define("int index", lambda self: _converted(self, int, 0))
_define("float", lambda self: _converted(self, float, 0.0))
_define("len", lambda self: _converted(self, len, 0))
_define("str", lambda self: _converted(self, str, ""))


def builtins_with_stand_ins() -> dict[str, Any]:
    """Built-ins whose `import` gives stand-ins for all but the standard library."""

    def import_stand_in(name: str, *arguments: Any, **keywords: Any) -> Any:
        # The real import comes first: one that failed in the real run must fail in this one too.
        real = __import__(name, *arguments, **keywords)
        importer = sys._getframe(1)
        is_statement = opname[importer.f_code.co_code[importer.f_lasti]] == "IMPORT_NAME"
        if name.partition(".")[0] in sys.stdlib_module_names or not is_statement:
            return real
        members = arguments[2] or ()
        if not all(member == "*" or hasattr(real, member) for member in members):
            return real
        public = [member for member in vars(real) if not member.startswith("_")]
        stand_in = StandIn()
        vars(stand_in)["__all__"] = getattr(real, "__all__", public)
        return stand_in

    return {**vars(builtins), "__import__": import_stand_in}
