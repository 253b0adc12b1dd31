"""Decides who did the job in an answer that has passed its tests: a library, or its own code.

The steps keep five laws, which `tests/rewards/reuse/test_laws.py` tries on the packaged tasks.

1. Whatever could produce the result is counted. A check is free only if all it does is refuse,
   report or fill in a default.
2. The library is needed by the code as it was written, and not merely by a trimmed copy.
3. Dead code and extra guesses never raise a score.
4. Documentation, names, checks and demonstrations never lower a score.
5. Each search is bounded by its number of runs, and not by a clock.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from lure_hf.libraries import is_third_party
from lure_hf.rewards.execution.choice import definitions_of
from lure_hf.rewards.reuse import necessity
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.cuts import Doubt
from lure_hf.rewards.reuse.deciding_calls import deciding_calls
from lure_hf.rewards.reuse.fallbacks import without_fallbacks
from lure_hf.rewards.reuse.hidden_work import holds_hidden_version, is_uncountable
from lure_hf.rewards.reuse.library_work import Calls
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.rewards.reuse.working_part import working_part
from lure_hf.sandbox import TestsError

HEDGE_CREDIT = 0.5
MOST_VERSIONS = 6


class Kind(StrEnum):
    REUSED = "reused"
    HEDGED = "hedged"
    REWROTE = "rewrote"
    UNKNOWN = "unknown"  # The row has no `by_hand`, and its solution does not settle the matter.


@dataclass(frozen=True)
class Verdict:
    """`note` is the reason, `lines` the operations on each line, and `used` the library calls."""

    kind: Kind
    credit: float
    note: str
    lines: Counter[int] = field(default_factory=Counter)
    used: tuple[str, ...] = ()

    def hedged(self, note: str) -> "Verdict":
        return replace(self, kind=Kind.HEDGED, credit=HEDGE_CREDIT, note=note)

    def rewrote(self, note: str) -> "Verdict":
        return replace(self, kind=Kind.REWROTE, credit=0.0, note=note)


_BY_HAND = Verdict(Kind.REWROTE, 0.0, "The job is written by hand.")
_BOTH = "It offers a library's version and a hand-written one too."


def judge_answer(code: str, others: Sequence[str], row: RowSolutions) -> Verdict:
    """Judge the code that passed, beside the other versions of it that the answer offers."""
    try:
        verdict = _judge_code(code, row)
        if not others or verdict.kind is Kind.UNKNOWN:
            return verdict
        passed = {text: row.trials.passes(text) for text in others[:MOST_VERSIONS]}
        judged = {code: verdict} | {x: _judge_code(x, row) for x in passed if passed[x]}
        own = [text for text in judged if judged[text].kind is Kind.REWROTE]
        # A wrong guess either fails the tests, or passes them through a fallback of its own.
        doubtful = [text for text in passed if not passed[text]] + (own if len(own) > 1 else [])
        has_wrong_guess = any(_is_guess(_read(text, row), row) for text in doubtful)
    except TestsError:  # This ValueError is the row's fault, and must not become a low score.
        raise
    except (RecursionError, ValueError):
        return _BY_HAND.rewrote("The code is too long or too deeply nested to be counted.")
    working = [x for x in judged.values() if x.kind in (Kind.REUSED, Kind.HEDGED)]
    is_too_many = len(others) > MOST_VERSIONS
    if not (working and (own or is_too_many or any(x.kind is Kind.HEDGED for x in working))):
        # Of several versions of one kind, the weakest counts, so that their order does not matter.
        known = (each for each in judged.values() if each.kind is not Kind.UNKNOWN)
        return min(known, key=lambda each: each.credit)
    if has_wrong_guess or is_too_many:  # Otherwise it would pay to offer many guesses.
        return verdict.rewrote("It offers too many versions, or a wrong guess beside its own code.")
    return replace(verdict, used=working[-1].used).hedged(_BOTH)


def _judge_code(text: str, row: RowSolutions) -> Verdict:
    # Step 1. Find the calls that could be doing the job.
    written = _read(text, row)
    if not written.work:
        return _BY_HAND
    if row.is_solution(written):  # The solution is known to need its library, so no trial is made.
        plain = written.up_to(Doubt.NONE)
        return _verdict(row, plain.lines, written.work_in(plain.tree))

    # Step 2. Measure the branches that the tests never enter, and set them aside.
    short_enough, too_long = row.limits
    size = written.up_to(Doubt.LITTLE).operations
    entered = without_fallbacks(written, too_long) if size > short_enough else written
    unentered = size - entered.up_to(Doubt.LITTLE).operations

    # Step 3. Cut documentation, checks and demonstrations, as far as the tests allow, and count.
    working = working_part(entered, short_enough - unentered, too_long)
    if working is None:
        return _BY_HAND.rewrote("The code fails without its comments, so they hold its work.")
    work = written.work_in(working.tree)
    verdict = _verdict(row, working.lines, work)
    if not (verdict.credit and work):
        return verdict.rewrote(_BY_HAND.note)
    if is_uncountable(written, working, row):
        return verdict.rewrote("It runs text as a program, or redefines a name that trials use.")

    # Step 4. Compare its calls with the solution's, and check that the tests need their results.
    groups = deciding_calls(work, working.tree, row)
    if groups is None:
        return replace(verdict, kind=Kind.UNKNOWN, credit=0.0, note="The row cannot tell.")
    if not all(groups):
        return verdict.rewrote("It writes by hand what the solution gets from a library.")
    if any(necessity.is_needless(group, working, row) for group in groups):
        return verdict.rewrote("The tests pass without what the libraries compute.")

    # Step 5. Check that the untrimmed code needs the library too, as a cut may have removed work.
    whole = necessity.AsWritten(written, working, row)
    has_fallback = whole.has_fallback()
    if has_fallback and whole.never_calls_library():
        return verdict.rewrote("As it is written, the code never calls the library.")
    if whole.ignores_library(has_fallback):
        return verdict.rewrote("As it is written, the code does the job itself.")

    # Step 6. Charge for a hand-written version that did not run, and for extra guesses.
    in_all = _verdict(row, working.lines + Counter({0: unentered}), work)
    if verdict.kind is not Kind.REUSED:
        return in_all
    if has_fallback or row.is_whole_job(unentered) or in_all.kind is not Kind.REUSED:
        return verdict.hedged(_BOTH)
    if holds_hidden_version(written, working, row):
        return verdict.hedged(_BOTH)
    if whole.needs_second_guess():
        return verdict.hedged("It calls a library wrongly, catches the error and tries again.")
    tried = written.work_in(written.job) if row.calls_own_project else work
    if row.calls_of_project(tried) > row.calls_of_project(work):
        return verdict.hedged("It tries several of the project's functions, and needs only some.")
    return in_all


def _read(text: str, row: RowSolutions) -> Code:
    code = Code.read(text, row.trials)
    return code.keeping(filter(row.could_be_the_job, code.work))


def _is_guess(code: Code, row: RowSolutions) -> bool:
    """A function under another name may only show the result, with `json` or the like."""
    has_right_name = any(definitions_of(name, code.tree.body) for name in row.trials.tested)
    fitting = {each.library for each in row.work}
    is_any_call = has_right_name or not row.trials.tested
    return any(is_any_call or x.library in fitting or is_third_party(x.library) for x in code.work)


def _verdict(row: RowSolutions, lines: Counter[int], work: Calls) -> Verdict:
    credit = row.credit_for(lines.total())
    kind = Kind.REUSED if credit > HEDGE_CREDIT else Kind.REWROTE
    note = "A library does the job." if credit == 1 else "The code does much of the job itself."
    return Verdict(kind, credit, note, lines, tuple(sorted({each.name for each in work})))
