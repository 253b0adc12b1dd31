"""The files of the table of members, one for each library, and how they are read.

A file is gzipped text with a row for each module and class. The first row holds the top-level
modules. A row has four cells:

1. flags;
2. the numbers of the rows that it inherits from, with commas between them;
3. the members that `import *` can bind, with spaces between them;
4. its other public members.

A member is `name` for a function or an instance, `name:3,8` for the module or class that those
rows describe (releases can differ), and `name:` for something that could be anything.
"""

import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lure_hf.libraries.stdlib import is_stdlib
from lure_hf.libraries.tables import DATA, about

MEMBERS = DATA / "members"
STANDARD_LIBRARY = "standard-library"

# A row's flags.
CLASS = "c"
CALLABLE = "f"  # A module that can be called or indexed, or that a function or class hides.
OPEN = "o"  # It may have members that are not listed.
NAMESPACE = "n"  # Separate projects provide its members, listed by their first word.


class Members(NamedTuple):
    """A module or class, over all releases. `members` maps a name to its `:3,8` part."""

    flags: str
    members: dict[str, str]
    exported: frozenset[str]


class MemberTable(dict[str, Members]):
    """One library's modules and classes, by keys such as `:3,8`. Each is parsed on first use."""

    def __init__(self, file: Path) -> None:
        self._rows = gzip.decompress(file.read_bytes()).split(b"\n")

    def __missing__(self, reference: str) -> Members:
        flags = ""
        members: dict[str, str] = {}
        exported: set[str] = set()
        for number in reference[1:].split(","):
            row_flags, bases, *cells = self._rows[int(number)].decode().split("\t")
            star, others = map(_parse_members, cells)
            inherited = self[f":{bases}"].members if bases else {}
            for name, target in (inherited | star | others).items():
                # Where releases disagree about what a member is, it could be anything.
                members[name] = target if members.get(name, target) == target else ":"
            flags += row_flags
            exported.update(star)
        scope = self[reference] = Members(flags, members, frozenset(exported))
        return scope


def _parse_members(cell: str) -> dict[str, str]:
    parts = (member.partition(":") for member in cell.split())
    return {name: colon + rows for name, colon, rows in parts}


_load = cache(lambda name: MemberTable(MEMBERS / f"{name}.gz"))


def find_table(top_level: str) -> MemberTable | None:
    name = STANDARD_LIBRARY if is_stdlib(top_level) else top_level
    return _load(name) if name in about(MEMBERS)["releases"] else None
