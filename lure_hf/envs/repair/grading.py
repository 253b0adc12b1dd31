"""Grades one submission on syntax, tests and quality, by the same formula for every task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lure_hf.envs.repair.loading import task_set
from lure_hf.envs.repair.rules import NO_LIBRARY, REUSE, RULES
from lure_hf.envs.repair.tasks import Task
from lure_hf.inputs import check_type
from lure_hf.libraries import is_stdlib, pip_package
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.execution.choice import choose_block
from lure_hf.rewards.execution.missing import external_imports
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.quality import create_quality_reward, prose_of
from lure_hf.rewards.reuse import ReuseReward
from lure_hf.rewards.sandboxed import SandboxedReward
from lure_hf.rewards.syntax import create_syntax_reward, why_unparsed
from lure_hf.sample import Sample
from lure_hf.sandbox import Project, Sandbox, Suite, TestsError, read_suite

_WEIGHTS = {"syntax": 0.3, "tests": 0.5, "quality": 0.2, "solved": 0.0}
# Where a task asks for more than right answers, they earn only this part of the test score. Any
# more, and a hedge would come within 0.1 of reuse at the second step. Any less, and a complex
# starter that works could score below simple code that is wrong.
RIGHT_ANSWERS_SHARE = 0.4

_VISIBLE_FAILURES_SHOWN = 2


class RepairReward(SandboxedReward):
    """The score that a chat answer would get as the first step on the row's `task_id`.

    The block that defines the tested names is the revised code, and the prose its explanation.
    """

    name = "repair"
    fields = (RowField("task_id", str, required=True),)
    yes_or_no = ("solved",)

    def __init__(
        self,
        tasks: Iterable[Task] | None = None,
        *,
        sandbox: Sandbox | None = None,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        check_type("sandbox", sandbox, Sandbox | None, "a lure_hf.sandbox.Sandbox")
        super().__init__(_WEIGHTS, sandbox or Sandbox(), reasoning_tags, require_reasoning)
        self.tasks = task_set(tasks)
        self._syntax, self._quality = create_syntax_reward(), create_quality_reward()
        self._reuse = ReuseReward({}, self.sandbox)

    def check_row(self, sample: Sample) -> None:
        self.tasks[sample.fields["task_id"]]  # The look-up refuses an unknown id.

    def measure(self, sample: Sample) -> Measurement:
        task, answer = self.tasks[sample.fields["task_id"]], self.read(sample)
        suite = read_suite(task.runs[-1], task.entry_point, task.setup)
        block = submitted_block(answer.blocks, suite)
        code = "" if block is None else answer.blocks[block].code
        return replace(self.grade(task, code, prose_of(answer)), block=block)

    def grade(self, task: Task, code: str, explanation: str = "") -> Measurement:
        """Measure plain code. Threads may call this at the same time."""
        source = Source(code.removeprefix("\ufeff"), ParseBudget())
        syntax = self._syntax.measure_blocks([source])
        quality = self._quality.measure_blocks([source], explanation, task.keywords)
        tests, verdict = self._test(task, source)
        values = {
            "syntax": self._syntax.score(syntax),
            "tests": tests,
            "quality": self._quality.score(quality),
            "solved": self._syntax.score(syntax) == tests == 1,
        }
        feedback = f"Syntax: {syntax.feedback}\nTests: {verdict}\nQuality: {quality.feedback}"
        return Measurement(values, feedback=printable(feedback))

    def _test(self, task: Task, source: Source) -> tuple[float, str]:
        """The test score, rules included, and what the agent may be told."""
        if why_unparsed([source]) or source.tree is None:
            return 0.0, "None could be run."
        share, notes = self._run_tests(task, source.code)
        if not (task.rules or task.efficiency_tests):
            return share, " ".join(notes)
        checks = (RULES[rule] for rule in task.rules if rule in RULES)
        faults = [x for check in checks if (x := check(source.code, source.tree, task.code))]
        credit = float(share == 1)
        if credit and {REUSE, NO_LIBRARY} & set(task.rules):
            credit, remark = self._reuse_credit(task, source.code)
            notes += [remark] if credit < 1 else []
        score = RIGHT_ANSWERS_SHARE * share + (0 if faults else 1 - RIGHT_ANSWERS_SHARE) * credit
        return score, " ".join(notes + faults)

    def _run_tests(self, task: Task, code: str) -> tuple[float, list[str]]:
        probed = f"{code}\n{task.probe}" if task.probe else code
        reports = [self._reuse.run(Sample.from_code(probed, task.row(x))).report for x in task.runs]
        outcomes = (result for report in reports for result in report.results)
        results = [
            (role, test, result)
            for (role, test), result in zip(task.graded, outcomes, strict=True)
            if role != "repeat" and not result.skipped
        ]
        # Say nothing of a hidden test, because even an exception's name can give away its input.
        notes = [
            f"In `{test}` the code {result.reason}"
            + (f" ({result.detail})." if result.detail else ".")
            for role, test, result in results
            if role == "visible" and not result.passed
        ][:_VISIBLE_FAILURES_SHOWN]
        if error := reports[0].load_error:
            notes = [error[:1].upper() + error[1:]]
        if {role for role, _, result in results if not result.passed} == {"efficiency"}:
            notes.append("The answers are right, but on large inputs the code does too much work.")
        passed = sum(result.passed for *_, result in results)
        return passed / max(len(results), 1), [f"{passed} of {len(results)} passed.", *notes]

    def _reuse_credit(self, task: Task, code: str) -> tuple[float, str]:
        """The reuse reward's credit on the task's row, and what to say if that is not full."""
        row = task.row(task.tests)
        if NO_LIBRARY not in task.rules:
            row |= {"solution": task.solution or _spare_solution(task), "by_hand": task.code}
        try:
            fields = self._reuse.sample("", None, row).fields
        except ValueError as error:
            raise TestsError(str(error)) from None
        # The reward's own feedback can quote a hidden test, so it is not passed on.
        found = self._reuse.measure(Sample.from_code(code, fields)).values
        if found["overreached"]:
            remark = "It imports a library that the job does not need, or that the project lacks."
        elif found["hedged"]:
            remark = "It calls a library, but keeps another version of the job as well."
        else:
            remark = "The code does much or all of the job by hand."
        return found["reuse_credit"], remark


create_repair_reward = RepairReward


def _spare_solution(task: Task) -> str:
    """For a task with no solution, which the reuse reward needs: one library call to compare with.

    The reward rejects a call that a constant could replace, unless that is true of the solution's
    call too. With one test it is true of every call, so the starter is added to pass that test.
    """
    one_call = "import statistics\ndef _job(values): return statistics.mean(values)"
    is_one_test = len(read_suite(task.tests, task.entry_point, task.setup).tests) == 1
    return f"{task.code}\n{one_call}" if is_one_test else one_call


def submitted_block(blocks: Sequence[Source], suite: Suite | None) -> int | None:
    """The block of a chat answer that defines the tested names, or else its longest block."""
    chosen = choose_block(blocks, suite) if suite else None
    if chosen is None and blocks:
        return max(range(len(blocks)), key=lambda position: (len(blocks[position].code), position))
    return chosen


def missing_packages(task: Task, sandbox: Sandbox) -> set[str]:
    """The packages that the task's solution or project needs, and that are not installed."""
    sources = (task.solution or "", *task.files.values())
    needed = set(task.dependencies or ()).union(*map(external_imports, sources))
    needed -= Project(None, task.files).modules
    return {pip_package(x) for x in needed if not (is_stdlib(x) or sandbox.is_installed(x))}


def check_tasks(
    tasks: Iterable[Task] | None = None, *, sandbox: Sandbox | None = None
) -> list[str]:
    """Run each task's starter and solution, and list the tasks that would mislead training."""
    grader, problems = RepairReward(tasks, sandbox=sandbox), []
    for task in grader.tasks:
        try:
            if task.code != task.solution and grader.grade(task, task.code).values["solved"]:
                problems.append(f"{task.id}: the starter already counts as solved.")
            if task.solution and not (got := grader.grade(task, task.solution)).values["solved"]:
                reasons = " ".join(got.feedback.splitlines()[:-1])
                problems.append(f"{task.id}: the solution does not finish. {reasons}")
        except TestsError as error:
            problems.append(f"{task.id}: {error}")
    return problems
