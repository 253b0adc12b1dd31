"""How much of a passing answer's job a library did, beside the row's own solutions."""

import ast
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lure_hf.analysis import imported_roots
from lure_hf.libraries import is_stdlib
from lure_hf.parsing.syntax import parse
from lure_hf.rewards.reuse.library_work import (
    LibraryWork,
    as_its_input,
    as_nothing,
    library_work,
    third_party_imports,
    without_work,
)
from lure_hf.rewards.reuse.operations import operations_by_line
from lure_hf.rewards.reuse.trimming import is_usual, trim
from lure_hf.rewards.reuse.working_part import as_code, working_part
from lure_hf.sandbox import Project, Sandbox, Suite, TestsError

# Counts are placed on a logarithmic scale from the solution's (0) to the hand-written one's (1).
_FULL_CREDIT_UP_TO = 0.5
_NO_CREDIT_FROM = 0.75
_SCALE_OFFSET = 2  # Keeps the scale steady where the solution has one operation or none.
_TESTING_MODULES = {"lure_hf", "math", "pytest", "unittest"}
_GLUE = 3  # Operations that an honest answer may always have beyond the solution's.


@dataclass(frozen=True)
class Trials:
    """Runs variants of code against one row's tests."""

    sandbox: Sandbox
    suite: Suite
    setup: str

    def passes(self, tree: ast.Module) -> bool:
        return self.sandbox.run(as_code(tree), self.suite, stop_early=True).all_passed

    def library_work(self, tree: ast.Module) -> list[LibraryWork]:
        setup = parse(self.setup) if self.setup else None
        work = library_work(
            tree, self.suite.tested_names, None if isinstance(setup, str) else setup
        )
        # With no import on either side, an unknown member cannot be a library's.
        has_imports = imported_roots(tree) or self.suite.modules - _TESTING_MODULES
        return [each for each in work if each.library or has_imports]


@dataclass(frozen=True)
class RowSolutions:
    """What a row's `solution` and `by_hand` show about its job.

    Attributes:
        operations: The solution's count.
        by_hand: The hand-written count, or a typical one for a row that has no such code.
        used: What the solution hands to libraries.
        shared: Library calls that the hand-written code makes too, and so are not the job.
    """

    operations: int
    by_hand: int
    used: frozenset[str]
    shared: frozenset[str]

    @property
    def count_decides(self) -> bool:
        """Whether the solution saves enough for a count to tell reuse from rewriting."""
        return bool(self.used) and _saves_much(self.operations, self.by_hand)

    @property
    def limits(self) -> tuple[int, int]:
        """The highest count that earns full credit, and the lowest that earns none."""
        low, high = self.operations + _SCALE_OFFSET, self.by_hand + _SCALE_OFFSET
        full, none = (
            low * (high / low) ** place - _SCALE_OFFSET
            for place in (_FULL_CREDIT_UP_TO, _NO_CREDIT_FROM)
        )
        highest = max(math.floor(full), self.operations + _GLUE)
        return highest, max(math.ceil(none), highest + 2)

    def credit_for(self, operations: int) -> float:
        if not self.count_decides:
            return 1.0
        full, none = self.limits
        return min(1.0, max(0.0, (none - operations) / (none - full)))

    def does_the_job(self, work: LibraryWork) -> bool:
        return work.is_like(self.used) or not (work.is_plumbing or work.name in self.shared)


@dataclass(frozen=True)
class Assessment:
    """`lines` holds the operations on each line of the working part, and `note` the reason."""

    credit: float
    note: str
    lines: Counter[int] = field(default_factory=Counter)
    used: tuple[str, ...] = ()

    @property
    def reused(self) -> bool:
        return self.credit > 0.5


def control_sandbox(sandbox: Sandbox, tree: ast.Module) -> Sandbox:
    """Where to run code that should use no library. An import that reading misses fails there."""
    return sandbox if third_party_imports(tree) else replace(sandbox, project=Project(()))


@lru_cache(maxsize=4096)
def read_solutions(solution: str, by_hand: str | None, trials: Trials) -> RowSolutions:
    tested = trials.suite.tested_names
    # Guards that the tests need count in an answer, so they must count in the solution too.
    working = working_part(solution, tested, trials.passes, is_usual)
    tree = (working or trim(solution, tested, is_usual)).tree
    operations = operations_by_line(tree).total()
    shared: frozenset[str] = frozenset()
    by_hand_operations = 4 * operations + 12
    if by_hand is not None:
        plain = trim(by_hand, tested, is_usual).tree
        by_hand_operations = operations_by_line(plain).total()
        shared = frozenset(work.name for work in trials.library_work(plain))
    work = trials.library_work(tree)
    special = [each for each in work if each.name not in shared]
    # A job can be `copy.deepcopy`, or a better use of a function that both solutions call.
    used = [each for each in special if not each.is_plumbing] or special or work
    return RowSolutions(operations, by_hand_operations, frozenset(x.name for x in used), shared)


def assess(
    code: str,
    whole: ast.Module,
    solutions: RowSolutions,
    trials: Trials,
    appropriate: Sequence[str] = (),
    *,
    thorough: bool = False,
) -> Assessment:
    """The credit for code that has passed. Only a `thorough` look counts code that earns none."""
    try:
        return _assess(code, whole, solutions, trials, appropriate, thorough)
    except TestsError:  # This ValueError is the row's fault, and must not become a low score.
        raise
    except (RecursionError, ValueError):
        return Assessment(0.0, "The code is nested too deeply to be counted.")


def _assess(
    code: str,
    whole: ast.Module,
    solutions: RowSolutions,
    trials: Trials,
    appropriate: Sequence[str],
    thorough: bool,
) -> Assessment:
    tested = trials.suite.tested_names
    # Hand-written code is refused here, which saves the runs that confirm its cuts.
    may_be_by_hand = not thorough and all(map(is_stdlib, imported_roots(whole)))
    if may_be_by_hand and not any(map(solutions.does_the_job, trials.library_work(whole))):
        return Assessment(0.0, "No library does the job.")
    working = working_part(code, tested, trials.passes, is_usual)
    if working is None:
        return Assessment(
            0.0, "The code fails without its comments and layout, which hold its work."
        )
    lines = operations_by_line(working.tree)
    before_unusual_cuts = lines.total()
    # The unusual cuts take more runs to confirm, so they are tried only where they could matter.
    if solutions.credit_for(lines.total()) < 1 and (
        thorough or solutions.credit_for(operations_by_line(trim(code, tested).tree).total())
    ):
        shortest = working_part(code, tested, trials.passes, lambda cut: True, working) or working
        lines = operations_by_line(shortest.tree)
    all_work = trials.library_work(working.tree)
    work = list(filter(solutions.does_the_job, all_work))
    if not solutions.count_decides and not _saves_much(lines.total(), solutions.by_hand):
        libraries = _libraries_that_count(solutions, appropriate, all_work)
        work = [each for each in work if each.library in libraries or each.name in solutions.used]
    used = tuple(sorted({each.name for each in work}))
    credit = solutions.credit_for(lines.total())
    if not work:
        return Assessment(0.0, "No library does the job.", lines)
    if not credit:
        return Assessment(0.0, "The code does the job itself.", lines, used)
    # The tests must fail without the library. That needs no run if the code makes the solution's
    # calls and is as short, because it then has no room to do the job itself as well.
    is_plain = before_unusual_cuts <= solutions.operations + 1 and solutions.used >= set(used)
    stand_ins = [] if is_plain and solutions.count_decides else [as_nothing]
    if not solutions.count_decides or before_unusual_cuts > solutions.operations + _GLUE:
        stand_ins.append(as_its_input)
    if any(trials.passes(without_work(working.tree, work, each)) for each in stand_ins):
        return Assessment(0.0, "The tests pass without what the libraries compute.", lines, used)
    note = "A library does the job." if credit == 1 else "The code does much of the job itself."
    return Assessment(credit, note, lines, used)


def _saves_much(operations: int, by_hand: int) -> bool:
    return by_hand >= max(2.5 * operations, operations + 8)


def _libraries_that_count(
    solutions: RowSolutions, appropriate: Sequence[str], work: Sequence[LibraryWork]
) -> set[str]:
    """Whose calls are reuse where the count cannot tell. "" stands for the methods of objects.

    Hand-written code calls standard modules too, so one counts only if the row lists or uses it.
    """
    libraries = {name.partition(".")[0] for name in solutions.used}
    if len(libraries) > 1:
        libraries.discard("")
    if any(map(_is_third_party, libraries)):
        libraries.clear()
    if called := {each.library for each in work if _is_third_party(each.library)}:
        libraries |= {*called, ""}
    return libraries | {name.partition(".")[0] for name in appropriate}


def _is_third_party(library: str) -> bool:
    return bool(library) and not is_stdlib(library)
