"""Checks that the tests need what a library computes, in the trimmed code and as it was written."""

import ast

from lure_hf.analysis.nodes import find_nodes
from lure_hf.rewards.reuse import stand_ins
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.library_work import Calls
from lure_hf.rewards.reuse.operations import count_operations
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.rewards.reuse.stand_ins import StandIn, with_stand_in, without_second_chances
from lure_hf.rewards.reuse.trimming import Doubt, Trimmed


def is_needless(calls: Calls, working: Trimmed, row: RowSolutions) -> bool:
    """Whether the working part passes without the results of these calls."""
    has_room = row.has_room_for_job(count_operations(working.tree))
    tried = [stand_ins.nothing, *(stand_ins.PLAUSIBLE if has_room else ())]
    return any(_passes_with(stand_in, calls, working.tree, row) for stand_in in tried)


def has_fallback(calls: Calls, written: ast.Module, working: Trimmed, row: RowSolutions) -> bool:
    """Whether the code as it was written still passes when its library fails."""
    tried: list[StandIn] = [stand_ins.nothing] if working.cuts else []
    if _is_changed(working) or _catches(written):
        tried.append(stand_ins.an_error)
    if any(_passes_with(stand_in, calls, written, row) for stand_in in tried):
        return True
    is_named = _is_changed(working) and any(each.library for each in calls)
    return is_named and row.trials.passes(stand_ins.with_names_missing(written, calls))


def is_never_called(calls: Calls, written: ast.Module, working: Trimmed, row: RowSolutions) -> bool:
    """Whether the working part makes a call that the code as it was written never reaches."""
    groups = ([x for x in calls if x.name == name] for name in sorted({x.name for x in calls}))
    return any(
        _passes_with(stand_ins.an_exit, group, written, row)
        and not _passes_with(stand_ins.an_exit, group, working.tree, row)
        for group in groups
    )


def is_ignored(calls: Calls, written: ast.Module, working: Trimmed, row: RowSolutions) -> bool:
    """Whether a wrong result passes too. A true fallback takes over only from a failure."""
    can_tell = _is_changed(working) and not _catches(written)
    return can_tell and _passes_with(stand_ins.its_first_result, calls, written, row)


def is_overruled(calls: Calls, written: ast.Module, working: Trimmed, row: RowSolutions) -> bool:
    """Whether a step that was cut does the job, before the library's call or after it."""
    tried = stand_ins.PLAUSIBLE if _is_changed(working) else ()
    return any(_passes_with(stand_in, calls, written, row) for stand_in in tried)


def needs_second_guess(code: Code, written: ast.Module, row: RowSolutions) -> bool:
    """Whether the code passes only by recovering from a wrong call, as the solution does not."""
    if not _catches(written):
        return False
    job = code.without_demonstrations()  # A demonstration may show a wrong call on purpose.
    passes = row.trials.passes
    is_needed = not passes(without_second_chances(job, code.work)) and passes(job)
    return is_needed and passes(without_second_chances(row.tree, row.work))


def _passes_with(stand_in: StandIn, calls: Calls, tree: ast.Module, row: RowSolutions) -> bool:
    if not row.trials.passes(with_stand_in(tree, calls, stand_in)):
        return False
    # A plausible value proves nothing if the solution passes with it too, as on a single test.
    in_common = row.used.intersection(each.name for each in calls)
    return stand_in not in stand_ins.PLAUSIBLE or row.fails_with(stand_in, in_common or row.used)


def _is_changed(working: Trimmed) -> bool:
    return any(cut.doubt > Doubt.NONE for cut in working.cuts)


def _catches(tree: ast.Module) -> bool:
    return bool(find_nodes(tree, ast.Try, ast.With))
