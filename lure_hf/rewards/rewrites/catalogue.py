"""What the catalogue says of each library function, apart from its results."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lure_hf.libraries import is_stdlib


class LibraryFunction(NamedTuple):
    """`pip` is None in the standard library. Code that makes one of `calls` is no rewrite of it."""

    name: str
    library: str
    pip: str | None
    calls: frozenset[str]


def read_catalogue() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))


@cache
def entries() -> dict[str, LibraryFunction]:
    catalogue, found = read_catalogue(), {}
    for group in catalogue["groups"].values():
        for name in group["entries"]:
            library, *_, function = name.split(".")
            pip = None if is_stdlib(library) else catalogue["pip"].get(library, library)
            calls = frozenset({function, *catalogue["equivalents"].get(name, ())})
            found[name] = LibraryFunction(name, library, pip, calls)
    return found
