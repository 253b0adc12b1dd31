"""Whether a dotted path, such as `("numpy", "linalg", "solve")`, ever existed in its library.

When in doubt, a member is real. Private names, the attributes of functions and instances, modules
that make up their members, and libraries outside the table are not judged.
"""

from difflib import get_close_matches
from typing import NamedTuple

from lure_hf.libraries.member_tables import CALLABLE, CLASS, NAMESPACE, OPEN, Members, find_table

# No real name is longer, and comparing longer ones is slow.
_LONGEST_NAME = 100


class _PathEnd(NamedTuple):
    """How far a path leads.

    `scope` is what the whole path names or, with `unknown`, what lacks the part at that position.
    """

    scope: Members | None = None
    unknown: int | None = None
    importable: bool = True


_NOT_JUDGED = _PathEnd()
_NOT_A_MODULE = _PathEnd(importable=False)


def _follow(path: tuple[str, ...]) -> _PathEnd:
    # This is a few dictionary look-ups, so paths are not cached.
    table = find_table(path[0]) if path else None
    if table is None:
        return _NOT_JUDGED
    scope = table[":0"]
    for position, name in enumerate(path):
        target = scope.members.get(name)
        if target is None and NAMESPACE in scope.flags:
            # One project provides `spanner`, `spanner_v1` and `spanner_dbapi`.
            target = scope.members.get(name.partition("_")[0])
        if target is None and OPEN not in scope.flags and not name.startswith("_"):
            return _PathEnd(scope, position, importable=False)
        if target is None or target == ":":
            return _NOT_JUDGED
        if not target:
            return _NOT_A_MODULE
        scope = table[target]
    return _PathEnd(scope, importable=CLASS not in scope.flags or CALLABLE in scope.flags)


def _module(path: tuple[str, ...]) -> Members | None:
    found = _follow(path)
    return found.scope if found.importable else None


def first_unknown(path: tuple[str, ...]) -> int | None:
    """The position of the first part that never existed; None if the path is real or not judged."""
    return _follow(path).unknown


def is_module(path: tuple[str, ...]) -> bool:
    """Whether the path is certainly a plain module, which cannot be called or indexed."""
    module = _module(path)
    return module is not None and CALLABLE not in module.flags


def can_import(path: tuple[str, ...]) -> bool:
    """False only if `import a.b.c` certainly fails, as `import numpy.sum` does."""
    return _follow(path).importable


def star_names(path: tuple[str, ...]) -> frozenset[str] | None:
    """The public names that `from path import *` can bind; None if that is not judged."""
    module = _module(path)
    if module is None or OPEN in module.flags or NAMESPACE in module.flags:
        return None
    return module.exported


def nearest_member(path: tuple[str, ...]) -> str | None:
    """The real path that is spelt most like this one, up to its first unknown part."""
    scope, position, _ = _follow(path)
    if scope is None or position is None:
        return None
    wanted = path[position][:_LONGEST_NAME]
    # What a module exports is a better hint than what it merely imports, if either is close.
    for names, cutoff in ((scope.exported, 0.8), (scope.members, 0.8), (scope.exported, 0.0)):
        by_lower = {name.lower(): name for name in sorted(names, reverse=not wanted.islower())}
        for match in get_close_matches(wanted.lower(), by_lower, 1, cutoff):
            return ".".join((*path[:position], by_lower[match]))
    return None
