"""Finds the imports by which an answer's usage example fetches the answer's own function."""

import re
from collections.abc import Sequence
from operator import attrgetter

from lure_hf.analysis import Analysis, Import
from lure_hf.analysis.nodes import DEFINITIONS
from lure_hf.libraries import is_real_library
from lure_hf.libraries.members import first_unknown
from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.source import Source

_LINE = attrgetter("line")
_DEFINED_NAME = re.compile(r"\n(?:async +)?(?:def|class) +(\w+)")


def imports_of_own_code(
    imports: Sequence[Import],
    analyses: Sequence[Analysis],
    sources: Sequence[Source],
    files: PresentedFiles,
) -> set[Import]:
    """`from slugify import slugify` after `def slugify`, and the like."""
    if len(sources) == 1 and not _defines_above(sources[0], max(map(_LINE, imports))):
        return set()
    names = set(_DEFINED_NAME.findall("\n" + "\n".join([source.code for source in sources])))
    if not names:
        return set()
    members: dict[Import, set[str]] = {}  # The defined names that are taken from each import.
    for imported in imports:
        if not imported.is_module and (name := imported.path.rpartition(".")[2]) in names:
            members[imported] = {name}
    for reference in (
        each for analysis in analyses for each in analysis.references_through_modules()
    ):
        name = reference.parts[-1]
        if name in names and len(reference.parts) == 2:
            members.setdefault(reference.imported, set()).add(name)
    if not members:
        return set()

    # Where each name is first defined, and the names that each block defines.
    first: dict[str, tuple[int, int]] = {}
    defined: dict[int, set[str]] = {}
    for block, source in enumerate(sources):
        for node in source.tree.body if source.tree else ():
            if isinstance(node, DEFINITIONS):
                defined.setdefault(block, set()).add(node.name)
                # A file with a name is imported by that name, and by no other.
                if files.module_at(block, node.lineno) is None:
                    first.setdefault(node.name, (block, node.end_lineno or 0))

    def is_own(imported: Import, name: str) -> bool:
        if name not in first or not _could_be_saved_as(imported, name):
            return False
        if first[name] < (imported.block, imported.line):
            # A block that goes on to define the name again is a second solution, not an example.
            return first[name][0] == imported.block or name not in defined.get(imported.block, ())
        return imported.block not in defined

    own = [each for each, taken in members.items() if any(is_own(each, name) for name in taken)]
    statements = {(each.node, each.root) for each in own}
    return {each for each in imports if (each.node, each.root) in statements}


def _defines_above(source: Source, line: int) -> bool:
    """Whether a top-level function or class ends before this line."""
    for node in source.tree.body if source.tree else ():
        if isinstance(node, DEFINITIONS) or node.lineno >= line:
            return (node.end_lineno or 0) < line
    return False


def _could_be_saved_as(imported: Import, name: str) -> bool:
    """False for `from numpy import mean` after `def mean`, which offers the library's instead."""
    module = imported.path if imported.is_module else imported.path.rpartition(".")[0]
    if module.lower().replace("_", "") == name.lower().replace("_", ""):
        return True
    is_missing = first_unknown((*module.split("."), name)) is not None
    return is_missing or not is_real_library(imported.root, "popular")
