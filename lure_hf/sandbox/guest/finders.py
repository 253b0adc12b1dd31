"""Modules that are on no disk: a project's own files, and stand-ins for missing libraries."""

import marshal
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox.plan import SUBMISSION_FILE
from lure_hf.sandbox.wire.mirrors import SPECIAL_METHODS

_USES = {*SPECIAL_METHODS, "__call__", "__instancecheck__", "__mro_entries__", "__fspath__"}


class ProjectFinder:
    """Imports a project's modules from memory, so that no other run can see or change them."""

    def __init__(self, compiled: Mapping[str, tuple[str, bytes]]) -> None:
        self.compiled, self.was_used = compiled, False

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        path = self.compiled[name][0] if name in self.compiled else ""
        has_children = any(other.startswith(f"{name}.") for other in self.compiled)
        if not (path or has_children):
            return None
        self.was_used = True
        is_package = has_children or path.endswith("/__init__.py")
        spec = ModuleSpec(name, self, origin=path, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = bool(path)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.compiled:
            exec(marshal.loads(self.compiled[module.__name__][1]), vars(module))


class StandInFinder:
    """Lets missing libraries be imported, and reports it if the code then uses one."""

    def __init__(self, libraries: tuple[str, ...], report: Callable[[str], None]) -> None:
        def use(module: ModuleType, *_: Any, **__: Any) -> NoReturn:
            report(library := module.__name__.partition(".")[0])
            raise ModuleNotFoundError(f"No module named {library!r}", name=library)

        def look_up(module: ModuleType, name: str) -> NoReturn:
            # On an AttributeError, `from a import b` imports a.b, which is another stand-in.
            if sys._getframe(1).f_globals.get("__name__", "").startswith(("importlib", "_frozen")):
                raise AttributeError(name)
            if name.startswith("__") and sys._getframe(1).f_code.co_filename != SUBMISSION_FILE:
                raise AttributeError(name)
            use(module)

        methods = dict.fromkeys(_USES - {"__repr__", "__hash__", "__eq__"}, use)
        self.libraries = libraries
        self.kind = type("StandIn", (ModuleType,), {**methods, "__getattr__": look_up})

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.libraries:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Any:
        return self.kind(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """A stand-in is empty."""
