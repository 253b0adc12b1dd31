"""Finds the imports by which an answer's usage example fetches the answer's own function."""

import ast
import re
from collections.abc import Sequence
from operator import attrgetter

from lure_hf.analysis import Import
from lure_hf.analysis.nodes import DEFINITIONS
from lure_hf.libraries import is_real_library
from lure_hf.libraries.members import first_unknown
from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.source import Source

_MOST_IMPORTS = 200  # Each costs a search of the code.
_WORD = re.compile(r"\w+")
_LINE = attrgetter("line")
_DEFINED_NAME = re.compile(r"\n(?:async +)?(?:def|class) +(\w+)")


def imports_of_own_code(
    imports: Sequence[Import],
    sources: Sequence[Source],
    files: PresentedFiles,
) -> set[tuple[ast.AST, str]]:
    """The statement and the package of each, as `from slugify import ...` after `def slugify`."""
    if len(sources) == 1 and not _defines_above(sources[0], max(map(_LINE, imports))):
        return set()
    code = "\n" + "\n".join([source.code for source in sources])
    names = set(_DEFINED_NAME.findall(code))
    members: dict[Import, set[str]] = {}  # The defined names that are taken from each import.
    for imported in imports[:_MOST_IMPORTS] if names else ():
        if imported.is_module:
            after = code.split(f"{imported.name}.")[1:]
            taken = {word[0] for text in after if (word := _WORD.match(text))}
        else:
            taken = {imported.path.rpartition(".")[2]}
        if taken := taken & names:
            members[imported] = taken
    if not members:
        return set()

    # Where each name is first defined, and the names that each block defines.
    first: dict[str, tuple[int, int]] = {}
    defined: dict[int, set[str]] = {}
    for block, source in enumerate(sources):
        for node in source.tree.body if source.tree else ():
            if isinstance(node, DEFINITIONS):
                defined.setdefault(block, set()).add(node.name)
                # A definition in a named file is left to `PresentedFiles`.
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
    return {(each.node, each.root) for each in own}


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
