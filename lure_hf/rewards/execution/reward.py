"""The share of tests passed, and the libraries that the code failed for lack of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from textwrap import shorten

from lure_hf.libraries import is_stdlib, library_list
from lure_hf.parsing.origins import library_names
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.progress import map_with_progress
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.batch import thread_count
from lure_hf.rewards.execution.choice import choose_block, with_helpers
from lure_hf.rewards.execution.fields import (
    clean_dependencies,
    clean_entry_point,
    clean_files,
    clean_setup,
    clean_tests,
)
from lure_hf.rewards.execution.missing import blame_missing_libraries, external_imports
from lure_hf.rewards.explanation import Evidence, printable
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.sandboxed import SandboxedReward
from lure_hf.sample import Sample
from lure_hf.sandbox import (
    Limits,
    Project,
    Report,
    Sandbox,
    SandboxError,
    Suite,
    Test,
    TestResult,
    TestsError,
    read_suite,
)

_LONGEST_QUOTE = 400


def create_test_reward(
    *,
    tests_passed: float = 1.0,
    missing_library: float = 0.0,
    cpu_seconds: float = Limits.cpu_seconds,
    wall_seconds: float = Limits.wall_seconds,
    memory_mb: float = Limits.memory_mb,
    disk_mb: float = Limits.disk_mb,
    library_paths: Sequence[str] = (),
    confined: bool = True,
    reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
    require_reasoning: bool = False,
) -> "TestReward":
    """A reward for code that passes the row's `tests`, run in a sandbox.

    The row may also give an `entry_point`, for `check(candidate)`, and `setup` code. With
    `tests={"inputs": [...], "outputs": [...]}`, the code runs as a program on each standard input.
    `dependencies` lists the only libraries that the answer may import, and `files` gives it the
    modules of a project, as a dict from path to source.

    Args:
        tests_passed: The weight for the share of tests passed.
        missing_library: The weight for failing on a real library that is not installed.
        cpu_seconds: CPU time for loading the code, and again for each test.
        wall_seconds: The same for time spent working or asleep.
        memory_mb: Memory beyond what Python and the preloaded libraries take.
        disk_mb: What the code may write to its scratch folder.
        library_paths: Folders to import from, beside the installed packages. The code can read
            everything in them.
        confined: False leaves your files, network and processes open to the code. It is for a
            machine that cannot confine and that you can afford to lose.
        reasoning_tags: The tags around reasoning, whose code does not count.
        require_reasoning: Take a response that was cut off before any closing tag to be reasoning.

    >>> tests = ["assert add(2, 2) == 4", "assert add(1, 2) == 3"]
    >>> create_test_reward()("def add(a, b): return a * b", tests=tests)
    0.5
    """
    weights = {"tests_passed": tests_passed, "missing_library": missing_library}
    limits = Limits(cpu_seconds, wall_seconds, memory_mb, disk_mb)
    sandbox = Sandbox(limits, confined, library_paths)  # type: ignore[arg-type]
    return TestReward(weights, sandbox, reasoning_tags, require_reasoning)


@dataclass(frozen=True)
class Run:
    """What came of running an answer against its tests.

    Attributes:
        code: The whole text that ran, which is empty if the answer has no valid code.
        block: The position in `Answer.blocks` of the block that defines the tested names.
        libraries: The installed external libraries that the code imports.
        missing_libraries: The real ones that it failed for lack of.
        refused_imports: The top-level names that it tried to import and the row's project lacks.
    """

    report: Report
    code: str = ""
    block: int | None = None
    libraries: tuple[str, ...] = ()
    missing_libraries: tuple[str, ...] = ()
    refused_imports: tuple[str, ...] = ()


class TestReward(SandboxedReward):
    """See `create_test_reward`."""

    __test__ = False  # For pytest, which would collect it by its name.

    name = "tests"
    yes_or_no: tuple[str, ...] = ("missing_library",)
    name_lists: tuple[str, ...] = ("missing_libraries",)
    fields: tuple[RowField, ...] = (
        RowField("tests", clean_tests, required=True),
        RowField("entry_point", clean_entry_point),
        RowField("setup", clean_setup),
        RowField("dependencies", clean_dependencies),
        RowField("files", clean_files),
        RowField("appropriate_libraries", library_names),  # For `setup_problems` alone.
    )

    def check_row(self, sample: Sample) -> None:
        # A row that cannot be read is refused with its number, before any answer is run.
        suite_of(sample)
        project_of(sample)

    def run(self, sample: Sample) -> Run:
        """Run the block that defines the tested names, with what it needs from the others."""
        suite, blocks = suite_of(sample), self.read(sample).blocks
        block = choose_block(blocks, suite)
        if block is not None:
            return replace(self.run_code(with_helpers(blocks, block, suite), sample), block=block)
        # With no code it runs all the same: broken tests or a broken sandbox must not pass for a 0.
        self.sandbox_for("", sample).run("", suite)
        cause = "is cut off or missing" if sample.truncated else "is missing"
        if blocks:
            cause = f"is not valid Python. {blocks[-1].error}"
        failed = tuple(TestResult(test.name, cause) for test in suite.tests)
        return Run(Report(failed, f"the answer's code {cause}."))

    def run_code(self, code: str, sample: Sample) -> Run:
        """Run this code, in place of the sample's response, against the row's tests."""
        sandbox, suite = self.sandbox_for(code, sample), suite_of(sample)
        report = sandbox.run(code, suite)
        imported = external_imports(code) - sandbox.project.modules
        installed = tuple(sorted(filter(sandbox.is_installed, imported)))
        missing, report = blame_missing_libraries(code, suite, sandbox, report)
        return Run(report, code, None, installed, missing, report.refused_imports)

    def sandbox_for(self, code: str, sample: Sample) -> Sandbox:
        """The sandbox with the row's project."""
        project = project_of(sample)
        if project == self.sandbox.project:
            return self.sandbox
        return replace(self.sandbox, project=project)

    def measure(self, sample: Sample) -> Measurement:
        run = self.run(sample)
        values = {"tests_passed": run.report.share, "missing_library": bool(run.missing_libraries)}
        feedback = run.report.feedback(details=True)
        names = {"missing_libraries": run.missing_libraries}
        return Measurement(values, names, printable(feedback), block=run.block)

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        run = self.run(sample)
        suite = suite_of(sample)
        results = () if run.report.load_error else run.report.results
        explained = results
        if any(result.reason for result in results):
            sandbox = self.sandbox_for(run.code, sample)
            explained = sandbox.run(run.code, suite, explain=True).results
        return {
            "tests_passed": [
                Evidence(_describe(test, result, again.explanation), run.block)
                for test, result, again in zip(suite.tests, results, explained, strict=False)
            ],
            "missing_library": [
                Evidence(f"{name} is not installed", run.block) for name in run.missing_libraries
            ],
        }

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        try:
            self.sandbox.check()
        except SandboxError as error:
            return [str(error)]
        problems = []
        entries = {
            entry
            for sample in samples
            for entry in sample.fields.get("appropriate_libraries", ())
            if entry.partition(".")[0] not in project_of(sample).modules
        }
        if absent := sorted(entry for entry in entries if not self._provides(entry)):
            problems.append(
                f"These appropriate libraries are not installed: {', '.join(absent)}. Answers that "
                "use them fail their tests, which teaches the model to avoid them. Install them."
            )
        listed = {x for sample in samples for x in sample.fields.get("dependencies", ())}
        listed -= {name for sample in samples for name in project_of(sample).modules}
        if absent := sorted(filterfalse(self._can_import, listed)):
            problems.append(
                f"These dependencies cannot be imported: {', '.join(absent)}. Install them, and "
                "list each by its import name, such as PIL for Pillow."
            )
        return problems + self._broken_tests(samples)[:10]

    def _broken_tests(self, samples: Sequence[Sample]) -> list[str]:
        """Each error in the tests, with its first row. One run tries each set of imports."""
        errors: dict[int, str] = {}
        to_try: dict[frozenset[str], int] = {}
        for row, sample in enumerate(samples):
            try:
                to_try.setdefault(suite_of(sample).modules, row)
            except TestsError as error:
                errors[row] = str(error)

        def try_imports(row: int) -> None:
            try:
                self.sandbox_for("", samples[row]).run("", suite_of(samples[row]))
            except TestsError as error:
                errors[row] = str(error)

        rows, threads = list(to_try.values()), thread_count(self.works_in_processes)
        map_with_progress(try_imports, rows, "Trying the tests' imports", threads)
        first_rows: dict[str, int] = {}
        for row in sorted(errors):
            first_rows.setdefault(errors[row], row)
        return [f"Row {row}: {error}" for error, row in first_rows.items()]

    def _provides(self, entry: str) -> bool:
        roots = [path.partition(".")[0] for path in library_list((entry,)).import_names(entry)]
        return any(map(self._can_import, roots))

    def _can_import(self, name: str) -> bool:
        return is_stdlib(name) or self.sandbox.is_installed(name)


def suite_of(sample: Sample) -> Suite:
    """The row's tests, ready to run."""
    fields = sample.fields
    return read_suite(fields["tests"], fields.get("entry_point"), fields.get("setup"))


def project_of(sample: Sample) -> Project:
    """What the row says that its answer may import."""
    return Project(sample.fields.get("dependencies"), sample.fields.get("files", ()))


def _describe(test: Test, result: TestResult, explanation: str) -> str:
    """How a test went, for a person. A test that hung or crashed can only be quoted."""
    if not result.reason:
        return f"{result.name}: {'skipped' if result.skipped else 'passed'}"
    if explanation.startswith("Call"):
        return f"{result.name}: {result.reason}. {explanation}"
    detail = f" ({result.detail})" if result.detail else ""
    quoted = f"Test: {shorten(test.source[:4000], _LONGEST_QUOTE)}"
    return f"{result.name}: {result.reason}{detail}. {explanation or quoted}"
