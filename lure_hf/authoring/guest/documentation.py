"""Imports a library, and describes its public functions and classes."""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import Any

_ENOUGH = 50
_LONGEST_TEXT = 1500
_NOT_FOR_USERS = {"conftest", "main", "setup", "test", "testing", "tests"}


def main(_: dict[str, Any], library: str) -> dict[str, str]:
    """The text for each member, under its shortest dotted name."""
    members: dict[int, tuple[str, Any]] = {}
    level = [import_module(library)]
    while level:
        for module in level:
            for name, value in _members_of(module, library.partition(".")[0]):
                members.setdefault(id(value), (name, value))
        # Where the upper levels offer this much, what lies below them is mostly internal.
        level = [] if len(members) >= _ENOUGH else [x for each in level for x in _submodules(each)]
    documented = [(name, value) for name, value in members.values() if inspect.getdoc(value)]
    shown = documented if 2 * len(documented) > len(members) else members.values()
    return {name: _described(name.rpartition(".")[2], value) for name, value in shown}


def _members_of(module: ModuleType, root: str) -> Iterator[tuple[str, Any]]:
    exported = getattr(module, "__all__", None)
    for name in _public(exported or dir(module)):
        with suppress(Exception):
            value = getattr(module, name)
            home = (getattr(value, "__module__", None) or root).lstrip("_").partition(".")[0]
            is_error = isinstance(value, type) and issubclass(value, BaseException)
            if callable(value) and (exported or home == root.lstrip("_")) and not is_error:
                yield f"{module.__name__}.{name}", value


def _submodules(module: ModuleType) -> Iterator[ModuleType]:
    for name in _public(x.name for x in pkgutil.iter_modules(getattr(module, "__path__", ()))):
        with suppress(Exception, SystemExit):  # It may need an optional dependency.
            yield import_module(f"{module.__name__}.{name}")


def _public(names: Any) -> list[str]:
    return [name for name in names if not name.startswith("_") and name not in _NOT_FOR_USERS]


def _described(name: str, value: Any) -> str:
    text = f"{name}{_signature(value)}\n{inspect.getdoc(value) or ''}"[:_LONGEST_TEXT]
    methods = []
    for member in _public(dir(value)) if isinstance(value, type) else ():
        attribute = getattr(value, member, None)
        is_described = callable(attribute) or inspect.isdatadescriptor(attribute)
        summary = (inspect.getdoc(attribute) or "") if is_described else ""
        methods.append(f"\n.{member}{_signature(attribute)}  " + summary.partition("\n")[0])
    return text + "".join(methods)[:_LONGEST_TEXT]


def _signature(value: Any) -> str:
    try:
        return str(inspect.signature(value))
    except (TypeError, ValueError):
        return ""
