"""Runs the walk over some blocks of code, and returns what it found."""

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from lure_hf.analysis.imports import Import
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.parser import call_with_enough_stack
from lure_hf.analysis.references import Reference
from lure_hf.analysis.statements import StatementWalker


class Analysis(NamedTuple):
    """What live code does with its imports. Code is live unless it plainly cannot run.

    Attributes:
        imports: The absolute imports.
        references: Each place that names one of them, directly or through an alias.
        trees: The blocks that were read, by position.
    """

    imports: list[Import]
    references: list[Reference]
    trees: dict[int, ast.Module]


def analyse(tree: ast.Module) -> Analysis:
    """What the imported names in a module refer to, those of the standard library included."""
    return analyse_blocks({0: tree}, {0: ""}, bool)


def analyse_blocks(
    trees: dict[int, ast.Module], texts: Mapping[int, str], is_wanted: Callable[[str], bool]
) -> Analysis:
    """Read some blocks in order, as a notebook runs its cells.

    A block's text lets the walk skip lines, and may be "" with no change in the result. References
    are found only for the top-level packages that `is_wanted` accepts.
    """
    walker = call_with_enough_stack(_walk, trees, texts, is_wanted)
    return Analysis(walker.imports, walker.references, trees)


def _walk(
    trees: Mapping[int, ast.Module], texts: Mapping[int, str], is_wanted: Callable[[str], bool]
) -> StatementWalker:
    first = StatementWalker(trees, texts, is_wanted)
    first.walk()
    if first.skipped_too_much:  # A function stands above the import of a name that it uses.
        return _walk(trees, dict.fromkeys(trees, ""), is_wanted)
    if not (first.has_wanted_star or first.set_by_functions):
        return first
    # Two things come to light too late for one walk. A star import may provide any name at all,
    # and a function that says `global np` may import it for code that has already been read.
    second = StatementWalker(trees, dict.fromkeys(trees, ""), is_wanted)
    second.followed = {x.id for tree in trees.values() for x in find_nodes(tree, ast.Name)}
    second.set_by_functions = first.set_by_functions
    second.walk()
    return second
