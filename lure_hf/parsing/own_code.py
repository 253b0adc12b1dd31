"""Finds the imports by which an answer's usage example fetches the answer's own function."""

import ast
import re
from collections.abc import Sequence

from lure_hf.analysis import Import
from lure_hf.analysis.nodes import DEFINITIONS
from lure_hf.libraries import is_real_library
from lure_hf.libraries.members import first_unknown
from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.source import Source

_MOST_IMPORTS = 200  # Each costs a search of the code.


def imports_of_own_code(
    imports: Sequence[Import], sources: Sequence[Source], files: PresentedFiles
) -> set[tuple[ast.AST, str]]:
    """The statement and the package of each, as `from slugify import ...` after `def slugify`."""
    # Where each name is first defined, and the names that each block defines.
    first: dict[str, tuple[int, int]] = {}
    defined: dict[int, set[str]] = {}
    for block, source in enumerate(sources if imports else ()):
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

    # An import that stands above every definition, in a block that has one, is no usage example.
    earliest = min(first.values(), default=(len(sources), 0))
    examples = [x for x in imports if x.block not in defined or earliest < (x.block, x.line)]
    return {
        (each.node, each.root)
        for each in (examples[:_MOST_IMPORTS] if first else ())
        if any(is_own(each, name) for name in _names_taken(each, sources))
    }


def _names_taken(imported: Import, sources: Sequence[Source]) -> set[str]:
    if not imported.is_module:
        return {imported.path.rpartition(".")[2]}
    code = "\n".join(source.code for source in sources)
    return set(re.findall(re.escape(imported.name) + r"\.(\w+)", code))


def _could_be_saved_as(imported: Import, name: str) -> bool:
    """False for `from numpy import mean` after `def mean`, which offers the library's instead."""
    module = imported.path if imported.is_module else imported.path.rpartition(".")[0]
    if module.lower().replace("_", "") == name.lower().replace("_", ""):
        return True
    is_missing = first_unknown((*module.split("."), name)) is not None
    return is_missing or not is_real_library(imported.root, "popular")
