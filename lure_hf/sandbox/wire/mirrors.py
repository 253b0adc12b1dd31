"""Local classes whose instances stand for objects that stay in the other process."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, make_dataclass
from typing import Any, cast

# An instance of a subclass of one of these is mirrored with its value, which is then used here.
VALUE_BASES = (int, float, complex, str, bytes, tuple, frozenset)
COMPARISONS = frozenset({"__eq__", "__lt__", "__le__", "__gt__", "__ge__"})
OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()  # noqa: SIM905
_ARITHMETIC = frozenset(
    f"__{side}{name}__" for name in (*OPERATORS, "divmod") for side in ("", "r", "i")
)
_PROTOCOLS = frozenset(
    f"__{name}__"
    for name in (  # noqa: SIM905
        "call len iter next reversed contains getitem setitem delitem enter exit bool hash repr "
        "str format bytes fspath int float complex index round trunc floor ceil abs neg pos invert "
        "aiter anext aenter aexit"
    ).split()
)
SPECIAL_METHODS = COMPARISONS | _ARITHMETIC | _PROTOCOLS
# Only these are forwarded. With __array_interface__, the other process could make numpy read any
# address in this one.
_SPECIAL_ATTRIBUTES = frozenset(
    f"__{name}__"
    for name in (  # noqa: SIM905
        "name qualname doc dict slots annotations defaults wrapped members version array "
        "code func self kwdefaults"
    ).split()
)


@dataclass(slots=True, eq=False, repr=False)
class Link:
    """Where a mirror's original is."""

    peer: Any
    handle: int
    taken: int = 0  # How many items have been taken from it, if it is an iterator.
    ahead: list[tuple[bool, Any]] = field(default_factory=list)

    def ask(self, operation: str, *arguments: Any) -> Any:
        return self.peer.request(operation, self.handle, *arguments)


def link_of(mirror: Any) -> Link:
    link: Link = object.__getattribute__(mirror, "_link_")
    return link


def is_mirror(value: object) -> bool:
    return type(type(value)) is MirrorType


def _get_attribute(link: Link, owner: Any, name: str) -> Any:
    if name.startswith("__") and name.endswith("__") and name not in _SPECIAL_ATTRIBUTES:
        raise AttributeError(name)
    link.peer.check_attribute(owner, name)
    return link.ask("getattr", name)


class MirrorType(type):
    """The type of a mirrored class: calling it makes an instance on the far side."""

    _class_link_: Link
    _lineage_: list[tuple[str, str]]
    _named_: bool

    def __init__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> None:
        if bases and "_class_link_" not in body:
            raise TypeError(f"{name} cannot inherit from a class in the other process")

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        return cls._class_link_.ask("call", arguments, tuple(keywords.items()))

    def __getattr__(cls, name: str) -> Any:
        if name == "_class_link_":
            raise AttributeError(name)
        return _get_attribute(cls._class_link_, cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        cls._class_link_.ask("setattr", name, value)

    def __delattr__(cls, name: str) -> None:
        cls._class_link_.ask("delattr", name)

    def __eq__(cls, other: object) -> bool:
        """Lets a test ask `type(axes) == Axes`."""
        if cls is other or "_class_link_" not in vars(cls) or isinstance(other, MirrorType):
            return cls is other
        is_named_so = getattr(other, "__name__", None) == cls.__name__
        return is_named_so and cls._class_link_.peer.apparent_class(cls) is other

    __hash__ = type.__hash__

    def __bool__(cls) -> bool:
        return True

    # An enumeration's class is a collection.
    def __iter__(cls) -> Iterator[Any]:
        yield from cls._class_link_.ask("special", "__iter__")

    def __len__(cls) -> int:
        return int(cls._class_link_.ask("special", "__len__"))

    def __getitem__(cls, key: Any) -> Any:
        return cls._class_link_.ask("special", "__getitem__", key)


class Mirror(metaclass=MirrorType):
    _named_ = False

    def __getattr__(self, name: str) -> Any:
        return _get_attribute(link_of(self), type(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            link_of(self).ask("setattr", name, value)
        except AttributeError:
            if not (name.startswith("__") and name.endswith("__")):
                raise
            # The judge refuses these. Libraries set them as labels, as pyplot does on `show`.
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        link_of(self).ask("delattr", name)

    def __dir__(self) -> Any:
        return link_of(self).ask("dir")

    def __copy__(self) -> Any:
        return link_of(self).ask("copy")

    def __deepcopy__(self, memo: object) -> Any:
        return link_of(self).ask("deepcopy")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance` falls back on: the library class that the original has, if any."""
        return cast(type, link_of(self).peer.apparent_class(type(self)))


def mirror_body(methods: list[str], fields: list[str], is_tuple: bool) -> dict[str, Any]:
    """The namespace of a mirrored class that has these special methods and record fields."""
    body: dict[str, Any] = {name: _forwarder(name) for name in methods if name in SPECIAL_METHODS}
    if "__eq__" in body:
        body["__ne__"] = _not_equal
    if is_tuple:  # A field named `count` must hide the tuple's method.
        public = ((at, name) for at, name in enumerate(fields) if not name.startswith("_"))
        body |= {name: property(operator.itemgetter(at)) for at, name in public}
    elif fields:  # For `asdict`. With no methods to write, no code is made of the names.
        outline = make_dataclass("Outline", fields, init=False, repr=False, eq=False)
        body["__dataclass_fields__"] = vars(outline)["__dataclass_fields__"]
    for name in ("__doc__", "__dict__"):
        body[name] = property(lambda self, name=name: link_of(self).ask("getattr", name))  # type: ignore[misc]
    return body


def _forwarder(name: str) -> Any:
    def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return link_of(self).ask("call", arguments, tuple(keywords.items()))

    def operate(self: Any, other: Any) -> Any:
        return link_of(self).peer.operate(self, name, other)

    def leave(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
        return forward(self, kind, error, None) and link_of(self).peer.may_swallow(error)

    async def leave_async(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
        return await forward(self, kind, error, None) and link_of(self).peer.may_swallow(error)

    def forward(self: Any, *arguments: Any) -> Any:
        return link_of(self).ask("special", name, *arguments)

    if name in COMPARISONS or name in _ARITHMETIC or name == "__contains__":
        return operate
    chosen: Any = {"__call__": call, "__exit__": leave, "__aexit__": leave_async, "__next__": _next}
    return chosen.get(name, forward)


def _not_equal(self: Any, other: Any) -> Any:
    equal = self.__eq__(other)
    return equal if equal is NotImplemented else not equal


def _next(self: Any) -> Any:
    """A long iterator is read a little ahead, as a round trip for each item would be slow."""
    link = link_of(self)
    if not link.ahead:
        link.ahead = list(reversed(link.ask("take", link.peer.read_ahead(link.taken))))
    link.taken += 1
    raised, item = link.ahead.pop()
    if raised:
        raise item
    return item
