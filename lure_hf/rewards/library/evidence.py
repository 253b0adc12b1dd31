"""The reasons behind each component, in sentences that point at lines."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from lure_hf.analysis import (
    Analysis,
    Import,
    Invention,
    import_statements,
    imported_names,
    is_third_party,
)
from lure_hf.analysis.nodes import find_nodes
from lure_hf.libraries import LibraryList, index_date, is_real_library
from lure_hf.libraries.members import nearest_member
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.libraries_used import LibraryUse, find_library_use
from lure_hf.parsing.marks import has_unclosed_fence
from lure_hf.parsing.origins import Origins
from lure_hf.parsing.source import Source
from lure_hf.rewards.explanation import Evidence
from lure_hf.sample import Sample

_MOST_SENTENCES = 30
_FAULTS = {
    "missing": "does not exist",
    "not a module": "is not a module, so it cannot be imported",
    "called": "is a module, so it cannot be called",
    "indexed": "is a module, so it cannot be indexed",
}
_IDLE_ROLES = {
    "alias": "is given another name, which live code never uses,",
    "annotation": "is only a type annotation",
}


def library_evidence(
    sample: Sample,
    answer: Answer,
    require_reasoning: bool,
    origins: Origins,
    listed: LibraryList | None,
    main_blocks: list[int],
) -> dict[str, list[Evidence]]:
    """`listed` is the row's appropriate libraries, and `main_blocks` are the longest blocks."""
    libraries = find_library_use(answer.blocks, origins)
    found = {
        "correct_format": _format(sample, answer, require_reasoning),
        "passes_syntax_check": _syntax(answer),
        "external_lib_imported": _imported(answer.blocks, libraries, origins),
        "external_lib_used": _used(libraries),
        "appropriate_lib_used": _listed_uses(libraries, listed, True),
        "appropriate_lib_imported": _listed_imports(libraries, listed),
        "inappropriate_lib_used": _listed_uses(libraries, listed, False),
        "unknown_lib_imported": _unknown(libraries, origins),
        "main_block_uses_lib": _main_block(answer.blocks, libraries, main_blocks),
        "unknown_member_used": _invented(libraries),
    }
    evidence = {
        name: [item.naming_file(answer.blocks) for item in islice(items, _MOST_SENTENCES)]
        for name, items in found.items()
    }
    if answer.blocks and not evidence["external_lib_imported"]:
        evidence["external_lib_imported"] = [Evidence("the code imports no external library")]
    return evidence


def _format(sample: Sample, answer: Answer, require_reasoning: bool) -> Iterator[Evidence]:
    if answer.truncated:
        yield Evidence(f"the response was cut off (stop reason {sample.stop_reason!r})")
    if answer.emptied:
        yield Evidence("with no closing tag, require_reasoning makes all of it reasoning")
    elif not answer.text.strip():
        yield Evidence("no answer follows the reasoning" if answer.reasoning else "it is empty")
    if require_reasoning and not answer.reasoning:
        yield Evidence("there is no reasoning, which require_reasoning asks for")


def _syntax(answer: Answer) -> Iterator[Evidence]:
    for position, source in enumerate(answer.blocks):
        if source.error:
            line = re.search(r"\(line (\d+)\)$", source.error)
            yield Evidence(source.error, position, (int(line[1]),) if line else ())
    if not answer.blocks and answer.text.strip():
        if has_unclosed_fence(answer.text):
            yield Evidence("a fence is never closed, so its code is ignored")
        else:
            yield Evidence("the answer holds no Python code")


def _imported(
    sources: Sequence[Source], libraries: LibraryUse, origins: Origins
) -> Iterator[Evidence]:
    for imported in _first_per_library(libraries.external):
        yield _about_import(imported, "imported on line {}")
    for imported in _first_per_library(libraries.local):
        yield _about_import(imported, "on line {} is the project's own module")
    for imported in _first_per_library(_dead_imports(libraries.analysis)):
        yield _about_import(imported, "is imported in dead code on line {}")
    for invention in libraries.inventions:
        if isinstance(invention.place, Import):
            yield _about_invention(invention, "the import would fail: ")
    yield from _unknown(libraries, origins)
    for position, source in enumerate(sources):
        if source.error and source.tree is None and "import" in source.code:
            yield Evidence("the block does not parse, so its imports earn nothing", position)


def _used(libraries: LibraryUse) -> Iterator[Evidence]:
    first_uses = {use.imported.root: use for use in reversed(libraries.uses)}
    inventions = {x.member[0]: x for x in reversed(libraries.inventions)}
    for imported in _first_per_library(libraries.external):
        root = imported.root
        if use := first_uses.get(root):
            source, lines = use.imported, (use.imported.line, use.line)
            where = f"line {source.line}"
            if source.block != use.block:
                where, lines = f"{where} of block {source.block + 1}", (use.line, use.line)
            text = f"{root} imported on {where}, used on line {use.line}"
            yield Evidence(text, use.block, tuple(dict.fromkeys(lines)))
        elif root in inventions:
            yield _about_invention(inventions[root], f"{root} earns no use: ")
        else:
            yield _why_unused(imported, libraries.analysis)


def _why_unused(imported: Import, analysis: Analysis) -> Evidence:
    root = imported.root
    for reference in analysis.references:
        if reference.imported.root == root:
            why = _IDLE_ROLES.get(reference.role, "is only mentioned, to no effect,")
            text = f"{root} {why} on line {reference.line}"
            return Evidence(text, reference.block, (reference.line,))
    mentions = [
        (type(getattr(node, "ctx", None)) is ast.Load, block, node.lineno)
        for block, tree in analysis.trees.items()
        for node in find_nodes(tree, ast.Name, ast.arg)
        if imported.name == (node.id if type(node) is ast.Name else node.arg)
    ]
    if not mentions:
        return _about_import(imported, "is imported, but never referred to")
    is_read, block, line = min(mentions)  # A rebinding sorts first, as it explains the reads.
    why = "is named only in dead code or out of reach of its import," if is_read else "is rebound"
    return Evidence(f"{root} {why} on line {line}", block, (line,))


def _dead_imports(analysis: Analysis) -> Iterator[Import]:
    live = {each.node for each in analysis.imports}
    for block, tree in analysis.trees.items():
        for node in import_statements(tree):
            if node not in live:
                yield from (x for x in imported_names(node, block) if is_third_party(x.root))


def _invented(libraries: LibraryUse) -> Iterator[Evidence]:
    first: dict[str, Invention] = {}
    for invention in sorted(libraries.inventions, key=lambda each: each.excused):
        if first.setdefault(invention.name, invention) is invention:
            yield _about_invention(invention, "guarded: " if invention.excused else "")


def _about_invention(invention: Invention, lead: str) -> Evidence:
    member, kind, place, _ = invention
    text = f"{lead}`{'.'.join(member)}` on line {place.line} {_FAULTS[kind]}"
    if kind == "missing" and (nearest := nearest_member(member)):
        text += f"; the nearest real member is `{nearest}`"
    return Evidence(text, place.block, (place.line,))


def _listed_uses(
    libraries: LibraryUse, listed: LibraryList | None, on_list: bool
) -> Iterator[Evidence]:
    if listed is None:
        if on_list:
            yield Evidence("no appropriate_libraries are given")
        return
    said = set()
    for use in libraries.uses:
        if listed.matches(use.path) == on_list and use.imported.root not in said:
            said.add(use.imported.root)
            verdict = "is" if on_list else "is not"
            text = f"{use.path}, used on line {use.line}, {verdict} on the list"
            yield Evidence(text, use.block, (use.line,))
    if on_list and not said:
        yield Evidence("no library on the list is used")


def _listed_imports(libraries: LibraryUse, listed: LibraryList | None) -> Iterator[Evidence]:
    on_list = [each for each in libraries.external if listed and listed.matches(each.path)]
    for imported in _first_per_library(on_list):
        yield _about_import(imported, "imported on line {} is on the list")


def _unknown(libraries: LibraryUse, origins: Origins) -> Iterator[Evidence]:
    for imported in _first_per_library(libraries.unknown):
        obscure = origins.policy == "popular" and is_real_library(imported.root, "published")
        verdict = "not among the popular libraries" if obscure else "not"
        text = f"`{imported.root}` is {verdict} in the index of {index_date()}"
        yield Evidence(text, imported.block, (imported.line,))


def _main_block(
    sources: Sequence[Source], libraries: LibraryUse, main_blocks: list[int]
) -> Iterator[Evidence]:
    for position in main_blocks if len(sources) > 1 else ():
        used = sorted({use.imported.root for use in libraries.uses if use.block == position})
        yield Evidence(f"the longest block uses {', '.join(used) or 'no library'}", position)


def _first_per_library(imports: Iterable[Import]) -> list[Import]:
    first: dict[str, Import] = {}
    for imported in sorted(imports, key=lambda each: (each.block, each.line)):
        first.setdefault(imported.root, imported)
    return list(first.values())


def _about_import(imported: Import, predicate: str) -> Evidence:
    text = f"{imported.root} {predicate.format(imported.line)}"
    return Evidence(text, imported.block, (imported.line,))
