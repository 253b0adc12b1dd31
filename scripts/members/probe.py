"""Imports one release of a library, and writes down its modules and classes.

This is run as a script by the release's own interpreter, which may be as old as Python 3.7:
`python probe.py request.json result.json`. The result has the form of `graph.Graph`.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import pkgutil
import re
import sys
import warnings
from collections import deque
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

# What a member is, if not a module or class. A `FUNCTION` has no public attributes.
FUNCTION, VALUE, ANYTHING = "()", "=", "?"
MADE_UP = "zq_made_up_name"
# Importing these runs something, or takes long for nothing.
NEVER_IMPORTED = re.compile(
    r"tests?|conftest|setup|examples?|demos?|benchmarks?|bin|scripts|vendored|vendor|externals?"
)


def public(names: Any) -> set[str]:
    return {n for n in names if isinstance(n, str) and n.isidentifier() and n[0] != "_"}


def attempt(function: Any, *arguments: Any) -> Any:
    """The result, or the exception: libraries raise anything, `SystemExit` included."""
    try:
        return function(*arguments)
    except BaseException as error:
        return error


def is_a(value: Any, kind: Any) -> bool:
    """`isinstance` would ask a lazy proxy for its `__class__`, and so load it."""
    return issubclass(type(value), kind)


def listed_names(owner: Any) -> set[str]:
    names = attempt(dir, owner)
    return public(vars(owner)) | public(names if is_a(names, list) else ())


def submodule_names(module: ModuleType) -> set[str]:
    folders = [Path(folder) for folder in vars(module).get("__path__") or ()]
    names = {found.name for found in pkgutil.iter_modules(map(str, folders))}
    # A folder without `__init__.py` can be imported too.
    names |= {inner.name for folder in folders for inner in folder.glob("*") if inner.is_dir()}
    return public(names)


def makes_up_members(owner: Any) -> bool:
    return not is_a(attempt(getattr, owner, MADE_UP), (AttributeError, ImportError))


class Probe:
    def __init__(self, roots: list[str], depth: int, skip: list[str], load_lazy: bool) -> None:
        self.roots = roots
        self.depth = depth
        self.skip = set(skip)
        self.load_lazy = load_lazy
        self.graph: dict[str, dict[str, Any]] = {}
        self._vocabulary: set[str] = set()
        self._failed: set[str] = set()
        self._queue: deque[tuple[Any, str, str]] = deque()
        self._seen: dict[int, tuple[Any, str]] = {}

    def run(self) -> None:
        # Twice, as importing one module can add members to another, or replace them.
        for _ in range(2):
            self._seen.clear()
            top = self._node("", "o")
            for root in sorted(public(self.roots)):
                self._add(top, root, self._import(root), root)
            while self._queue:
                value, name, path = self._queue.popleft()
                describe = self._describe_class if is_a(value, type) else self._describe_module
                describe(value, name, path)
            for module_name, module in list(sys.modules.items()):
                if self._is_own(module_name) and is_a(module, ModuleType):
                    self._vocabulary |= public(vars(module))

    def _is_own(self, module_name: Any) -> bool:
        return is_a(module_name, str) and module_name.partition(".")[0] in self.roots

    def _is_wanted(self, path: str) -> bool:
        return (
            path.count(".") < self.depth
            and path not in self.skip
            and not NEVER_IMPORTED.fullmatch(path.rpartition(".")[2])
        )

    def _import(self, name: str) -> Any:
        if name in self._failed or not self._is_wanted(name):
            return ImportError(name)
        module = attempt(importlib.import_module, name)
        if is_a(module, BaseException):
            print(f"Not judged: {name}: {module!r}", file=sys.__stderr__)
            self._failed.add(name)
        return module if is_a(module, ModuleType) else ImportError(name)

    def _node(self, name: str, flags: str) -> dict[str, Any]:
        empty = {"flags": "", "bases": [], "members": {}, "exported": []}
        node = self.graph.setdefault(name, empty)
        node["flags"] += flags
        return node

    def _visit(self, value: Any, name: str, path: str) -> str:
        return self._seen.get(id(value), (None, ""))[1] or self._enqueue(value, name, path)

    def _enqueue(self, value: Any, name: str, path: str) -> str:
        # Holding the value keeps its id from being reused.
        self._seen[id(value)] = value, name
        self._queue.append((value, name, path))
        return name

    def _visit_class(self, cls: type, path: str) -> str:
        return self._visit(cls, f"{cls.__module__}:{cls.__qualname__}", path)

    def _add(self, node: dict[str, Any], member: str, value: Any, path: str) -> None:
        target = ANYTHING if is_a(value, BaseException) else VALUE
        if is_a(value, ModuleType):
            name = vars(value).get("__name__", "")
            # An extension's submodule may know only the last part of its name.
            own = self._is_own(name) or (sys.modules.get(path) is value and name not in sys.modules)
            wanted = id(value) in self._seen or (own and self._is_wanted(path))
            target = self._visit(value, name, path) if wanted else ANYTHING
        elif is_a(value, type) and self._is_own(getattr(value, "__module__", "")):
            target = self._visit_class(value, path)
        elif is_a(value, FunctionType) and "c" not in node["flags"] and not public(vars(value)):
            target = FUNCTION
        targets = node["members"].setdefault(member, [])
        if target not in targets:
            targets.append(target)

    def _describe_class(self, cls: type, name: str, path: str) -> None:
        node = self._node(name, "co" if makes_up_members(cls) else "c")
        # A class also has the members of its metaclass, such as `mro` and `register`.
        metaclasses = () if issubclass(cls, type) else type(cls).__mro__[:-1]
        parents = [*cls.__mro__[1:-1], *metaclasses]
        node["bases"] += [self._visit_class(parent, path) for parent in parents]
        inherited = {member for parent in parents for member in vars(parent)}
        own = public(vars(cls)) | (listed_names(cls) - inherited)
        for member in sorted(own):
            self._add(node, member, vars(cls).get(member), f"{path}.{member}")

    def _describe_module(self, module: ModuleType, name: str, path: str) -> None:
        kind = type(module)
        special = callable(module) or hasattr(kind, "__getitem__")
        node = self._node(name, "f" if special else "")
        declared = attempt(getattr, module, "__all__")
        declared = public(declared) if is_a(declared, (list, tuple, set)) else None
        submodules = submodule_names(module)
        names = listed_names(module) | (declared or set())
        if "__getattr__" in vars(module) or kind is not ModuleType:
            if makes_up_members(module):
                node["flags"] += "o"
            elif self.load_lazy:
                names |= self._hidden_names(module, names | submodules)
        # Other projects can add to a package that has no `__init__.py`.
        if "__path__" in vars(module) and not vars(module).get("__file__"):
            node["flags"] += "o"
        for member in sorted(names):
            loaded = self.load_lazy or member in vars(module)
            value = attempt(getattr, module, member) if loaded else ImportError(member)
            # A submodule is no attribute until it is imported, which comes next.
            if member not in submodules or not is_a(value, BaseException):
                self._add(node, member, value, f"{path}.{member}")
        # A library can make a module importable without a file, as `os` does `os.path`.
        prefix = path + "."
        registered = [key[len(prefix) :] for key in list(sys.modules) if key.startswith(prefix)]
        for member in sorted(submodules | public(registered)):
            child = f"{path if member in registered else name}.{member}"
            wanted = self._is_wanted(f"{path}.{member}")
            value = self._import(child) if wanted else ImportError(child)
            self._add(node, member, value, f"{path}.{member}")
        exported = public(vars(module)) if declared is None else declared
        node["exported"] = sorted(exported.union(node["exported"]))

    def _hidden_names(self, module: ModuleType, listed: set[str]) -> set[str]:
        """What a `__getattr__` provides without listing it, of all the names in the library."""
        candidates = set(self._vocabulary)
        with contextlib.suppress(OSError, KeyError, TypeError):
            source = Path(vars(module)["__file__"]).read_text(errors="replace")
            candidates |= public(re.findall(r"\w+", source, re.ASCII))
        for value in list(vars(module).values()):
            if type(value) in (dict, set, frozenset, list, tuple):
                candidates |= public(value)
        refusal = type(attempt(getattr, module, MADE_UP))
        return {
            name
            for name in candidates - listed
            if type(attempt(getattr, module, name)) not in (refusal, AttributeError)
        }


def main() -> None:
    request_file, result_file = map(Path, sys.argv[1:])
    request = json.loads(request_file.read_text())
    # Some modules read the command line as they are imported.
    del sys.argv[1:]
    warnings.simplefilter("ignore")
    exec(request.pop("setup"), {})
    probe = Probe(**request)
    probe.run()
    result_file.write_text(json.dumps(probe.graph))
    # A thread that a library started would keep the process alive.
    os._exit(0)


if __name__ == "__main__":
    main()
