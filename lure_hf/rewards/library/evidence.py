"""The reasons behind each component, in sentences that point at lines."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from lure_hf.analysis import Import, Invention, Reference, import_statements, imported_names
from lure_hf.analysis.nodes import find_nodes
from lure_hf.libraries import LibraryList, index_date, is_real_library, is_third_party
from lure_hf.libraries.members import nearest_member
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.libraries_used import LibraryUse, find_library_use
from lure_hf.parsing.marks import has_unclosed_fence
from lure_hf.parsing.origins import Origins
from lure_hf.parsing.source import Source, longest_blocks
from lure_hf.rewards.explanation import Evidence
from lure_hf.sample import Sample

_Place = TypeVar("_Place", Import, Reference)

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
    sample: Sample, answer: Answer, require_reasoning: bool, origins: Origins
) -> dict[str, list[Evidence]]:
    libraries, listed = find_library_use(answer.blocks, origins), origins.appropriate
    on_list = [each for each in libraries.external if listed and listed.matches(each.path)]
    found = {
        "correct_format": _format(sample, answer, require_reasoning),
        "passes_syntax_check": _syntax(answer),
        "external_lib_imported": _imported(answer.blocks, libraries, origins),
        "external_lib_used": _used(libraries),
        "appropriate_lib_used": _listed_uses(libraries, listed, True),
        "appropriate_lib_imported": _about_imports(on_list, "imported on line {} is on the list"),
        "inappropriate_lib_used": _listed_uses(libraries, listed, False),
        "unknown_lib_imported": _unknown(libraries, origins),
        "main_block_uses_lib": _main_block(answer.blocks, libraries),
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
    yield from _about_imports(libraries.external, "imported on line {}")
    yield from _about_imports(libraries.local, "on line {} is the project's own module")
    live = {each.node for each in libraries.analysis.imports}
    for block, tree in libraries.analysis.trees.items():
        dead = [x for x in import_statements(tree) if x not in live]
        names = [x for node in dead for x in imported_names(node, block) if is_third_party(x.root)]
        yield from _about_imports(names, "is imported in dead code on line {}")
    for invention in libraries.inventions:
        if isinstance(invention.place, Import):
            yield _about_invention(invention, "the import would fail: ")
    yield from _unknown(libraries, origins)
    for position, source in enumerate(sources):
        if source.error and source.tree is None and "import" in source.code:
            yield Evidence("the block does not parse, so its imports earn nothing", position)


def _used(libraries: LibraryUse) -> Iterator[Evidence]:
    mentions = {each.root: each for each in reversed(libraries.analysis.references)}
    first_uses = {use.root: use for use in reversed(libraries.uses)}
    inventions = {x.member[0]: x for x in reversed(libraries.inventions)}
    for imported in _first_per_library(libraries.external):
        root = imported.root
        if use := first_uses.get(root):
            source = use.imported
            lines = {use.line, source.line} if source.block == use.block else {use.line}
            block = "" if source.block == use.block else f" of block {source.block + 1}"
            text = f"{root} imported on line {source.line}{block}, used on line {use.line}"
            yield Evidence(text, use.block, tuple(sorted(lines)))
        elif root in inventions:
            yield _about_invention(inventions[root], f"{root} earns no use: ")
        elif mention := mentions.get(root):
            why = _IDLE_ROLES.get(mention.role, "is only mentioned, to no effect,")
            yield _at(mention, f"{root} {why} on line {mention.line}")
        else:
            yield _why_unreached(imported, libraries.analysis.trees)


def _why_unreached(imported: Import, trees: dict[int, ast.Module]) -> Evidence:
    mentions = [
        (type(getattr(node, "ctx", None)) is ast.Load, block, node.lineno)
        for block, tree in trees.items()
        for node in find_nodes(tree, ast.Name, ast.arg)
        if imported.name == (node.id if type(node) is ast.Name else node.arg)
    ]
    if not mentions:
        return _at(imported, f"{imported.root} is imported, but never referred to")
    is_read, block, line = min(mentions)  # A rebinding sorts first, as it explains the reads.
    why = "is named only in dead code or out of reach of its import," if is_read else "is rebound"
    return Evidence(f"{imported.root} {why} on line {line}", block, (line,))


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
    return _at(place, text)


def _listed_uses(
    libraries: LibraryUse, listed: LibraryList | None, on_list: bool
) -> Iterator[Evidence]:
    uses = [each for each in libraries.uses if listed and listed.matches(each.path) == on_list]
    verdict = "is" if on_list else "is not"
    for use in _first_per_library(uses):
        yield _at(use, f"{use.path}, used on line {use.line}, {verdict} on the list")
    if on_list and not uses:
        why = "no library on the list is used" if listed else "no appropriate_libraries are given"
        yield Evidence(why)


def _unknown(libraries: LibraryUse, origins: Origins) -> Iterator[Evidence]:
    for imported in _first_per_library(libraries.unknown):
        obscure = origins.policy == "popular" and is_real_library(imported.root, "published")
        verdict = "not among the popular libraries" if obscure else "not"
        yield _at(imported, f"`{imported.root}` is {verdict} in the index of {index_date()}")


def _main_block(sources: Sequence[Source], libraries: LibraryUse) -> Iterator[Evidence]:
    for position in longest_blocks(sources) if len(sources) > 1 else ():
        used = sorted({use.root for use in libraries.uses if use.block == position})
        yield Evidence(f"the longest block uses {', '.join(used) or 'no library'}", position)


def _first_per_library(places: Iterable[_Place]) -> list[_Place]:
    first: dict[str, _Place] = {}
    for place in sorted(places, key=lambda each: (each.block, each.line)):
        first.setdefault(place.root, place)
    return list(first.values())


def _about_imports(imports: Iterable[Import], predicate: str) -> list[Evidence]:
    return [_at(x, f"{x.root} {predicate.format(x.line)}") for x in _first_per_library(imports)]


def _at(place: Import | Reference, text: str) -> Evidence:
    return Evidence(text, place.block, (place.line,))
