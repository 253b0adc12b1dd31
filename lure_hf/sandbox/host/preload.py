"""Which installed modules a piece of code imports, so that they can be loaded before it runs."""

import pkgutil
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from lure_hf.analysis import Import
from lure_hf.analysis.parser import parse_quietly
from lure_hf.sandbox.host.paths import is_installed
from lure_hf.sandbox.plan import SUBMISSION_FILE
from lure_hf.sandbox.project import Project
from lure_hf.sandbox.suite.names import imports_in

MAX_MODULES = 48
# The parser takes memory by the square of a dotted name's length.
_MOST_CODE, _MOST_DOTS = 1 << 18, 5000
# Importing one of these runs a program, so it is left to the code that asks for it.
_PROGRAMS = frozenset({"__main__", "antigravity", "idlelib", "test", "tests", "this"})
_DOTTED_NAME = re.compile(r"\b(\w+)((?:\.\w+)+)")


def modules_of_code(code: str, folders: tuple[str, ...], project: Project) -> frozenset[str]:
    """What the code imports, or reaches as an attribute of a package that imports on demand."""
    imports = [x for x in _imports(code) if project.allows(x.root)]
    modules = set(modules_on_paths((x.path for x in imports), folders, project))
    bound = {x.name: x.stands_for for x in imports if x.root not in project.modules}
    for name, attributes in set(_DOTTED_NAME.findall(code)) if bound else ():
        for module in _modules_on(bound[name] + attributes, folders) if name in bound else ():
            parent = module.rpartition(".")[0]
            if parent in modules and _imports_on_demand(parent, folders):
                modules.add(module)
    return frozenset(sorted(modules)[:MAX_MODULES])


def modules_on_paths(
    paths: Iterable[str], folders: tuple[str, ...], project: Project
) -> frozenset[str]:
    """The installed modules along dotted paths: `a.b.f` gives `a` and `a.b`.

    A path into the project gives the libraries that the project's files import. It leaves out the
    standard library, which loads quickly, or nearly every project would need its own server.
    """
    roots = {path: path.partition(".")[0] for path in paths}
    if not project.modules.isdisjoint(roots.values()):
        for _, source in project.files:
            imports = _imports(source)
            roots |= {x.path: x.root for x in imports if x.root not in sys.stdlib_module_names}
    wanted = (path for path, root in roots.items() if root not in project.modules)
    return frozenset(module for path in wanted for module in _modules_on(path, folders))


def imported_paths(code: str) -> set[str]:
    return {x.path for x in _imports(code)}


@lru_cache(maxsize=256)  # The same code is often run again, and so are a project's files.
def _imports(code: str) -> list[Import]:
    if "import" not in code or len(code) > _MOST_CODE or code.count(".") > _MOST_DOTS:
        return []
    try:
        return imports_in(parse_quietly(code, SUBMISSION_FILE).body)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return []


def _modules_on(path: str, folders: tuple[str, ...]) -> Iterator[str]:
    module = ""
    for name in path.split("."):
        if name in _PROGRAMS or not _exists(module, name, folders):
            return
        module = f"{module}.{name}" if module else name
        yield module


@lru_cache(maxsize=4096)
def _exists(package: str, name: str, folders: tuple[str, ...]) -> bool:
    if package:
        return name in _submodules(package, folders)
    return name in sys.stdlib_module_names or is_installed(name, folders)


@lru_cache(maxsize=1024)
def _submodules(package: str, folders: tuple[str, ...]) -> frozenset[str]:
    return frozenset(x.name for x in pkgutil.iter_modules(map(str, _folders_of(package, folders))))


@lru_cache(maxsize=1024)
def _imports_on_demand(package: str, folders: tuple[str, ...]) -> bool:
    files = (folder / "__init__.py" for folder in _folders_of(package, folders))
    return any(file.is_file() and b"__getattr__" in file.read_bytes() for file in files)


def _folders_of(package: str, folders: tuple[str, ...]) -> list[Path]:
    roots = (sysconfig.get_path("stdlib"), *folders)
    return [x for root in roots if (x := Path(root, *package.split("."))).is_dir()]
