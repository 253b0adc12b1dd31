"""Runs the walk over some blocks of code, and returns what it found."""

import ast
from collections.abc import Callable, Mapping
from typing import NamedTuple

from lure_hf.analysis.imports import Import
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.parser import call_with_enough_stack
from lure_hf.analysis.references import Annotation, Reference
from lure_hf.analysis.statements import StatementWalker


class Analysis(NamedTuple):
    """What live code does with its imports. Code is live unless it plainly cannot run.

    Attributes:
        imports: The absolute imports.
        references: Each place that names one of them, directly or through an alias.
        annotations: The type annotations that mention an import, each with the name it annotates.
        trees: The blocks that were read, by position.
    """

    imports: list[Import]
    references: list[Reference]
    annotations: list[Annotation]
    trees: Mapping[int, ast.Module]


def analyse(tree: ast.Module) -> Analysis:
    """What the imported names in a module refer to, those of the standard library included."""
    return analyse_blocks({0: tree}, {}, bool)


def analyse_blocks(
    trees: Mapping[int, ast.Module], texts: Mapping[int, str], is_wanted: Callable[[str], bool]
) -> Analysis:
    """Read some blocks in order, as a notebook runs its cells.

    `texts` must either hold the source of every block or be empty. It lets the walk skip lines,
    and does not change the result. References are found only for the top-level packages that
    `is_wanted` accepts.
    """
    walker = call_with_enough_stack(_walk, trees, texts, is_wanted)
    return Analysis(walker.imports, walker.references, walker.annotations, trees)


def _walk(
    trees: Mapping[int, ast.Module], texts: Mapping[int, str], is_wanted: Callable[[str], bool]
) -> StatementWalker:
    first = StatementWalker(trees, texts, is_wanted)
    first.walk()
    if first.skipped_too_much:  # A function stands above the import of a name that it uses.
        return _walk(trees, {}, is_wanted)
    has_star = any(is_wanted(star.root) for star in first.stars)
    if not (has_star or first.set_by_functions):
        return first
    # Two things come to light too late for one walk. A star import may provide any name at all,
    # and a function that says `global np` may import it for code that has already been read.
    second = StatementWalker(trees, {}, is_wanted)
    if has_star:
        second.followed = {x.id for tree in trees.values() for x in find_nodes(tree, ast.Name)}
    second.followed.update(first.set_by_functions)
    second.set_by_functions = first.set_by_functions
    second.walk()
    return second
