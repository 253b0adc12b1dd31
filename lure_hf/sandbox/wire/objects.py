"""How values with no plain form travel: classes, exceptions, and references to other objects."""

import math
import sys
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import fields as dataclass_fields
from dataclasses import is_dataclass
from enum import Enum
from types import ClassMethodDescriptorType, CoroutineType, MethodType
from typing import Any, cast

from lure_hf.sandbox.wire.copies import Copier, form_name
from lure_hf.sandbox.wire.forms import Value, instance_form
from lure_hf.sandbox.wire.mirrors import (
    SPECIAL_METHODS,
    VALUE_BASES,
    Link,
    Mirror,
    MirrorType,
    is_mirror,
    link_of,
    mirror_body,
)

SUBMISSION_MODULE = "solution"
TESTS_MODULE = "__main__"
OWN_MODULES = (SUBMISSION_MODULE, TESTS_MODULE)

_HEAP_TYPE = 1 << 9
_ASYNC_GENERATOR_STEPS = ("async_generator_asend", "async_generator_athrow")
# A class may be registered as one of these without inheriting from it.
_COLLECTIONS: dict[str, Any] = {"Mapping": Mapping, "Sequence": Sequence, "Set": Set}


def loaded_class(module: str, name: str) -> type | None:
    """A library's class, found with no import and with none of the library's code run."""
    if module == "builtins" and name not in vars(sys.modules[module]):
        kinds = vars(sys.modules["types"]).values()  # Generators, functions and their like.
        return next((x for x in kinds if isinstance(x, type) and x.__name__ == name), None)
    owner = None if module in OWN_MODULES else sys.modules.get(module)
    found = getattr(owner, "__dict__", {}).get(name)
    return found if isinstance(found, type) else None


def base_value(value: Any) -> Any:
    """The built-in value inside an instance of a subclass, whatever that overrides, or None."""
    for base in VALUE_BASES:
        if issubclass(type(value), base):
            if base is frozenset:
                return frozenset(frozenset.__iter__(value))
            parts = cast(Any, base).__getnewargs__(value)
            return complex(*parts) if base is complex else parts[0]
    return None


class Objects(Copier):
    """Lends this side's objects by handle, and mirrors the other side's.

    Attributes:
        common: The classes that the set-up code defined on both sides. Their instances are copied.
    """

    def __init__(self) -> None:
        super().__init__()
        self.common: dict[str, type] = {}
        self.lent: list[Any] = []
        self.holds_objects = False
        self._handles: dict[int, int] = {}
        self._mirrors: dict[int, Any] = {}
        self._borrowed_nans: dict[int, int] = {}
        self._new_classes: list[list[Any]] = []
        self.forms["instance"] = instance_form(
            lambda name: object.__new__(self.common[name]), lambda value: [type(value).__name__]
        )
        self.forms["member"] = Value(
            lambda member: [type(member).__name__, member.name],
            lambda parts: cast(Any, self.common[parts[0]])[parts[1]],
        )
        self.forms["record"] = Value(
            lambda record: [type(record).__name__, *record],
            lambda parts: tuple.__new__(self.common[parts[0]], parts[1:]),
        )

    @abstractmethod
    def own_class(self, module: str, name: str) -> type | None:
        """This side's class to use in place of the other side's class of that name."""

    def find_form(self, kind: type) -> str | None:
        if isinstance(kind, MirrorType):
            return None
        if self._is_common(kind):
            if issubclass(kind, Enum):
                return "member"
            if issubclass(kind, tuple):
                return "record"
            bases = kind.__mro__[:-1]
            if all(x.__flags__ & _HEAP_TYPE and not vars(x).get("__slots__") for x in bases):
                return "instance"
        return form_name(kind)

    def pack(self, values: Any, only: Iterable[int] | None = None) -> list[Any]:
        packed = super().pack(values, only)
        classes, self._new_classes = self._new_classes, []
        return [classes, packed]

    def unpack(self, packed: list[Any]) -> list[Any]:
        classes, rest = packed
        for described in classes:
            self._mirrors[described[0]] = self._mirror_class(described)
        return super().unpack(rest)

    def lend(self, value: Any) -> int:
        if id(value) not in self._handles:
            self._handles[id(value)] = len(self.lent)
            self.lent.append(value)
        return self._handles[id(value)]

    def encode_other(self, value: Any) -> Any:
        kind = type(value)
        if is_mirror(value):
            return ["yours", link_of(value).handle]
        if issubclass(kind, type):
            return self._encode_class(value)
        if issubclass(kind, BaseException):
            return self._encode_error(value)
        if kind is CoroutineType or kind.__name__ in _ASYNC_GENERATOR_STEPS:
            return ["coroutine", self.lend(value)]
        plain = base_value(value)
        return ["object", self.lend(value), self._encode_class(kind), self.encode(plain)]

    def encode_nan(self, nan: float) -> Any:
        """Containers compare a NaN by identity, so each one keeps its own."""
        if id(nan) in self._borrowed_nans:
            return ["yours", self._borrowed_nans[id(nan)]]
        return ["nan", None if nan is math.nan else self.lend(nan)]

    def decode_other(self, tag: str, parts: list[Any]) -> Any:
        tagged: Any = (tag, *parts)
        match tagged:
            case "yours", handle:
                return self.lent[handle]
            case "nan", None:
                return math.nan  # A server makes this the same object as numpy's.
            case "nan", handle:
                nan = self._mirrors.setdefault(handle, float("nan"))
                self._borrowed_nans[id(nan)] = handle
                return nan
            case "common", name:
                return self.common[name]
            case "class", handle:
                mirror = self._mirrors[handle]
                if isinstance(mirror, MirrorType):
                    return self.own_class(*mirror._lineage_[0]) or mirror
                return mirror
            case "object", handle, (_, class_handle), value:
                if handle not in self._mirrors:
                    self._mirrors[handle] = self._mirror(handle, self._mirrors[class_handle], value)
                return self._mirrors[handle]
            case "error", *described:
                return _build_error(map(self.decode, described))
            case "coroutine", handle:
                return _finish(Link(self, handle))
        raise ValueError(f"No value has the tag {tag!r}")

    def _is_common(self, kind: type) -> bool:
        return kind.__name__ in self.common and kind.__module__ in OWN_MODULES

    def _encode_class(self, kind: type) -> list[Any]:
        if "_class_link_" in vars(kind):
            return ["yours", vars(kind)["_class_link_"].handle]
        if self._is_common(kind) and (issubclass(kind, BaseException) or self.find_form(kind)):
            return ["common", kind.__name__]
        if id(kind) not in self._handles:
            bases = [self._encode_class(base) for base in kind.__bases__ if base is not object]
            own = [vars(x) for x in kind.__mro__ if x is not object and x not in VALUE_BASES]
            methods = [x for x in SPECIAL_METHODS if any(body.get(x) is not None for body in own)]
            name = [str(kind.__module__), kind.__name__]
            possible = _COLLECTIONS.items() if "__len__" in methods else ()  # The check is slow.
            registered = [x for x, abstract in possible if issubclass(kind, abstract)]
            described = [*name, bases, methods, _field_names(kind), registered]
            self._new_classes.append([self.lend(kind), *described])
        return ["class", self.lend(kind)]

    def _mirror_class(self, described: list[Any]) -> type:
        handle, module, name, bases, methods, fields, registered = described
        own = self.own_class(module, name)
        if own is not None and issubclass(own, BaseException):
            return own
        parents = [self._mirrors[x[1]] if x[0] == "class" else self.decode(x) for x in bases]
        body: dict[str, Any] = {"_class_link_": Link(self, handle), "__module__": module}
        if errors := tuple(parent for parent in parents if issubclass(parent, BaseException)):
            return type(name, errors, body | {"__str__": _error_text})
        mirrored = [parent for parent in parents if isinstance(parent, MirrorType)]
        body["_lineage_"] = [(module, name), *(x for up in mirrored for x in up._lineage_)]
        if own in VALUE_BASES:
            return MirrorType(name, (Mirror, own), body)
        body |= mirror_body(methods, fields, any(issubclass(up, tuple) for up in mirrored))
        if (module, name) == ("builtins", "function"):  # In a class, it becomes a method.
            body["__get__"] = lambda self, owner, _=None: (
                self if owner is None else MethodType(self, owner)
            )
        if "__hash__" not in body and any(issubclass(up, VALUE_BASES) for up in mirrored):
            body["__hash__"] = lambda self: hash(base_value(self))
        mirror = MirrorType(name, tuple(mirrored) or (Mirror,), body)
        for abstract in registered:
            _COLLECTIONS[abstract].register(mirror)
        return mirror

    def _mirror(self, handle: int, kind: Any, value: Any) -> Any:
        if not isinstance(kind, MirrorType):
            raise TypeError("An object must be of a mirrored class")
        base: Any = next((base for base in VALUE_BASES if issubclass(kind, base)), None)
        mirror = base.__new__(kind, self.decode(value)) if base else cast(Any, object).__new__(kind)
        object.__setattr__(mirror, "_link_", Link(self, handle))
        self.holds_objects = self.holds_objects or kind.__name__ != "function"
        return mirror

    def _encode_error(self, error: BaseException) -> list[Any]:
        arguments, text = error.args, ""
        if isinstance(error, OSError) and error.filename is not None:
            arguments = (*arguments[:2], error.filename)
        with suppress(Exception):
            text = str(error)
        attributes = tuple(item for item in vars(error).items() if not item[0].startswith("__"))
        cause = None if error.__cause__ is error else error.__cause__
        described = (type(error), arguments, text, attributes, cause, _factory_call(error))
        return ["error", *map(self.encode, described)]


def _field_names(kind: type) -> list[str]:
    if is_dataclass(kind):
        return [field.name for field in dataclass_fields(kind)]
    names = getattr(kind, "_fields", None) if issubclass(kind, tuple) else None
    return list(map(str, names)) if isinstance(names, tuple) else []


def _factory_call(error: BaseException) -> tuple[str, Any] | None:
    """The class method, and its arguments, by which pickle would rebuild the error."""
    with suppress(Exception):
        factory, arguments = cast(Any, error.__reduce__())[:2]
        if getattr(factory, "__self__", None) is type(error):
            return factory.__name__, arguments
    return None


def _build_error(described: Iterable[Any]) -> Any:
    kind, arguments, text, attributes, cause, factory_call = described
    if not issubclass(kind, BaseException):
        raise TypeError("An error must be of an exception class")
    # A library's own __init__ may take other arguments than it keeps, or act on them.
    built_in = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    try:
        error = built_in.__new__(kind, *arguments)
    except TypeError:  # The class is compiled, as pydantic's is, and must make its own instances.
        name, parts = factory_call or ("", ())
        is_compiled = isinstance(vars(kind).get(name), ClassMethodDescriptorType)
        error = getattr(kind, name)(*parts) if is_compiled else kind.__new__(kind, *arguments)
    else:
        with suppress(TypeError):
            built_in.__init__(error, *arguments)
    vars(error).update(item for item in attributes if not item[0].startswith("__"))
    if "_class_link_" in vars(kind):
        vars(error)["__text__"] = text
    error.__cause__ = cause
    return error


def _error_text(error: BaseException) -> str:
    return str(vars(error).get("__text__", BaseException.__str__(error)))


async def _finish(link: Link) -> Any:
    return link.ask("await")
