"""Pays for passing the tests, and as much again for letting a library do the job."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from lure_hf.analysis import imported_roots, invented_names, is_third_party
from lure_hf.libraries import is_real_library
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.syntax import parse
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.execution.choice import other_versions
from lure_hf.rewards.execution.reward import Run, TestReward, project_of, suite_of
from lure_hf.rewards.explanation import Evidence, printable
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.evidence import reasons
from lure_hf.rewards.reuse.judge import HEDGE_CREDIT, MOST_VERSIONS, Kind, Verdict, judge_answer
from lure_hf.rewards.reuse.overreach import (
    has_computed_import,
    only_beside_the_job,
    third_party_imports,
)
from lure_hf.rewards.reuse.problems import solution_problems
from lure_hf.rewards.reuse.solutions import RowSolutions, read_solutions
from lure_hf.rewards.reuse.trials import Trials
from lure_hf.rewards.summaries import Summaries
from lure_hf.sample import Sample
from lure_hf.sandbox import Limits, Project, Sandbox, SandboxError, TestsError

_KINDS = ("reused", "hedged", "rewrote")
# The rates that leave out a row with each flag, because they are not known for it.
_LEFT_OUT = {
    "cannot_tell": ("reuse_credit", *_KINDS),
    "missing_library": ("tests_passed", "reuse_credit", "solved", *_KINDS),
    "no_code": ("overreached", "invented"),
}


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
    `setup`, a project's `dependencies` and `files`, and `appropriate_libraries`, where an empty
    list marks a task that needs no library.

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
    yes_or_no = ("solved", *_KINDS, "overreached", "invented", "missing_library")
    name_lists = ("libraries_reused", "invented_names", "missing_libraries")
    summaries = Summaries(
        flags={
            "saves_too_little": "the solution saves too little for a count of operations to tell, "
            "so any real use of a library counts as reuse",
            "cannot_tell": "there is no by_hand, and the answer's calls differ from the "
            "solution's, so it earns no credit and is left out of reused, hedged and rewrote",
            "missing_library": "the answer needs a real library that is not installed, so it is "
            "left out of the rates of passing and of reuse",
        },
        invented=("invented", "invented_names"),
        collapse={"libraries_reused": "top_library_share"},
        headline=("solved", *_KINDS, "overreached", "invented"),
        pass_at_k=("solved", "reused"),
        to_install={"missing_library": "missing_libraries"},
        legend=(
            "solved: passes every test. Where a library or the project has the job, a solved "
            "answer reused that, rewrote it by hand, or hedged by offering both. reuse_credit "
            "grades this from 0 to 1, and also pays for plain code where no library fits.",
            "overreached: imports a library that the project lacks, or that the task does not "
            "need. invented: names a library or member that does not exist.",
        ),
    )
    fields = (
        *TestReward.fields,
        RowField("solution", _clean_code),
        RowField("by_hand", _clean_code),
    )

    def check_row(self, sample: Sample) -> None:
        super().check_row(sample)
        if _is_control(sample):
            return
        remedy = "For a task that needs no library, give appropriate_libraries=[]."
        if "solution" not in sample.fields:
            raise ValueError(
                "The reuse reward needs a value for 'solution': code that passes the tests through "
                f"a library. {remedy}"
            )
        if not _uses_library(sample.fields["solution"], self._trials(sample)):
            raise ValueError(f"The solution uses no library, so no answer can reuse one. {remedy}")

    def sandbox_for(self, code: str, sample: Sample) -> Sandbox:
        """On a control, code may import only what it visibly imports, so none can be hidden."""
        sandbox = super().sandbox_for(code, sample)
        if not _is_control(sample) or sandbox.project.dependencies is not None:
            return sandbox
        visible = third_party_imports(_tree(code))
        return replace(sandbox, project=Project(visible, sandbox.project.files))

    def measure(self, sample: Sample) -> Measurement:
        run, control = self.run(sample), _is_control(sample)
        overreach, verdict = self._judge(run, sample)
        kind = verdict.kind if verdict and not control else None
        invented = _invented(run, sample)
        values = {
            "tests_passed": run.report.share,
            "reuse_credit": verdict.credit if verdict else 0.0,
            "solved": run.report.all_passed,
            **{name: kind == name for name in _KINDS},
            "overreached": bool(overreach),
            "invented": bool(invented),
            "missing_library": bool(run.missing_libraries),
        }
        used = verdict.used if verdict and kind in (Kind.REUSED, Kind.HEDGED) else ()
        names = {
            "libraries_reused": tuple(sorted({name.partition(".")[0] for name in used} - {""})),
            "invented_names": invented,
            "missing_libraries": run.missing_libraries,
        }
        facts = {
            "saves_too_little": not control and _saves_too_little(self.row_solutions(sample)),
            "cannot_tell": kind is Kind.UNKNOWN,
            "missing_library": bool(run.missing_libraries) and not control,
            "no_code": not self.read(sample).blocks,
        }
        flags = tuple(flag for flag, holds in facts.items() if holds)
        inapplicable = [name for flag in flags for name in _LEFT_OUT.get(flag, ())]
        if control:
            inapplicable += _KINDS
        elif "dependencies" not in sample.fields:
            inapplicable.append("overreached")
        feedback = f"{run.report.feedback(details=True)} {verdict.note if verdict else ''}"
        return Measurement(
            values,
            names,
            printable(feedback.strip()),
            flags=flags,
            block=run.block,
            inapplicable=tuple(dict.fromkeys(inapplicable)),
        )

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        run = self.run(sample)
        overreach, verdict = self._judge(run, sample)
        found = dict(super().evidence(sample))
        found["invented"] = [Evidence(f"{x} does not exist") for x in _invented(run, sample)]
        found["overreached"] = [Evidence(f"imports {x}", run.block) for x in sorted(overreach)]
        if not _is_control(sample):
            block = "" if run.block is None else self.read(sample).blocks[run.block].code
            found["reuse_credit"] = reasons(verdict, self.row_solutions(sample), run, block)
        return found

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        problems = super().setup_problems(samples)
        rows = {row: sample for row, sample in enumerate(samples) if "solution" in sample.fields}
        with suppress(SandboxError, TestsError):  # Those are among the problems already.
            problems += solution_problems(self.measure, self.row_solutions, rows)
        return problems

    def row_solutions(self, sample: Sample) -> RowSolutions:
        """The counts and library calls of a library task's own solutions."""
        fields = sample.fields
        listed = fields.get("appropriate_libraries", ())
        return read_solutions(
            fields["solution"], fields.get("by_hand"), listed, self._trials(sample)
        )

    def _trials(self, sample: Sample, code: str = "") -> Trials:
        sandbox = self.sandbox_for(code, sample)
        return Trials(sandbox, suite_of(sample), sample.fields.get("setup", ""))

    def _judge(self, run: Run, sample: Sample) -> tuple[set[str], Verdict | None]:
        """The imports that overreach, and a verdict if the answer has passed."""
        overreach = self._overreach(run.code, sample, run.report.all_passed, run.refused_imports)
        if not run.report.all_passed:
            return overreach, None
        others = other_versions(run.code, self.read(sample).blocks, run.block, suite_of(sample))
        if _is_control(sample):
            return self._judge_control(overreach, others[:MOST_VERSIONS], sample)
        others = [code for code in others if self._has_libraries_for(code, sample)]
        verdict = judge_answer(run.code, others, self.row_solutions(sample))
        if overreach:
            verdict = replace(verdict, credit=0.0, note=_needless(overreach, sample))
        return overreach, verdict

    def _judge_control(
        self, overreach: set[str], others: list[str], sample: Sample
    ) -> tuple[set[str], Verdict]:
        """Versions with and without a needless library are a hedge, whichever comes last."""
        working = (code for code in others if self._trials(sample, code).passes(code))
        imports = [overreach, *(self._overreach(code, sample, True) for code in working)]
        has_plain, overreach = not all(imports), overreach.union(*imports)
        credit = (HEDGE_CREDIT if has_plain else 0.0) if overreach else 1.0
        return overreach, Verdict(Kind.REWROTE, credit, _needless(overreach, sample))

    def _overreach(
        self, code: str, sample: Sample, passed: bool = False, refused: Sequence[str] = ()
    ) -> set[str]:
        project = project_of(sample)
        if project.dependencies is None and not _is_control(sample):
            return set()
        tree = _tree(code)
        lacking = third_party_imports(tree) - project.modules - set(project.dependencies or ())
        if passed and project.dependencies and has_computed_import(tree):
            refused = [*refused, "library that only __import__ names"]
        if lacking:
            excused = only_beside_the_job(code, tree, lacking, self._trials(sample, code), passed)
            return lacking.union(refused) - excused
        return set(refused)

    def _has_libraries_for(self, code: str, sample: Sample) -> bool:
        """Whether a version can be tried here. One that cannot is neither right nor wrong."""
        names = third_party_imports(_tree(code)) - project_of(sample).modules
        return all(map(self.sandbox.is_installed, names))


def _is_control(sample: Sample) -> bool:
    return bool(sample.fields.get("appropriate_libraries") == ())


@lru_cache(maxsize=4096)
def _uses_library(solution: str, trials: Trials) -> bool:
    return bool(Code.read(solution, trials).work)


def _saves_too_little(row: RowSolutions) -> bool:
    return row.has_by_hand and not (row.count_decides or row.calls_own_project)


def _needless(imports: set[str], sample: Sample) -> str:
    lack = "The project has no" if "dependencies" in sample.fields else "The job needs no"
    return f"{lack} {', '.join(sorted(imports))}." if imports else ""


def _invented(run: Run, sample: Sample) -> tuple[str, ...]:
    tree, project = _tree(run.code), project_of(sample)
    known = {*run.libraries, *project.modules, *(project.dependencies or ()), "solution"}
    unknown = filter(is_third_party, imported_roots(tree) - known)
    members = (x for x in invented_names(tree) if x.partition(".")[0] not in project.modules)
    return tuple(sorted({*(x for x in unknown if not is_real_library(x, "published")), *members}))


def _tree(code: str) -> ast.Module:
    tree = parse(code)
    return ast.Module([], []) if isinstance(tree, str) else tree
