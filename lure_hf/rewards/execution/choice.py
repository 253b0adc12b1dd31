"""Picks the block of an answer that the tests are about, and what it needs from the others."""

import ast
import re
from collections.abc import Iterator, Sequence

from lure_hf.analysis.nodes import DEFINITIONS
from lure_hf.parsing.source import Source
from lure_hf.sandbox import Suite
from lure_hf.sandbox.suite import names
from lure_hf.sandbox.suite.names import BUILT_INS

_READS_INPUT = re.compile(r"\b(?:input\b|stdin\b|fileinput\b|open\(0|read\(0)")
_FUTURE = re.compile(r"^from __future__ import [\w, ]+", re.MULTILINE)
_PRINTS = re.compile(r"\b(?:print\b|stdout\b|write\()")


def choose_block(blocks: Sequence[Source], suite: Suite) -> int | None:
    """The position of the last valid block that defines the most of the tested names.

    A block that only imports them, as an example of use does, comes after one that writes them.
    A program is the last block that reads input and prints.
    """
    valid = [position for position, source in enumerate(blocks) if source.valid]
    if len(valid) < 2:
        return valid[0] if valid else None

    def rank(position: int) -> tuple[int, ...]:
        if suite.is_for_program:
            code = blocks[position].code
            reads, prints = bool(_READS_INPUT.search(code)), bool(_PRINTS.search(code))
            return reads + prints, prints, position
        written, imported = _defined_names(blocks[position].tree)
        return (
            len(suite.entry_names & (written | imported)),
            len(suite.entry_names & written),
            len(suite.tested_names & written),
            len(suite.tested_names & imported),
            position,
        )

    return max(valid, key=rank)


def with_helpers(blocks: Sequence[Source], chosen: int, suite: Suite) -> str:
    """The chosen block's code, after the statements of other blocks that define what it lacks.

    Each name comes from the nearest block before it that has it, or else the nearest after it.
    """
    code = blocks[chosen].code
    nearest_first = [*range(chosen - 1, -1, -1), *range(chosen + 1, len(blocks))]
    trees = {at: tree for at in nearest_first if blocks[at].valid and (tree := blocks[at].tree)}
    if not trees:
        return code
    free, defined = _free_and_bound(code)
    lacking = (free | suite.tested_names) - defined - BUILT_INS
    taken: dict[tuple[int, int], str] = {}
    offers = {at: _offers(tree) for at, tree in trees.items()}
    while lacking:
        name = lacking.pop()
        defined.add(name)
        source = next((at for key in (name, "*") for at in trees if key in offers[at]), None)
        if source is None:
            continue
        for statement in offers[source].get(name) or offers[source]["*"]:
            if (place := (source, trees[source].body.index(statement))) not in taken:
                taken[place] = _text_of(statement, blocks[source].code)
                lacking |= _free_and_bound(taken[place])[0] - defined - BUILT_INS
    pieces = [taken[place] for place in sorted(taken)]
    if not pieces:
        return code
    # These must stand first in a module, and apply to all of it.
    futures = [
        x for at in {chosen, *(at for at, _ in taken)} for x in _FUTURE.findall(blocks[at].code)
    ]
    return "\n".join([*sorted(set(futures)), *pieces, _FUTURE.sub("", code)])


def _offers(tree: ast.Module) -> dict[str, list[ast.stmt]]:
    """For each name that a block binds, the statements that bind it or then fill it in."""
    offers: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__name__" in names.names_in(ast.walk(statement.test)):
            continue
        written, imported = _defined_names(statement)
        for name in written | imported | (set(_changed_names(statement)) & offers.keys()):
            offers.setdefault(name, []).append(statement)
    return offers


def _changed_names(statement: ast.stmt) -> Iterator[str]:
    """The names in `table[key] = ...`, `table.size = ...` and `table.update(...)`."""
    for node in names.run_at_once(statement):
        match node:
            case (
                ast.Subscript(ast.Name(name), ctx=ast.Store())
                | ast.Attribute(ast.Name(name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ):
                yield name


def _text_of(statement: ast.stmt, code: str) -> str:
    decorators = [ast.get_source_segment(code, x) for x in getattr(statement, "decorator_list", ())]
    return "".join(f"@{text}\n" for text in decorators) + str(
        ast.get_source_segment(code, statement)
    )


def _free_and_bound(code: str) -> tuple[set[str], set[str]]:
    try:
        return names.free_and_bound(code)
    except (SyntaxError, RecursionError):  # It parses, but will fail to load and say why.
        return set(), set()


def _defined_names(tree: ast.AST | None) -> tuple[set[str], set[str]]:
    written, imported = set(), set()
    nodes: list[ast.AST] = [tree] if tree else []
    while nodes:
        node = nodes.pop()
        if isinstance(node, DEFINITIONS):
            written.add(node.name)
        elif isinstance(node, ast.alias):
            imported.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            written.add(node.id)
        elif not isinstance(node, ast.comprehension):  # Its variables are its own.
            nodes += ast.iter_child_nodes(node)
    return written, imported
