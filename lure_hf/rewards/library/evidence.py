"""The reasons behind each component, in sentences that point at lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from lure_hf.libraries import LibraryList, index_date, is_real_library
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.libraries_used import BlockLibraries, find_libraries
from lure_hf.parsing.marks import find_marks
from lure_hf.parsing.origins import Origins
from lure_hf.parsing.source import Source
from lure_hf.parsing.usage import Import, Obstacles
from lure_hf.rewards.explanation import Evidence
from lure_hf.sample import Sample

_MOST_SENTENCES = 30


def library_evidence(
    sample: Sample,
    answer: Answer,
    require_reasoning: bool,
    origins: Origins,
    listed: LibraryList | None,
    main_blocks: list[int],
) -> dict[str, list[Evidence]]:
    blocks = find_libraries(answer.blocks, origins)
    obstacles = {
        position: Obstacles(source.tree, source.code)
        for position, source in enumerate(answer.blocks)
        if source.may_import_library and source.tree
    }
    found = {
        "correct_format": _format(sample, answer, require_reasoning),
        "passes_syntax_check": _syntax(answer),
        "external_lib_imported": _imported(blocks, obstacles, origins),
        "external_lib_used": _used(blocks, obstacles),
        "appropriate_lib_used": _fitting(blocks, listed, True),
        "appropriate_lib_imported": _fitting_imports(blocks, listed),
        "inappropriate_lib_used": _fitting(blocks, listed, False),
        "unknown_lib_imported": _unknown(blocks, origins),
        "main_block_uses_lib": _main(answer.blocks, blocks, main_blocks),
    }
    evidence = {name: list(islice(items, _MOST_SENTENCES)) for name, items in found.items()}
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
        if len(find_marks(answer.text)) % 2:
            yield Evidence("a fence is never closed, so its code is ignored")
        else:
            yield Evidence("the answer holds no Python code")


def _imported(
    blocks: list[BlockLibraries], obstacles: dict[int, Obstacles], origins: Origins
) -> Iterator[Evidence]:
    for position, block in enumerate(blocks):
        for imported in _first_of_each(block.external):
            yield _about(imported, "imported on line {}", position)
        for imported in _first_of_each(block.local):
            yield _about(imported, "on line {} is the project's own module", position)
        for imported in _first_of_each(
            obstacles[position].dead_imports if position in obstacles else ()
        ):
            yield _about(imported, "is imported in dead code on line {}", position)
    yield from _unknown(blocks, origins)


def _used(blocks: list[BlockLibraries], obstacles: dict[int, Obstacles]) -> Iterator[Evidence]:
    for position, block in enumerate(blocks):
        first_uses = {use.imported.root: use for use in reversed(block.uses)}
        for imported in _first_of_each(block.external):
            if use := first_uses.get(imported.root):
                lines = use.imported.line, use.line
                text = "{} imported on line {}, used on line {}".format(imported.root, *lines)
                yield Evidence(text, position, lines)
            else:
                why, line = obstacles[position].to_use_of(imported.root)
                where = f" on line {line}" if line else ""
                yield Evidence(f"{imported.root} {why}{where}", position, (line or imported.line,))


def _fitting(
    blocks: list[BlockLibraries], listed: LibraryList | None, wanted: bool
) -> Iterator[Evidence]:
    if listed is None:
        if wanted:
            yield Evidence("no appropriate_libraries are given")
        return
    said = set()
    for position, block in enumerate(blocks):
        for use in block.uses:
            if listed.matches(use.path) == wanted and use.imported.root not in said:
                said.add(use.imported.root)
                verdict = "is" if wanted else "is not"
                text = f"{use.path}, used on line {use.line}, {verdict} on the list"
                yield Evidence(text, position, (use.line,))
    if wanted and not said:
        yield Evidence("no library on the list is used")


def _fitting_imports(
    blocks: list[BlockLibraries], listed: LibraryList | None
) -> Iterator[Evidence]:
    for position, block in enumerate(blocks):
        fitting = [each for each in block.external if listed and listed.matches(each.path)]
        for imported in _first_of_each(fitting):
            yield _about(imported, "imported on line {} is on the list", position)


def _unknown(blocks: list[BlockLibraries], origins: Origins) -> Iterator[Evidence]:
    for position, block in enumerate(blocks):
        for imported in _first_of_each(block.unknown):
            obscure = origins.policy == "popular" and is_real_library(imported.root, "published")
            verdict = "not among the popular libraries" if obscure else "not"
            text = f"`{imported.root}` is {verdict} in the index of {index_date()}"
            yield Evidence(text, position, (imported.line,))


def _main(
    sources: Sequence[Source], blocks: list[BlockLibraries], main_blocks: list[int]
) -> Iterator[Evidence]:
    for position in main_blocks if len(sources) > 1 else ():
        used = sorted({use.imported.root for use in blocks[position].uses})
        yield Evidence(f"the longest block uses {', '.join(used) or 'no library'}", position)


def _first_of_each(imports: Sequence[Import]) -> list[Import]:
    first: dict[str, Import] = {}
    for imported in sorted(imports, key=lambda each: each.line):
        first.setdefault(imported.root, imported)
    return list(first.values())


def _about(imported: Import, predicate: str, block: int) -> Evidence:
    return Evidence(f"{imported.root} {predicate.format(imported.line)}", block, (imported.line,))
