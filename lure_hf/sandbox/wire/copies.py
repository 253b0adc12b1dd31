"""Turns values into tagged plain data and back, keeping both sides' containers in step.

A container travels once, as a numbered entry in a flat table, so cycles, shared parts and any
depth survive. Each message also carries the containers that changed since the one before.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from marshal import dumps
from operator import ne
from typing import Any

from lure_hf.sandbox.wire.algebra import ALGEBRA_FORMS, algebra_form_name
from lure_hf.sandbox.wire.arrays import ARRAY_FORMS
from lure_hf.sandbox.wire.forms import FORMS, Container, Form, Value, is_pytz_zone

ATOMS = frozenset({type(None), bool, int, float, str})
# The libraries whose values are copied, and which the receiver therefore has to import.
COPIED_MODULES = frozenset({"mpmath", "numpy", "pandas", "scipy.sparse", "sympy", "torch"})

_CONTAINER = "@"


@lru_cache(maxsize=256)
def form_name(kind: type) -> str | None:
    """The form in which this class's instances are copied, if they are."""
    if is_pytz_zone(kind):
        return "pytz.zone"
    module = str(kind.__module__)
    for name in (f"{module}.{kind.__name__}", f"{module.partition('.')[0]}.{kind.__name__}"):
        if name in FORMS:
            return name
    # A subclass of an array or a frame travels as the class that it derives from.
    bases = (f"{str(x.__module__).partition('.')[0]}.{x.__name__}" for x in kind.__mro__)
    return next((name for name in bases if name in ARRAY_FORMS), None) or algebra_form_name(kind)


class Copier(ABC):
    """One side's table. A subclass says what becomes of values that have no form."""

    def __init__(self) -> None:
        self.forms: dict[str, Form] = {**FORMS, **ARRAY_FORMS, **ALGEBRA_FORMS}
        self._form_names: dict[type, str | None] = {}
        self._containers: list[tuple[Any, Container]] = []
        self._numbers: dict[int, int] = {}
        self._last_seen: list[bytes] = []
        self._unsent: list[list[Any]] = []
        self._to_check: list[int] = []
        self.received: list[int] = []  # The numbers of the containers in the last message.

    @abstractmethod
    def encode_other(self, value: Any) -> Any: ...

    @abstractmethod
    def encode_nan(self, nan: float) -> Any: ...

    @abstractmethod
    def decode_other(self, tag: str, parts: list[Any]) -> Any: ...

    @abstractmethod
    def find_form(self, kind: type) -> str | None: ...

    @property
    def table_is_small(self) -> bool:
        """Whether it is cheap to look through the table for changes with every message."""
        return len(self._last_seen) <= 32 and sum(map(len, self._last_seen)) <= 8192

    def forget_containers(self) -> None:
        self._containers, self._numbers, self._last_seen = [], {}, []

    def pack(self, values: Iterable[Any], only: Iterable[int] | None = None) -> list[Any]:
        """The values, the containers that are new, and the contents of new and changed ones.

        Looking through a large table for each callback would take quadratic time. So with `only`,
        changes are sought just in those containers and in the values' own.
        """
        everything = range(len(self._containers))
        self._to_check = list(everything if only is None or self.table_is_small else only)
        body = self._encode_all(values)
        contents, checked = [], set()
        for number in self._to_check:  # It grows as we go.
            if number in checked:
                continue
            checked.add(number)
            container, form = self._containers[number]
            parts = self._encode_all(form.parts(container))
            # Unlike ==, these bytes tell 1 from True and 1.0. They are never loaded.
            seen = dumps(parts, 2)
            if seen != self._last_seen[number]:
                self._last_seen[number] = seen
                contents.append([number, parts])
        new, self._unsent = self._unsent, []
        return [body, new, contents]

    def unpack(self, packed: list[Any]) -> list[Any]:
        body, new, contents = packed
        self.received = []
        for name, *made_from in new:
            form = self.forms[name]
            if not isinstance(form, Container):
                raise TypeError(f"{name} is no container")
            self._add(form.make(*self._decode_all(made_from)), form)
        for number, parts in reversed(contents):  # Innermost first, so that members can be hashed.
            container, form = self._containers[number]
            self._last_seen[number] = dumps(parts, 2)
            form.fill(container, self._decode_all(parts))
        return self._decode_all(body)

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in ATOMS:
            return value if value == value else self.encode_nan(value)
        number = self._numbers.get(id(value))
        if number is not None:
            self._to_check.append(number)
            return [_CONTAINER, number]
        if kind not in self._form_names:
            self._form_names[kind] = self.find_form(kind)
        name = self._form_names[kind]
        if name is None:
            return self.encode_other(value)
        form = self.forms[name]
        if isinstance(form, Value):
            return [name, *self._encode_all(form.parts(value))]
        self._unsent.append([name, *self._encode_all(form.make_from(value))])
        self._to_check.append(len(self._containers))
        return [_CONTAINER, self._add(value, form)]

    def decode(self, data: Any) -> Any:
        if type(data) in ATOMS:
            return data
        tag, *parts = data
        if tag == _CONTAINER:
            self.received.append(parts[0])
            return self._containers[parts[0]][0]
        form = self.forms.get(tag)
        if isinstance(form, Value):
            return form.build(self._decode_all(parts))
        return self.decode_other(tag, parts)

    def _add(self, container: Any, form: Container) -> int:
        number = self._numbers[id(container)] = len(self._containers)
        self._containers.append((container, form))
        self._last_seen.append(b"")
        return number

    def _encode_all(self, values: Iterable[Any]) -> list[Any]:
        parts = list(values)
        kinds = set(map(type, parts))
        is_plain = kinds <= ATOMS and not (float in kinds and any(map(ne, parts, parts)))
        return parts if is_plain else list(map(self.encode, parts))

    def _decode_all(self, parts: list[Any]) -> list[Any]:
        return parts if ATOMS.issuperset(map(type, parts)) else list(map(self.decode, parts))
