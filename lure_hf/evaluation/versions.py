"""The versions that a score rests on, each written as "numpy==2.1.0"."""

import platform
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib import metadata
from typing import Any

from lure_hf.analysis import imported_roots
from lure_hf.inputs import text_list
from lure_hf.libraries import is_stdlib, pip_package
from lure_hf.parsing.syntax import parse
from lure_hf.version import __version__


def task_versions(task: Mapping[str, Any]) -> list[str]:
    """Of Python, this package, and the installed libraries that the task names or imports."""
    names = {*text_list(task.get("appropriate_libraries") or (), "appropriate_libraries")}
    names |= _imports(task.get("solution") or "")
    libraries = sorted(set(filter(None, map(_installed, names))))
    return [f"python=={platform.python_version()}", f"lure-hf=={__version__}", *libraries]


def as_mapping(versions: Iterable[str]) -> dict[str, str]:
    return {name: version for name, _, version in (x.partition("==") for x in versions)}


@lru_cache(maxsize=4096)
def _imports(code: str) -> frozenset[str]:
    tree = parse(code)
    return frozenset(() if isinstance(tree, str) else imported_roots(tree))


@cache
def _installed(name: str) -> str | None:
    if is_stdlib(name.partition(".")[0]):
        return None
    try:
        project = metadata.distribution(pip_package(name))
    except (metadata.PackageNotFoundError, ValueError):
        return None
    return f"{project.name.lower()}=={project.version}"
