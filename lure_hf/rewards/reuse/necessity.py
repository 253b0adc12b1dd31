"""Checks that the tests need what a library computes, in the trimmed code and as it was written."""

import ast

from lure_hf.analysis.nodes import find_nodes
from lure_hf.rewards.reuse import stand_ins
from lure_hf.rewards.reuse.checks import only_refuses
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.cuts import Doubt, Trimmed
from lure_hf.rewards.reuse.library_work import Calls
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.rewards.reuse.stand_ins import StandIn, with_stand_in, without_second_chances


def is_needless(calls: Calls, working: Trimmed, row: RowSolutions) -> bool:
    """Whether the working part passes without the results of these calls."""
    if row.count_decides and working.operations <= row.operations + 1:
        return False  # Code as short as the solution cannot also hold the job.
    has_room = row.has_room_for_job(working.operations)
    tried = [stand_ins.nothing, *(stand_ins.PLAUSIBLE if has_room else ())]
    return any(_passes_with(stand_in, calls, working.tree, row) for stand_in in tried)


class AsWritten:
    """Trials of the untrimmed code. Most are skipped if too little was cut to hide any work."""

    def __init__(self, code: Code, working: Trimmed, row: RowSolutions) -> None:
        self.code, self.working, self.row = code, working, row
        used = {each.name for each in code.work_in(working.tree)}
        self.calls = [each for each in code.work if each.name in used]  # With any that were cut.
        self.catches = _goes_on_after_errors(code.tree)
        lost = code.up_to(Doubt.NONE).operations - working.operations
        least = row.by_hand / 4 if row.count_decides else 0
        self.may_hide_work = lost > least or bool(code.reach.reflection)

    def has_fallback(self) -> bool:
        """Whether it still passes when its library fails."""
        if self.may_hide_work and self._passes_with(stand_ins.nothing):
            return True
        # A trivial call outside the `try` would hide the fallback, if it were made to fail too.
        main = [each for each in self.calls if each.name in self.row.used]
        groups = [self.calls, *([main] if self.catches and main not in ([], self.calls) else [])]
        for calls in groups if self.may_hide_work or self.catches else ():
            if _passes_with(stand_ins.an_error, calls, self.code.tree, self.row):
                return True
        if not (self.may_hide_work and any(each.library for each in self.calls)):
            return False
        return self.row.trials.passes(stand_ins.with_names_missing(self.code.tree, self.calls))

    def never_calls_library(self) -> bool:
        """Whether the working part calls a library function that this code never reaches."""
        names = sorted({each.name for each in self.calls})
        return any(
            _passes_with(stand_ins.an_exit, group, self.code.tree, self.row)
            and not _passes_with(stand_ins.an_exit, group, self.working.tree, self.row)
            for group in ([x for x in self.calls if x.name == name] for name in names)
        )

    def ignores_library(self, has_fallback: bool) -> bool:
        """Whether it passes with a wrong result too, because its own code overrules the call."""
        if not self.may_hide_work:
            return False
        if has_fallback:  # A wrong result may raise an error, from which a true fallback recovers.
            return not self.catches and self._passes_with(stand_ins.its_first_result)
        return any(map(self._passes_with, stand_ins.PLAUSIBLE))

    def needs_second_guess(self) -> bool:
        """Whether it passes only by recovering from a wrong call, as the solution does not."""
        if not self.catches:
            return False
        job = self.code.job  # A demonstration may show a wrong call on purpose.
        passes = self.row.trials.passes
        is_needed = not passes(without_second_chances(job, self.code.work)) and passes(job)
        return is_needed and passes(without_second_chances(self.row.tree, self.row.work))

    def _passes_with(self, stand_in: StandIn) -> bool:
        return _passes_with(stand_in, self.calls, self.code.tree, self.row)


def _passes_with(stand_in: StandIn, calls: Calls, tree: ast.Module, row: RowSolutions) -> bool:
    if not row.trials.passes(with_stand_in(tree, calls, stand_in)):
        return False
    # A plausible value proves nothing if the solution passes with it too, as on a single test.
    in_common = row.used.intersection(each.name for each in calls)
    return stand_in not in stand_ins.PLAUSIBLE or row.fails_with(stand_in, in_common or row.used)


def _goes_on_after_errors(tree: ast.Module) -> bool:
    """Whether it has a `with`, a `finally`, or a handler that does more than raise."""
    return any(
        isinstance(x, ast.With) or x.finalbody or not all(only_refuses(y.body) for y in x.handlers)
        for x in find_nodes(tree, ast.Try, ast.TryStar, ast.With)
    )
