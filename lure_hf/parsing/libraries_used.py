"""The real libraries that each block of an answer imports and uses."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.origins import Origins, is_within
from lure_hf.parsing.source import Source
from lure_hf.parsing.usage import Import, Usage, Use, find_library_usage, find_usage


class BlockLibraries(NamedTuple):
    """A block's live imports by origin, and at least one use of each library that it uses."""

    external: Sequence[Import] = ()
    uses: Sequence[Use] = ()
    unknown: Sequence[Import] = ()
    local: Sequence[Import] = ()


_NO_LIBRARIES = BlockLibraries()


def find_libraries(sources: Sequence[Source], origins: Origins) -> list[BlockLibraries]:
    found = []
    files = None
    usages: dict[ast.Module, Usage] = {}  # Repeated blocks share a tree.
    for block, source in enumerate(sources):
        tree = source.tree if source.may_import_library else None
        if tree and tree not in usages:
            usages[tree] = find_library_usage(tree, source.code, origins.is_library)
        usage = tree and usages[tree]
        if not (tree and usage and usage.imports):
            found.append(_NO_LIBRARIES)
            continue
        files = files or PresentedFiles(sources)
        external, unknown, local = [], [], []
        for imported in usage.imports:
            if _is_local(imported.path, origins, files, block, imported.line):
                local.append(imported)
            elif origins.is_real(imported.root):
                external.append(imported)
            else:
                unknown.append(imported)
        roots = {imported.root for imported in external}
        uses = usage.uses
        # One use speaks for a whole library, unless only a part of it is local or listed.
        if any(imported.root in roots for imported in local) or origins.divides_any(roots):
            uses = [
                use
                for use in find_usage(tree, source.code, origins.is_library).uses
                if not _is_local(use.path, origins, files, block, use.imported.line)
            ]
        uses = [use for use in uses if use.imported.root in roots]
        found.append(BlockLibraries(external, uses, unknown, local))
    return found


def _is_local(path: str, origins: Origins, files: PresentedFiles, block: int, line: int) -> bool:
    if files.modules and is_within(path, files.modules, but=files.module_at(block, line)):
        return True
    return origins.is_local(path)
