"""The standard library, the same on every interpreter."""

from functools import lru_cache

from lure_hf.libraries.tables import DATA, find_rows

_STDLIB = frozenset((DATA / "stdlib.tsv").read_text(encoding="ascii").split())


def is_stdlib(name: str) -> bool:
    """Whether a top-level name is in the standard library of any CPython since 2.7."""
    return name in _STDLIB


@lru_cache(maxsize=256)
def _portable_members(module: str) -> frozenset[str] | None:
    for name, *members in find_rows("portable", module):
        if name == module:
            return frozenset("".join(members).split())
    return None


def always_importable(module: str, member: str | None = None) -> bool:
    """Whether `import module`, or `from module import member`, works on every Python 3 in use."""
    members = _portable_members(module)
    if members is None:
        return False
    if member is None or member == "*" or member in members:
        return True
    return _portable_members(f"{module}.{member}") is not None
