"""The real libraries that an answer imports and uses, and the members that it invents."""

from collections.abc import Sequence
from typing import NamedTuple

from lure_hf.analysis import Analysis, Import, Invention, Reference, analyse_blocks, check_members
from lure_hf.analysis.annotations import annotations_at_work
from lure_hf.libraries import is_third_party
from lure_hf.parsing.files import PresentedFiles
from lure_hf.parsing.origins import Origins
from lure_hf.parsing.own_code import imports_of_own_code
from lure_hf.parsing.source import Source


class LibraryUse(NamedTuple):
    """What an answer's live code does with libraries. Each entry carries its block and line.

    Attributes:
        external: The imports of real libraries, less those that would fail.
        uses: The references that put one of those to work.
        unknown: The imports that name neither a library nor one of the project's modules.
        local: The imports of the project's modules, or of the answer's own code.
        inventions: The members that never existed.
        analysis: Every import and reference, before they were sorted and checked.
    """

    external: list[Import]
    uses: list[Reference]
    unknown: list[Import]
    local: list[Import]
    inventions: list[Invention]
    analysis: Analysis


def find_library_use(
    sources: Sequence[Source], origins: Origins, stdlib: bool = False
) -> LibraryUse:
    """Analyse each file, and sort its imports. With `stdlib`, `analysis` follows that too."""
    files = PresentedFiles(sources)
    imports, references, trees = analysis = Analysis([], [], {})
    is_wanted = bool if stdlib else origins.is_real
    for blocks in files.blocks_by_file():
        if stdlib or any(sources[at].may_import_library for at in blocks):
            parsed = {at: tree for at in blocks if (tree := sources[at].tree)}
            found = analyse_blocks(parsed, {at: sources[at].code for at in parsed}, is_wanted)
            imports += found.imports
            references += found.references
            trees |= parsed
    if sources and sources[0].path:  # A patch answers for the imports that it adds or uses.
        references = [each for each in references if sources[each.block].adds(each.line)]
        used = {each.imported for each in references}
        imports = [x for x in imports if x in used or sources[x.block].adds(x.line)]
    imports = [each for each in imports if is_third_party(each.root)]
    own = imports_of_own_code(imports, sources, files)

    def is_local(path: str, imported: Import) -> bool:
        is_own = (imported.node, imported.root) in own
        return is_own or files.provides(path, imported) or origins.is_local(path)

    external, unknown, local = [], [], []
    may_be_local = own or files.modules or origins.local_modules
    for imported in imports:
        if may_be_local and is_local(imported.path, imported):
            local.append(imported)
        elif origins.is_real(imported.root):
            external.append(imported)
        else:
            unknown.append(imported)
    if may_be_local or stdlib:
        roots = {each.root for each in external}
        references = [x for x in references if x.root in roots and not is_local(x.path, x.imported)]
    real = Analysis(external, references, trees)
    working, inventions = check_members(real, origins.named.names_member)
    uses = uses_among(working.references, analysis, origins)
    return LibraryUse(working.imports, uses, unknown, local, inventions, analysis)


def uses_among(
    references: list[Reference], analysis: Analysis, origins: Origins
) -> list[Reference]:
    """The references that count as a use of what they import."""
    uses = [each for each in references if each.does_work]
    if len(uses) < len(references):
        # Judging an annotation is slow, and cannot matter for a library that is used anyway.
        settled = {x.parts[0] for x in uses if x.parts[0].lower() not in origins.named.dotted_roots}
        if wanted := [x for x in references if x.annotates and x.parts[0] not in settled]:
            uses += annotations_at_work(wanted, analysis)
    return uses
