"""The standard library, the same on every interpreter."""

from functools import lru_cache

from lure_hf.libraries.tables import DATA, find_rows

_STDLIB = frozenset((DATA / "stdlib.tsv").read_text(encoding="ascii").split())


def is_stdlib(name: str) -> bool:
    """Whether a top-level name is in the standard library of any CPython since 2.7."""
    return name in _STDLIB


def is_third_party(root: str) -> bool:
    """Whether a top-level name is that of an absolute import from outside the standard library."""
    return root != "" and root not in _STDLIB


@lru_cache(maxsize=256)
def always_importable(module: str, member: str = "*") -> bool:
    """Whether `from module import member` works on every Python 3 in use."""
    for name, *members in find_rows("portable", module):
        if name == module:
            listed = member == "*" or member in "".join(members).split()
            return listed or always_importable(f"{module}.{member}")
    return False
