"""The standard library's types that travel as copies, and how each is taken apart and rebuilt."""

import re
from array import array
from binascii import a2b_base64, b2a_base64
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from itertools import chain
from pathlib import PosixPath, PurePosixPath
from types import SimpleNamespace
from typing import Any, NamedTuple


class Value(NamedTuple):
    """The form of a value that cannot change: `build(parts(value))` equals it."""

    parts: Callable[[Any], Iterable[Any]]
    build: Callable[[list[Any]], Any]


class Container(NamedTuple):
    """The form of a value that can change. It is made empty first, so that it may hold itself."""

    parts: Callable[[Any], Iterable[Any]]
    fill: Callable[[Any, list[Any]], object]
    make: Callable[..., Any]
    make_from: Callable[[Any], Iterable[Any]] = lambda value: ()


Form = Value | Container


def to_text(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def flat_items(mapping: Any) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def fill_mapping(mapping: Any, parts: list[Any]) -> None:
    mapping.clear()
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        mapping[key] = value


def _refill(container: Any, parts: list[Any]) -> None:
    container.clear()
    (container.update if type(container) is set else container.extend)(parts)


def _fill_array(numbers: Any, parts: list[Any]) -> None:
    numbers[:] = array(numbers.typecode, parts)


def _fill_element(element: Any, parts: list[Any]) -> None:
    element.tag, element.attrib, element.text, element.tail, *element[:] = parts


def by_fields(build: Callable[..., Any], *fields: str) -> Value:
    return Value(lambda value: [getattr(value, name) for name in fields], lambda got: build(*got))


def _by_text(kind: Callable[[str], Any]) -> Value:
    return Value(lambda value: [str(value)], lambda parts: kind(str(parts[0])))


def _clock_form(kind: Any, *fields: str) -> Value:
    def parts(moment: Any) -> list[Any]:
        zone = moment.tzinfo
        if zone is not None and not is_portable_zone(zone):
            offset = moment.utcoffset()
            zone = None if offset is None else timezone(offset, moment.tzname() or "")
        return [*(getattr(moment, name) for name in fields), zone, moment.fold]

    return Value(parts, lambda got: kind(*got[:-1], fold=got[-1]))


def is_portable_zone(zone: object) -> bool:
    is_named = type(zone).__name__ == "ZoneInfo" and getattr(zone, "key", None) is not None
    return is_named or type(zone) is timezone or is_pytz_zone(type(zone))


def is_pytz_zone(kind: type) -> bool:
    """pytz makes a class for each zone."""
    return issubclass(kind, tzinfo) and kind.__module__.partition(".")[0] == "pytz"


def _build_pytz_zone(parts: list[Any]) -> Any:
    pytz = __import__("pytz")
    if not parts:
        return pytz.UTC
    return (pytz.tzinfo.unpickler if isinstance(parts[0], str) else pytz.FixedOffset)(*parts)


def imported(module: str, name: str) -> Callable[..., Any]:
    """A constructor whose module is loaded only if it is called."""
    return lambda *parts: getattr(__import__(module), name)(*parts)


def instance_form(make: Callable[..., Any], make_from: Callable[[Any], list[Any]]) -> Container:
    """The form of an object that is no more than its attributes."""
    return Container(
        lambda value: flat_items(vars(value)),
        lambda value, parts: fill_mapping(vars(value), parts),
        make,
        make_from,
    )


def _view_forms(prefix: str, kind: Any) -> dict[str, Form]:
    return {
        f"builtins.{prefix}_keys": Value(iter, lambda keys: kind.fromkeys(keys).keys()),
        f"builtins.{prefix}_values": Value(iter, lambda values: kind(enumerate(values)).values()),
        f"builtins.{prefix}_items": Value(iter, lambda items: kind(items).items()),
    }


_DATE = ("year", "month", "day")
_TIME = ("hour", "minute", "second", "microsecond")

# The keys are a package or module and a class name, so that no module need be imported here.
FORMS: dict[str, Form] = {
    "builtins.list": Container(iter, _refill, list),
    "builtins.dict": Container(flat_items, fill_mapping, dict),
    "builtins.set": Container(iter, _refill, set),
    "builtins.bytearray": Container(
        lambda data: [bytes(data)], lambda data, parts: _refill(data, parts[0]), bytearray
    ),
    "builtins.tuple": Value(iter, tuple),
    "builtins.frozenset": Value(iter, frozenset),
    "builtins.bytes": Value(lambda data: [to_text(data)], lambda parts: a2b_base64(parts[0])),
    "builtins.complex": by_fields(complex, "real", "imag"),
    "builtins.range": by_fields(range, "start", "stop", "step"),
    "builtins.slice": by_fields(slice, "start", "stop", "step"),
    "builtins.ellipsis": by_fields(lambda: ...),
    "builtins.NotImplementedType": by_fields(lambda: NotImplemented),
    **_view_forms("dict", dict),
    **_view_forms("odict", OrderedDict),
    "array.array": Container(iter, _fill_array, array, lambda numbers: [numbers.typecode]),
    "collections.Counter": Container(flat_items, fill_mapping, Counter),
    "collections.OrderedDict": Container(flat_items, fill_mapping, OrderedDict),
    "collections.defaultdict": Container(
        flat_items, fill_mapping, defaultdict, lambda mapping: [mapping.default_factory]
    ),
    "collections.deque": Container(iter, _refill, deque, lambda queue: [(), queue.maxlen]),
    "datetime.date": by_fields(date, *_DATE),
    "datetime.datetime": _clock_form(datetime, *_DATE, *_TIME),
    "datetime.time": _clock_form(time, *_TIME),
    "datetime.timedelta": by_fields(timedelta, "days", "seconds", "microseconds"),
    "datetime.timezone": Value(lambda zone: zone.__getinitargs__(), lambda got: timezone(*got)),
    "decimal.Decimal": _by_text(Decimal),
    "fractions.Fraction": by_fields(Fraction, "numerator", "denominator"),
    "pathlib.PosixPath": _by_text(PosixPath),
    "pathlib.PurePosixPath": _by_text(PurePosixPath),
    "pytz.zone": Value(lambda zone: zone.__reduce__()[1], _build_pytz_zone),
    "re.Pattern": by_fields(re.compile, "pattern", "flags"),
    "types.SimpleNamespace": instance_form(SimpleNamespace, lambda value: []),
    "uuid.UUID": _by_text(imported("uuid", "UUID")),
    "xml.etree.ElementTree.Element": Container(
        lambda element: [element.tag, element.attrib, element.text, element.tail, *element],
        _fill_element,
        lambda: import_module("xml.etree.ElementTree").Element(""),
    ),
    "zoneinfo.ZoneInfo": by_fields(imported("zoneinfo", "ZoneInfo"), "key"),
}
