"""The real libraries that an answer imports and uses, and the members that it invents."""

from collections.abc import Sequence
from typing import NamedTuple

from lure_hf.analysis import Analysis, Import, Invention, Reference, check_members
from lure_hf.libraries import is_stdlib
from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.origins import Origins
from lure_hf.parsing.own_code import imports_of_own_code
from lure_hf.parsing.source import Source


class Libraries(NamedTuple):
    """What an answer's live code does with libraries. Each entry carries its block and line.

    Attributes:
        external: The imports of real libraries, less those that would fail.
        uses: The references that put one of those to work.
        unknown: The imports that name neither a library nor one of the project's modules.
        local: The imports of the project's modules, or of the answer's own code.
        inventions: The members that never existed, and that no guard excuses.
        guarded: Those that a guard excuses.
        analyses: One for each file of the answer.
    """

    external: Sequence[Import] = ()
    uses: Sequence[Reference] = ()
    unknown: Sequence[Import] = ()
    local: Sequence[Import] = ()
    inventions: Sequence[Invention] = ()
    guarded: Sequence[Invention] = ()
    analyses: Sequence[Analysis] = ()


def find_libraries(sources: Sequence[Source], origins: Origins, stdlib: bool = False) -> Libraries:
    """With `stdlib`, the `analyses` follow the standard library too."""
    files = PresentedFiles(sources)
    analyses = [
        Analysis(blocks, stdlib)
        for blocks in files.blocks_by_file()
        if stdlib or any(source.may_import_library for source in blocks.values())
    ]
    imports = [each for analysis in analyses for each in analysis.imports]
    if stdlib:
        imports = [each for each in imports if not is_stdlib(each.root)]
    if not imports:
        return Libraries(analyses=analyses)
    own = imports_of_own_code(imports, analyses, sources, files)

    def is_local(path: str, imported: Import) -> bool:
        return imported in own or files.provide(path, imported) or origins.is_local(path)

    external, unknown, local = [], [], []
    may_be_local = own or files.modules or origins.local_modules
    real = {root: origins.is_real(root) for root in {each.root for each in imports}}
    for imported in imports:
        if may_be_local and is_local(imported.path, imported):
            local.append(imported)
        elif real[imported.root]:
            external.append(imported)
        else:
            unknown.append(imported)
    roots = {each.root for each in external}
    references = [
        each
        for analysis in analyses
        for each in analysis.references
        if each.parts[0] in roots and not (may_be_local and is_local(each.path, each.imported))
    ]
    trees = {block: tree for analysis in analyses for block, tree in analysis.trees.items()}
    checked = check_members(external, references, trees, origins.admits)
    uses = [each for each in checked.references if each.does_work]

    # Judging annotations is slow, and cannot matter for a library that is used anyway.
    settled = {each.parts[0] for each in uses if not origins.lists_a_part_of(each.parts[0])}
    annotations = {
        each
        for each in checked.references
        if each.role == "annotation" and each.parts[0] not in settled
    }
    for analysis in analyses if annotations else ():
        if not annotations.isdisjoint(analysis.references):
            uses += filter(
                annotations.__contains__, analysis.annotations_at_work(origins.is_library)
            )
    return Libraries(
        checked.imports, uses, unknown, local, checked.inventions, checked.guarded, analyses
    )
