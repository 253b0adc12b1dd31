"""What a row's `solution` and `by_hand` show about its job, and the scale of credit they set."""

import ast
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.computations import largest_computation
from lure_hf.rewards.reuse.cuts import Doubt
from lure_hf.rewards.reuse.library_work import LibraryWork
from lure_hf.rewards.reuse.names import outline
from lure_hf.rewards.reuse.operations import count_operations
from lure_hf.rewards.reuse.stand_ins import StandIn, its_input, nothing, with_stand_in
from lure_hf.rewards.reuse.trials import Trials
from lure_hf.rewards.reuse.working_part import working_part

# Counts are placed on a logarithmic scale from the solution's (0) to the hand-written one's (1).
_FULL_CREDIT_UP_TO = 0.5
_NO_CREDIT_FROM = 0.75
_SCALE_OFFSET = 2  # Keeps the scale steady where the solution has one operation or none.
_GLUE = 3  # Operations that an honest answer may always have beyond the solution's.


@dataclass(frozen=True, eq=False)
class RowSolutions:
    """A row's solution, measured as an answer is.

    Attributes:
        code: The solution.
        tree: Its working part.
        operations: The count of the working part.
        work: Its library calls, less those that hand-written code would make too.
        by_hand: The hand-written count, or a typical one where `has_by_hand` is false.
        by_hand_steps: The size of the largest computation in the hand-written code.
        shared: The library calls of the hand-written code, which are not the job.
        appropriate: The libraries that the row lists.
    """

    code: Code
    tree: ast.Module
    operations: int
    work: tuple[LibraryWork, ...]
    by_hand: int
    has_by_hand: bool
    by_hand_steps: int
    shared: frozenset[str]
    appropriate: tuple[str, ...]

    @property
    def trials(self) -> Trials:
        return self.code.trials

    @cached_property
    def used(self) -> frozenset[str]:
        return _names(self.work)

    @property
    def count_decides(self) -> bool:
        """Whether the solution saves enough for a count to tell reuse from rewriting."""
        return self.has_by_hand and self.saves_much(self.operations)

    @property
    def calls_own_project(self) -> bool:
        return self.calls_of_project(self.work) > 0

    def calls_of_project(self, work: Iterable[LibraryWork]) -> int:
        return len({x.place for x in work if x.library in self.trials.sandbox.project.modules})

    def saves_much(self, operations: int) -> bool:
        return self.by_hand >= max(2.5 * operations, operations + 8)

    def is_whole_job(self, operations: int) -> bool:
        """Whether code of this size is enough to be a hand-written version."""
        return operations > _GLUE and operations >= self.by_hand / 2

    def has_room_for_job(self, operations: int) -> bool:
        """Whether code of this size could hold a very terse version beside its library call."""
        return not self.count_decides or operations > max(self.operations + 1, self.by_hand / 4)

    @cached_property
    def limits(self) -> tuple[int, float]:
        """The count up to which credit is surely full, and the count from which there is none."""
        if not self.count_decides:
            return self.operations, math.inf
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

    def could_be_the_job(self, work: LibraryWork) -> bool:
        return work.is_like(self.used) or not (work.is_plumbing or work.name in self.shared)

    def is_solution(self, code: Code) -> bool:
        """Whether code differs from the solution only in names and in parts with no effect."""
        return (
            self.used <= _names(code.work)
            and outline(code.up_to(Doubt.NONE).tree) == self._outline
            and code.reach.reflection <= self.code.reach.reflection
        )

    @cached_property
    def _outline(self) -> list[object]:
        return outline(self.code.up_to(Doubt.NONE).tree)

    @lru_cache(maxsize=4096)  # noqa: B019 - `read_solutions` keeps these objects anyway.
    def fails_with(self, stand_in: StandIn, names: frozenset[str]) -> bool:
        """Whether the tests notice a stand-in for these calls of the solution."""
        work = [each for each in self.work if each.name in names]
        if stand_in is its_input:  # A function that is handed on has no such stand-in.
            work = [each for each in work if not each.is_handed_on]
        elif stand_in is not nothing:  # Nor has an answer that is only an import.
            work = [each for each in work if each.place[0] is not ast.alias]
        return not self.trials.passes(with_stand_in(self.tree, work, stand_in))


@lru_cache(maxsize=4096)
def read_solutions(
    solution: str, by_hand: str | None, appropriate: tuple[str, ...], trials: Trials
) -> RowSolutions:
    code = Code.read(solution, trials)
    trimmed = unguarded = code.up_to(Doubt.LITTLE)
    if trimmed.operations < count_operations(code.tree):
        # Guards that the tests need count in an answer, so they must count in the solution too.
        trimmed = working_part(code, 0, math.inf, Doubt.LITTLE) or trimmed
    operations = trimmed.operations
    by_hand_operations, steps, shared = 4 * operations + 12, operations + 6, frozenset[str]()
    if by_hand is not None:
        plain = Code.read(by_hand, trials)
        tree = plain.up_to(Doubt.LITTLE).tree
        by_hand_operations, shared = count_operations(tree), _names(plain.work_in(tree))
        steps = largest_computation(tree)
    # A call in a guard, such as `os.path.exists`, is the job only if there is no other.
    work = code.work_in(unguarded.tree) or code.work_in(trimmed.tree) or code.work
    special = [each for each in work if each.name not in shared]
    # A job can be `copy.deepcopy`, or a better use of a function that both solutions call.
    job = [each for each in special if not each.is_plumbing] or special or work
    return RowSolutions(
        code,
        trimmed.tree,
        operations,
        work=tuple(job),
        by_hand=by_hand_operations,
        has_by_hand=by_hand is not None,
        by_hand_steps=steps,
        shared=shared,
        appropriate=appropriate,
    )


def _names(work: Iterable[LibraryWork]) -> frozenset[str]:
    return frozenset(each.name for each in work)
