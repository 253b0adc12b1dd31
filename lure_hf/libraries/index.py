"""Look-ups in the offline index of real libraries."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, starmap
from typing import Literal, NamedTuple

from lure_hf.libraries.member_tables import MEMBERS
from lure_hf.libraries.tables import DATA, about, find_rows, project_key

LibraryPolicy = Literal["published", "popular", "any"]

# A row's flags in imports.tsv.
POPULAR = "p"
NAMESPACE = "n"

_DEEPEST_PATH = 16
_API_VERSION = re.compile(r"(.+)_v\d[a-z\d]{0,12}")


class Library(NamedTuple):
    """A row of imports.tsv. `project` is blank where it is the import name itself."""

    import_name: str
    flags: str = ""
    project: str = ""


def libraries_named(import_name: str, any_case: bool = True) -> list[Library]:
    """The library with exactly this import name, or else those that differ from it in case."""
    libraries = list(starmap(Library, find_rows("imports", import_name)))
    exact = [library for library in libraries if library.import_name == import_name]
    return libraries if any_case and not exact else exact


def project_imports(name: str, policy: LibraryPolicy) -> tuple[str, ...]:
    """The import names of a PyPI project in any spelling, if the policy takes it to be real."""
    key = project_key(name)
    # Most projects provide just their own name, and have no row among the projects.
    libraries = starmap(Library, find_rows("imports", key.replace("-", "_")))
    own_rows = ([key, x.flags, x.import_name] for x in libraries if not x.project)
    _, flags, import_names = next(chain(find_rows("projects", key), own_rows), ["", "", ""])
    return tuple(import_names.split()) if policy != "popular" or POPULAR in flags else ()


@lru_cache(maxsize=1024)
def is_real_library(name: str, policy: LibraryPolicy) -> bool:
    """Whether a top-level import name outside the standard library is a library, case and all."""
    rows = libraries_named(name, any_case=False)
    return policy == "any" or any(policy == "published" or POPULAR in x.flags for x in rows)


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
        for library in libraries_named(path, any_case=False):
            # Some other project provides a part of a namespace.
            is_elsewhere = NAMESPACE in library.flags and path != import_name
            return import_name if is_elsewhere else library.project or path
    return import_name


def index_date() -> str:
    """The month of the index's data, such as "November 2026"."""
    return str(about(DATA)["date"])


def index_version() -> str:
    """A digest of the index and the table of members, which changes whenever either does."""
    return "".join(about(folder)["version"][:8] for folder in (DATA, MEMBERS))
