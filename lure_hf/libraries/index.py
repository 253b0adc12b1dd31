"""Look-ups in the offline index of real libraries."""

import json
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from lure_hf.libraries.member_tables import members_version
from lure_hf.libraries.tables import DATA, find_rows, project_key

LibraryPolicy = Literal["published", "popular", "any"]

# A row's flags in imports.tsv.
POPULAR = "p"
NAMESPACE = "n"

# No import name is longer, and caching longer ones would let a model's output fill memory.
_LONGEST_NAME = 100
_DEEPEST_PATH = 16
_API_VERSION = re.compile(r"(.+)_v\d[a-z\d]{0,12}")


class Library(NamedTuple):
    """A row of imports.tsv. `project` is blank where it is the import name itself."""

    import_name: str
    flags: str = ""
    project: str = ""


class Project(NamedTuple):
    popular: bool
    import_names: tuple[str, ...]


def libraries_named(import_name: str) -> list[Library]:
    """The library with exactly this import name, or else those that differ from it in case."""
    libraries = [Library(*row) for row in find_rows("imports", import_name)]
    return [library for library in libraries if library.import_name == import_name] or libraries


def _find_exactly(import_name: str) -> Library | None:
    return next((x for x in libraries_named(import_name) if x.import_name == import_name), None)


def find_project(name: str) -> Project | None:
    """What a PyPI project, in any spelling, provides."""
    key = project_key(name)
    for _, flags, import_names in find_rows("projects", key):
        return Project(POPULAR in flags, tuple(import_names.split()))
    # Most projects provide just their own name, and have no row.
    for row in find_rows("imports", key.replace("-", "_")):
        library = Library(*row)
        if not library.project:
            return Project(POPULAR in library.flags, (library.import_name,))
    return None


@lru_cache(maxsize=8192)
def _is_indexed(name: str, policy: LibraryPolicy) -> bool:
    library = _find_exactly(name)
    return library is not None and (policy == "published" or POPULAR in library.flags)


def is_real_library(name: str, policy: LibraryPolicy) -> bool:
    """Whether a top-level import name outside the standard library is a library, case and all."""
    return policy == "any" or (len(name) <= _LONGEST_NAME and _is_indexed(name, policy))


def leading_paths(path: str) -> Iterator[str]:
    """`a`, `a.b`, `a.b.c`; and `google.cloud.pubsub` before its API version `...pubsub_v1`."""
    top_level, *parts = path.split(".", _DEEPEST_PATH)[:_DEEPEST_PATH]
    yield (lead := top_level)
    for part in parts:
        if unversioned := _API_VERSION.fullmatch(part):
            yield f"{lead}.{unversioned[1]}"
        yield (lead := f"{lead}.{part}")


def pip_package(import_name: str) -> str:
    """The project to install for an import: "Pillow" for `PIL` or `PIL.Image`.

    A name that is its own project's comes back unchanged, and so does an unknown one.
    """
    for path in reversed(list(leading_paths(import_name))):
        if library := _find_exactly(path):
            if NAMESPACE in library.flags and path != import_name:
                break  # Some other project provides this part of the namespace.
            return library.project or path
    return import_name


@cache
def _about() -> dict[str, str]:
    about: dict[str, str] = json.loads((DATA / "about.json").read_bytes())
    return about


def index_date() -> str:
    """The month of the index's data, such as "November 2026"."""
    return _about()["date"]


def index_version() -> str:
    """A digest of the index and the table of members, which changes whenever either does."""
    return _about()["version"][:8] + members_version()[:8]
