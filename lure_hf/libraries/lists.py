"""A user's list of libraries, in any spelling, resolved to the imports that it stands for."""

import re
from functools import lru_cache
from typing import NamedTuple

from lure_hf.libraries.index import NAMESPACE, leading_paths, libraries_named, project_imports
from lure_hf.libraries.stdlib import is_stdlib

_PROJECT_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)


class _Entry(NamedTuple):
    """What one entry stands for. Unless it is `known`, its import names are guesses."""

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


def _comparable(path: str) -> str:
    """Makes `secret_manager` equal `secretmanager`, as a project's name may stand for either."""
    root, _, rest = path.lower().partition(".")
    return f"{root}.{rest.replace('_', '').replace('.', '')}"


def _indexed_spellings(path: str) -> tuple[str, ...]:
    """The path with its top-level name in its true case, if the index has that name."""
    root, dot, rest = path.removesuffix(".py").partition(".")
    return tuple(library.import_name + dot + rest for library in libraries_named(root))


def _guess_import_names(name: str) -> tuple[str, ...]:
    """The import name of a project that the index lacks, by convention."""
    root, _, rest = name.partition("-")
    guesses = [name.replace("-", "_")]
    if rest and any(NAMESPACE in library.flags for library in libraries_named(root)):
        guesses.append(f"{root}.{rest.replace('-', '.')}")
    bare = re.sub(r"(?i)^python-|-(python|py)$", "", name).replace("-", "_")
    if not libraries_named(bare):
        guesses.append(bare)
    return tuple(dict.fromkeys(guesses))


@lru_cache(maxsize=8192)
def _resolve(entry: str) -> _Entry:
    entry = entry.strip()
    name = entry if _is_import_path(entry) else _requirement_name(entry)
    imports = _indexed_spellings(name) if _is_import_path(name) else ()
    if is_stdlib(_root(name)) or (not imports and is_stdlib(_root(name).lower())):
        return _Entry((name,), known=True, stdlib=True)
    # An obscure project called `yaml` or `scipy-stats` does not change what those entries mean.
    provided = project_imports(name, "popular" if imports else "published")
    imports = tuple(dict.fromkeys(provided + imports))
    return _Entry(imports, known=True) if imports else _Entry(_guess_import_names(name))


class LibraryList:
    """The libraries that `appropriate_libraries` or `known_libraries` names.

    Attributes:
        unknown: The entries that the index lacks.
        stdlib: The entries that are in the standard library.
        dotted_roots: The top-level names, in lower case, of entries such as `scipy.stats`.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        entries = {name: _resolve(name) for name in names}
        self.unknown = tuple(name for name, entry in entries.items() if not entry.known)
        self.stdlib = tuple(name for name, entry in entries.items() if entry.stdlib)
        external = [entry for entry in entries.values() if not entry.stdlib]
        paths = {path.lower() for entry in external for path in entry.import_names}
        self._whole_libraries = {path for path in paths if "." not in path}
        self._submodules = {_comparable(path) for path in paths - self._whole_libraries}
        self.dotted_roots = frozenset(map(_root, self._submodules))
        self._listed_paths = {_comparable(lead) for path in paths for lead in leading_paths(path)}
        self._real = {_root(path) for e in external if e.known for path in e.import_names}
        # The index cannot tell us how a private library capitalises its import name.
        self._real_in_any_case = {
            _root(path).lower() for e in external if not e.known for path in e.import_names
        }

    def matches(self, path: str) -> bool:
        """Whether a dotted path, which may run into members, lies in a listed library."""
        root = _root(path).lower()
        return root in self._whole_libraries or (
            root in self.dotted_roots
            and not self._submodules.isdisjoint(map(_comparable, leading_paths(path)))
        )

    def names_member(self, path: str) -> bool:
        """Whether an entry is this very path, or lies within it."""
        return _comparable(path) in self._listed_paths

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
