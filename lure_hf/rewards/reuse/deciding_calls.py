"""Compares an answer's library calls with those of the row's solution.

A count of operations cannot see all rewriting. An answer may read its file with a library, as the
solution does, and then write out in three lines the one step that the task was about.
"""

import ast
from collections.abc import Container

from lure_hf.analysis import imported_roots, is_third_party
from lure_hf.analysis.nodes import find_nodes
from lure_hf.libraries import is_stdlib
from lure_hf.rewards.reuse.library_work import Calls
from lure_hf.rewards.reuse.operations import count_operations
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.rewards.reuse.stand_ins import nothing

# An answer may have this many more operations of its own than the solution, just to join calls.
_TOO_FEW_TO_REWRITE = 2
_LOOPS = (ast.For, ast.While, ast.comprehension)


def deciding_calls(work: Calls, tree: ast.Module, row: RowSolutions) -> list[Calls] | None:
    """Groups of the answer's calls, each of which the tests must need if a library did the job.

    An empty group is a step that was written by hand. None means that the row cannot tell.
    """
    extra = _own_operations(tree, work) - _own_operations(row.tree, row.work)
    new = [each for each in work if each.name not in row.used]
    project = row.trials.sandbox.project.modules
    if row.calls_own_project and not row.count_decides:
        # The job is too small to count, so the answer must call the project's function as the
        # solution does. Naming other functions too, or only passing that one on, is a guess.
        right = {(each.name, each.is_handed_on) for each in row.work}
        named = [each for each in work if each.library in project]
        return [named if all((x.name, x.is_handed_on) in right for x in named) else []]
    if row.calls_own_project and imported_roots(tree) & project:
        # The answer must call a function by name, or a loop could try them all.
        return [[each for each in work if each.library in project]]
    if row.count_decides:
        return [work if extra <= _TOO_FEW_TO_REWRITE else _for_last_step(work, new, row)]
    if row.has_by_hand:
        is_short = row.saves_much(count_operations(tree))
        return [work if is_short else _of_fitting_library(work, tree, row)]
    has_more_loops = len(find_nodes(tree, *_LOOPS)) > len(find_nodes(row.tree, *_LOOPS))
    return _for_each_step(work, new, extra, has_more_loops, row)


def _own_operations(tree: ast.Module, work: Calls) -> int:
    calls = {x.place for x in work if x.place[0] in (ast.Call, ast.Subscript, ast.BinOp)}
    return count_operations(tree) - len(calls)


def _for_last_step(work: Calls, new: Calls, row: RowSolutions) -> Calls:
    """The call that gives the solution its result, or those that the answer makes in its place."""
    last = max(row.work, key=lambda each: (bool(each.library), each.place[3:]))
    if is_stdlib(last.library):  # The methods of standard objects seldom do a whole job.
        new = [each for each in new if each.library]
    return [*_named(work, {last.name}), *new]


def _for_each_step(
    work: Calls, new: Calls, extra: int, has_more_loops: bool, row: RowSolutions
) -> list[Calls] | None:
    """With no `by_hand`, any call that the solution needs may be the job."""
    made = {each.name for each in work}
    if extra <= 0 and made >= row.used:
        return [work]
    calls = {x.name for x in row.work if x.library or x.place[0] is ast.Call} or row.used
    steps = {name for name in calls if row.fails_with(nothing, frozenset({name}))}
    kept: list[Calls] = [_named(work, {name}) for name in sorted(steps & made)]
    if made >= steps:
        return kept or [work]
    if new and extra <= (0 if has_more_loops else _TOO_FEW_TO_REWRITE):
        return [new]
    is_plainly_by_hand = has_more_loops or extra > (_TOO_FEW_TO_REWRITE if new else 0)
    return [[]] if is_plainly_by_hand and not any(each.library for each in new) else None


def _of_fitting_library(work: Calls, tree: ast.Module, row: RowSolutions) -> Calls:
    """Hand-written code calls standard modules too, so one counts only if the row lists or uses it.

    Method calls have the library "". They count if the answer imports a third-party library.
    """
    libraries = {each.library for each in row.work}
    if len(libraries) > 1:
        libraries.discard("")
    if any(map(is_third_party, libraries)):
        libraries.clear()
    if called := set(filter(is_third_party, imported_roots(tree))):
        libraries |= {*called, ""}
    libraries |= {name.partition(".")[0] for name in row.appropriate}
    return [each for each in work if each.library in libraries or each.name in row.used]


def _named(work: Calls, names: Container[str]) -> Calls:
    return [each for each in work if each.name in names]
