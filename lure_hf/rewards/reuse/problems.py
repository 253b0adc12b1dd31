"""Finds the rows whose own solutions would mislead a training run."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from lure_hf.errors import some_of
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.batch import thread_count
from lure_hf.rewards.reuse.solutions import RowSolutions
from lure_hf.sample import Sample

_ROWS_NAMED = 20
_REMEDY = "`lure-hf tasks check` keeps only the sound rows."


def solution_problems(
    measure: Callable[[Sample], Measurement],
    row_solutions: Callable[[Sample], RowSolutions],
    rows: Mapping[int, Sample],
) -> Iterator[str]:
    from lure_hf.progress import map_with_progress  # It loads rich, which is slow.

    solutions = [Sample.from_code(x.fields["solution"], x.fields) for x in rows.values()]
    results = map_with_progress(measure, solutions, "Running the solutions", thread_count(True))
    measured = dict(zip(rows, results, strict=True))
    failed = [row for row, each in measured.items() if not each.values["solved"]]
    unpaid = [row for row, x in measured.items() if x.values["reuse_credit"] < x.values["solved"]]
    for found, fault in (
        (failed, "fails on this machine, perhaps because of a library's version"),
        (unpaid, "does not earn full marks"),
    ):
        if found:
            first = f"Row {found[0]}: {measured[found[0]].feedback}"
            yield f"In {_named(found)}, the solution {fault}. {first} {_REMEDY}"
    reused = [row for row, each in measured.items() if each.values["reused"]]
    if unfit := [row for row in reused if "saves_too_little" in measured[row].flags]:
        yield (
            f"These are unfit to train on: {_named(unfit)}. The solution saves too little beside "
            f"by_hand, so a trivial library call would be paid as reuse. {_REMEDY}"
        )
    jobs = {row: row_solutions(rows[row]) for row in reused}
    if unsure := [row for row, x in jobs.items() if not (x.has_by_hand or x.calls_own_project)]:
        yield (
            f"There is no by_hand in {_named(unsure)}, so an answer whose library calls differ "
            "from the solution's may earn no credit. Add one before you train on them."
        )


def _named(rows: Sequence[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {some_of(list(map(str, rows)), _ROWS_NAMED)}"
