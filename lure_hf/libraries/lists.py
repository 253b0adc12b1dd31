"""A user's list of libraries, in any spelling, resolved to the imports that it stands for."""

import re
from functools import lru_cache
from typing import NamedTuple

from lure_hf.libraries.index import NAMESPACE, find_libraries, find_project
from lure_hf.libraries.stdlib import is_stdlib
from lure_hf.libraries.tables import project_key

_PROJECT_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)


class _Entry(NamedTuple):
    import_names: tuple[str, ...]
    known: bool = False
    stdlib: bool = False


def _is_import_path(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _root(path: str) -> str:
    return path.partition(".")[0]


def _requirement_name(entry: str) -> str:
    if _PROJECT_NAME.fullmatch(entry):
        return entry
    # Slow to import, and most lists hold plain names.
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(entry).name
    except InvalidRequirement:
        raise ValueError(
            f"{entry!r} is neither an import name (such as 'sklearn' or 'scipy.stats') nor a "
            "requirement (such as 'scikit-learn>=1.4'). Give each library as an entry of its own."
        ) from None


def _as_import(path: str) -> tuple[str, ...]:
    """The path with its top-level name in its true case, if the index has that name."""
    root, dot, rest = path.partition(".")
    return tuple(library.import_name + dot + rest for library in find_libraries(root))


def _guess(name: str) -> _Entry:
    """The import name of a project that the index lacks, by convention."""
    root, *rest = project_key(name).split("-")
    guesses = [name.replace("-", "_")]
    if any(NAMESPACE in library.flags for library in find_libraries(root)):
        guesses.append(".".join([root, *rest]))
    return _Entry(tuple(dict.fromkeys(guesses)))


@lru_cache(maxsize=8192)
def _resolve(entry: str) -> _Entry:
    entry = entry.strip()
    name = entry if _is_import_path(entry) else _requirement_name(entry)
    if is_stdlib(_root(name)):
        return _Entry((name,), known=True, stdlib=True)
    imports = _as_import(name) if _is_import_path(name) else ()
    project = find_project(name)
    if project and (project.popular or not imports):
        return _Entry(project.import_names, known=True)
    return _Entry(imports, known=True) if imports else _guess(name)


class LibraryList:
    """The libraries that `appropriate_libraries` or `known_libraries` names."""

    def __init__(self, names: tuple[str, ...]) -> None:
        entries = {name: _resolve(name) for name in names}
        self.unknown = tuple(name for name, entry in entries.items() if not entry.known)
        self.stdlib = tuple(name for name, entry in entries.items() if entry.stdlib)
        external = [entry for entry in entries.values() if not entry.stdlib]
        self._paths = frozenset(path.lower() for e in external for path in e.import_names)
        self.dotted_roots = frozenset(_root(path) for path in self._paths if "." in path)
        self._real = {_root(path) for e in external if e.known for path in e.import_names}
        # The case of a private library's import name is anyone's guess.
        self._real_in_any_case = {
            _root(path).lower() for e in external if not e.known for path in e.import_names
        }

    def matches(self, path: str) -> bool:
        """Whether a dotted path, which may run into members, lies in a listed library."""
        path = path.lower()
        return any(path == listed or path.startswith(listed + ".") for listed in self._paths)

    def makes_real(self, top_level: str) -> bool:
        """Whether being listed makes this top-level import name a real library."""
        listed = top_level in self._real or top_level.lower() in self._real_in_any_case
        return listed and not is_stdlib(top_level)

    def import_names(self, entry: str) -> tuple[str, ...]:
        """The modules that an entry stands for, the main one first."""
        return _resolve(entry).import_names


@lru_cache(maxsize=4096)
def library_list(names: tuple[str, ...]) -> LibraryList:
    """The resolved list. Raises ValueError for an entry that cannot name a library."""
    return LibraryList(names)
