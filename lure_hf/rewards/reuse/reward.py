"""Pays for passing the tests, and as much again for letting a library do the job."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from lure_hf.analysis import invented_names
from lure_hf.errors import some_of
from lure_hf.libraries import is_real_library
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.syntax import parse
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.execution.reward import Run, TestReward, suite_of
from lure_hf.rewards.explanation import Evidence, printable
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.reuse.credit import (
    Assessment,
    RowSolutions,
    Trials,
    assess,
    control_sandbox,
    read_solutions,
)
from lure_hf.rewards.reuse.library_work import third_party_imports
from lure_hf.rewards.summaries import Summaries
from lure_hf.sample import Sample
from lure_hf.sandbox import Limits, Sandbox

_ROWS_NAMED = 20


def create_reuse_reward(
    *,
    tests_passed: float = 0.5,
    reuse_credit: float = 0.5,
    cpu_seconds: float = Limits.cpu_seconds,
    wall_seconds: float = Limits.wall_seconds,
    memory_mb: float = Limits.memory_mb,
    disk_mb: float = Limits.disk_mb,
    library_paths: Sequence[str] = (),
    confined: bool = True,
    reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
    require_reasoning: bool = False,
) -> "ReuseReward":
    """A reward for passing the row's `tests` with little code of one's own.

    The row gives a `solution` that reuses a library. It may also give `by_hand`, `entry_point`,
    `setup` and `appropriate_libraries`, where an empty list marks a task that needs no library.

    Args:
        tests_passed: The weight for the share of tests passed.
        reuse_credit: The weight for passing them all through a library or, on a task that needs
            none, without a third-party import.

    The other arguments are those of `create_test_reward`.

    >>> row = {
    ...     "tests": "assert middle([5, 1, 3]) == 3\\nassert middle([4, 1, 2, 3]) == 2.5",
    ...     "solution": "import numpy\\ndef middle(xs): return numpy.median(xs)",
    ... }
    >>> create_reuse_reward()("from statistics import median as middle", **row)
    1.0
    """
    weights = {"tests_passed": tests_passed, "reuse_credit": reuse_credit}
    weights |= dict.fromkeys(ReuseReward.yes_or_no, 0.0)
    limits = Limits(cpu_seconds, wall_seconds, memory_mb, disk_mb)
    sandbox = Sandbox(limits, confined, library_paths)  # type: ignore[arg-type]
    return ReuseReward(weights, sandbox, reasoning_tags, require_reasoning)


def _clean_code(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"solution and by_hand must be Python code, not {type(value).__name__}.")
    return _checked_program(value)


@lru_cache(maxsize=4096)  # A row comes again with each of its answers.
def _checked_program(code: str) -> str:
    if isinstance(error := parse(code), str):
        raise ValueError(f"solution and by_hand must be whole Python programs. {error}")
    return code


class ReuseReward(TestReward):
    """See `create_reuse_reward`."""

    name = "reuse"
    yes_or_no = ("solved", "reused", "rewrote", "overreached", "invented", "missing_library")
    name_lists = ("libraries_reused", "invented_names", "missing_libraries")
    summaries = Summaries(
        flags={
            "saves_too_little": "the solution saves too little for a count of operations to tell, "
            "so any real use of a library counts as reuse",
            "missing_library": "the answer needs a real library that is not installed, so it is "
            "left out of solved, reused and rewrote",
        },
        invented=("invented", "invented_names"),
        collapse={"libraries_reused": "top_library_share"},
        headline=("solved", "reused", "rewrote", "overreached", "invented"),
        pass_at_k=("solved", "reused"),
        to_install={"missing_library": "missing_libraries"},
        legend=(
            "solved: passes every test. On a task that a library suits, a solved answer has either "
            "reused one or rewrote the job by hand, and reuse_credit grades that from 0 to 1.",
            "overreached: imports a third-party library for a task that needs none. invented: "
            "names a library or member that does not exist.",
        ),
    )
    fields = (
        *TestReward.fields,
        RowField("solution", _clean_code),
        RowField("by_hand", _clean_code),
    )

    def check_row(self, sample: Sample) -> None:
        super().check_row(sample)
        if "solution" not in sample.fields and not _is_control(sample):
            raise ValueError(
                "The reuse reward needs a value for 'solution': code that passes the tests through "
                "a library. For a task that needs no library, give appropriate_libraries=[]."
            )

    def sandbox_for(self, code: str, sample: Sample) -> Sandbox:
        return control_sandbox(self.sandbox, _tree(code)) if _is_control(sample) else self.sandbox

    def measure(self, sample: Sample) -> Measurement:
        run, control = self.run(sample), _is_control(sample)
        tree, solved = _tree(run.code), run.report.all_passed
        imported = third_party_imports(tree)
        assessment = self._assess(run, tree, imported, sample)
        invented = _invented(run, tree, imported)
        reused = assessment.reused and not control
        values = {
            "tests_passed": run.report.share,
            "reuse_credit": assessment.credit,
            "solved": solved,
            "reused": reused,
            "rewrote": solved and not (reused or control),
            "overreached": control and bool(imported),
            "invented": bool(invented),
            "missing_library": bool(run.missing_libraries),
        }
        libraries = {name.partition(".")[0] for name in assessment.used if reused} - {""}
        names = {
            "libraries_reused": tuple(sorted(libraries)),
            "invented_names": invented,
            "missing_libraries": run.missing_libraries,
        }
        flags = [] if control or self.row_solutions(sample).count_decides else ["saves_too_little"]
        inapplicable = ["reused", "rewrote"] if control else ["overreached"]
        if run.missing_libraries and not control:  # Whether it works is not known.
            flags.append("missing_library")
            inapplicable += ["tests_passed", "reuse_credit", "solved", "reused", "rewrote"]
        return Measurement(
            values,
            names,
            printable(f"{run.report.feedback(details=True)} {assessment.note}".strip()),
            flags=tuple(flags),
            block=run.block,
            inapplicable=tuple(inapplicable),
        )

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        run = self.run(sample)
        tree = _tree(run.code)
        imported = third_party_imports(tree)
        found = dict(super().evidence(sample))
        found["invented"] = [
            Evidence(f"{x} does not exist") for x in _invented(run, tree, imported)
        ]
        if _is_control(sample):
            found["overreached"] = [Evidence(f"imports {x}", run.block) for x in sorted(imported)]
        else:
            assessment = self._assess(run, tree, imported, sample, thorough=True)
            found["reuse_credit"] = list(_counts(assessment, self.row_solutions(sample), run.code))
        return found

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        if problems := super().setup_problems(samples):
            return problems
        rows = {row: sample for row, sample in enumerate(samples) if "solution" in sample.fields}
        solutions = (Sample.from_code(x.fields["solution"], x.fields) for x in rows.values())
        measured = dict(zip(rows, self.measure_batch(solutions), strict=True))
        if short := [row for row, each in measured.items() if each.values["reuse_credit"] < 1]:
            problems.append(
                f"In {_rows(short)}, the solution does not earn full marks. Mend or drop such "
                f"rows. Row {short[0]}: {measured[short[0]].feedback}"
            )
        if unfit := [row for row, each in measured.items() if each.flags and row not in short]:
            problems.append(
                f"These are unfit to train on: {_rows(unfit)}. The solution saves too little "
                "beside by_hand, so a trivial library call would be paid as reuse."
            )
        return problems

    def row_solutions(self, sample: Sample) -> RowSolutions:
        """The counts and library calls of a library task's own solutions."""
        fields = sample.fields
        return read_solutions(fields["solution"], fields.get("by_hand"), self._trials(sample))

    def _trials(self, sample: Sample) -> Trials:
        return Trials(self.sandbox, suite_of(sample), sample.fields.get("setup", ""))

    def _assess(
        self, run: Run, tree: ast.Module, imported: set[str], sample: Sample, thorough: bool = False
    ) -> Assessment:
        if not run.report.all_passed:
            return Assessment(0.0, "")
        if _is_control(sample):
            needless = ", ".join(sorted(imported))
            return (
                Assessment(0.0, f"The job needs no {needless}.")
                if needless
                else Assessment(1.0, "")
            )
        solutions, trials = self.row_solutions(sample), self._trials(sample)
        appropriate = sample.fields.get("appropriate_libraries", ())
        return assess(run.code, tree, solutions, trials, appropriate, thorough=thorough)


def _is_control(sample: Sample) -> bool:
    return bool(sample.fields.get("appropriate_libraries") == ())


def _invented(run: Run, tree: ast.Module, imported: set[str]) -> tuple[str, ...]:
    unknown = (
        name
        for name in imported.difference(run.libraries)
        if name.isidentifier() and not is_real_library(name, "published")
    )
    return tuple(sorted({*unknown, *invented_names(tree)}))


def _counts(assessment: Assessment, solutions: RowSolutions, code: str) -> Iterator[Evidence]:
    lines = re.split(r"\r\n?|\n", code)
    for line, count in sorted(assessment.lines.items()):
        where = (
            f"in line {line}: {lines[line - 1].strip()[:70]}" if line else "for names and length"
        )
        yield Evidence(f"{count:>2} {where}")
    if assessment.lines or assessment.used:
        yield Evidence(
            f"the answer has {_count_and_calls(assessment.lines.total(), assessment.used)}"
        )
    yield Evidence(f"the solution has {_count_and_calls(solutions.operations, solutions.used)}")
    if solutions.count_decides:
        yield Evidence(
            "full credit needs at most {}, and {} or more earn none".format(*solutions.limits)
        )
    else:
        yield Evidence(
            "that saves too little for the count to tell, so real use of a library counts"
        )


def _count_and_calls(count: int, used: Iterable[str]) -> str:
    calls = ", ".join(sorted(used)) or "no library"
    return f"{count} operation{'s' * (count != 1)}, and uses {calls}"


def _rows(rows: Sequence[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {some_of(list(map(str, rows)), _ROWS_NAMED)}"


def _tree(code: str) -> ast.Module:
    tree = parse(code)
    return ast.Module([], []) if isinstance(tree, str) else tree
