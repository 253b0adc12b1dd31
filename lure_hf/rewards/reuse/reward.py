"""Pays for passing the tests, and as much again for letting a library do the job."""

import ast
from collections.abc import Mapping, Sequence

from lure_hf.libraries import is_real_library
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.syntax import parse
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.execution.reward import Run, TestReward, _suite
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.reuse.credit import Assessment, Reference, Trials, assess, read_reference
from lure_hf.rewards.reuse.library_work import third_party_imports
from lure_hf.sample import Sample
from lure_hf.sandbox import Limits, Sandbox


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
    limits = Limits(cpu_seconds, wall_seconds, memory_mb, disk_mb)
    sandbox = Sandbox(limits, confined, library_paths)  # type: ignore[arg-type]
    return ReuseReward(weights, sandbox, reasoning_tags, require_reasoning)


def _clean_code(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"solution and by_hand must be Python code, not {type(value).__name__}.")
    if isinstance(error := parse(value), str):
        raise ValueError(f"solution and by_hand must be whole Python programs. {error}")
    return value


class ReuseReward(TestReward):
    """See `create_reuse_reward`."""

    name = "reuse"
    name_lists = ("libraries_used", "invented_names", "missing_libraries")
    fields = (
        *TestReward.fields,
        RowField("solution", _clean_code),
        RowField("by_hand", _clean_code),
    )

    def __init__(
        self,
        weights: Mapping[str, float],
        sandbox: Sandbox,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        facts = ("solved", "reused", "rewrote", "overreached", "invented", "missing_library")
        weights = {**weights, **dict.fromkeys(facts, 0.0)}
        super().__init__(weights, sandbox, reasoning_tags, require_reasoning)
        self.yes_or_no = facts

    def check_row(self, sample: Sample) -> None:
        super().check_row(sample)
        if "solution" not in sample.fields and not _is_control(sample):
            raise ValueError(
                "The reuse reward needs a value for 'solution': code that passes the tests through "
                "a library. For a task that needs no library, give appropriate_libraries=[]."
            )

    def measure(self, sample: Sample) -> Measurement:
        return self.measure_run(self.run(sample), sample)

    def measure_run(self, run: Run, sample: Sample) -> Measurement:
        """The measurement of code that has already run against the sample's tests."""
        tree, solved, control = _tree(run.code), run.report.all_passed, _is_control(sample)
        imported = third_party_imports(tree)
        assessment = self._assess(run, tree, sample)
        invented = sorted(
            name
            for name in imported
            if name.isidentifier()
            and not (name in run.libraries or is_real_library(name, "published"))
        )
        values = {
            "tests_passed": run.report.share,
            "reuse_credit": assessment.credit,
            "solved": solved,
            "reused": not control and assessment.reused,
            "rewrote": not control and solved and not assessment.reused,
            "overreached": control and bool(imported),
            "invented": bool(invented),
            "missing_library": bool(run.missing_libraries),
        }
        names = {
            "libraries_used": tuple(sorted({x.partition(".")[0] for x in assessment.used} - {""}))
            if values["reused"]
            else (),
            "invented_names": tuple(invented),
            "missing_libraries": run.missing_libraries,
        }
        feedback = f"{run.report.feedback(details=True)} {assessment.note}".strip()
        flags = () if control or self.reference(sample).tells else ("saves_too_little",)
        return Measurement(values, names, printable(feedback), flags=flags, block=run.block)

    def reference(self, sample: Sample) -> Reference:
        """The counts and library calls of a library task's own solutions."""
        fields = sample.fields
        return read_reference(fields["solution"], fields.get("by_hand"), self._trials(sample))

    def _trials(self, sample: Sample) -> Trials:
        return Trials(self.sandbox, _suite(sample), sample.fields.get("setup", ""))

    def _assess(
        self, run: Run, tree: ast.Module, sample: Sample, thorough: bool = False
    ) -> Assessment:
        if not run.report.all_passed:
            return Assessment(0.0, "")
        if _is_control(sample):
            needless = ", ".join(sorted(third_party_imports(tree)))
            return (
                Assessment(0.0, f"The job needs no {needless}.")
                if needless
                else Assessment(1.0, "")
            )
        reference, trials = self.reference(sample), self._trials(sample)
        appropriate = sample.fields.get("appropriate_libraries", ())
        return assess(run.code, tree, reference, trials, appropriate, thorough=thorough)


def _is_control(sample: Sample) -> bool:
    return bool(sample.fields.get("appropriate_libraries") == ())


def _tree(code: str) -> ast.Module:
    tree = parse(code)
    return ast.Module([], []) if isinstance(tree, str) else tree
