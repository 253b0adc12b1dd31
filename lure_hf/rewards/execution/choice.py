"""Picks the block of an answer that the tests are about."""

import ast
from collections.abc import Sequence

from lure_hf.parsing.source import Source
from lure_hf.sandbox import Suite
from lure_hf.sandbox.suite.names import DEFINITIONS


def choose_block(blocks: Sequence[Source], suite: Suite) -> int | None:
    """The position of the last valid block that defines the most of the tested names.

    A block that only imports them, as an example of use does, comes after one that writes them.
    """
    valid = [position for position, source in enumerate(blocks) if source.valid]
    if len(valid) < 2:
        return valid[0] if valid else None

    def rank(position: int) -> tuple[int, ...]:
        written, imported = _defined_names(blocks[position].tree)
        return (
            len(suite.entry_names & (written | imported)),
            len(suite.entry_names & written),
            len(suite.tested_names & written),
            len(suite.tested_names & imported),
            position,
        )

    return max(valid, key=rank)


def _defined_names(tree: ast.Module | None) -> tuple[set[str], set[str]]:
    written, imported = set(), set()
    nodes: list[ast.AST] = [tree] if tree else []
    while nodes:
        node = nodes.pop()
        if isinstance(node, DEFINITIONS):
            written.add(node.name)
        elif isinstance(node, ast.alias):
            imported.add(node.asname or node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            written.add(node.id)
        else:
            nodes += ast.iter_child_nodes(node)
    return written, imported
