"""Grades one submission on syntax, tests and quality, by the same formula for every task."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from lure_hf.envs.repair.loading import task_set
from lure_hf.envs.repair.rules import REUSE, RULES
from lure_hf.envs.repair.tasks import Task, TestGroup
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget
from lure_hf.rewards.execution.choice import choose_block
from lure_hf.rewards.execution.reward import TestReward
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.quality import create_quality_reward
from lure_hf.rewards.reuse import ReuseReward
from lure_hf.rewards.reuse.overreach import third_party_imports
from lure_hf.rewards.syntax import create_syntax_reward, why_unparsed
from lure_hf.sample import Sample
from lure_hf.sandbox import Project, Sandbox, Suite, TestsError

WEIGHTS = {"syntax": 0.3, "tests": 0.5, "quality": 0.2}

_VISIBLE_FAILURES_SHOWN = 2


@dataclass(frozen=True)
class Grades:
    syntax: float
    tests: float
    quality: float
    feedback: str

    @property
    def weighted(self) -> float:
        return float(sum(weight * getattr(self, name) for name, weight in WEIGHTS.items()))

    @property
    def solved(self) -> bool:
        return self.syntax == 1 and self.tests == 1


class Grader:
    """The three rewards, applied to plain code. Threads may share one."""

    def __init__(self, sandbox: Sandbox | None = None) -> None:
        if not isinstance(sandbox, Sandbox | None):
            raise TypeError(f"sandbox must be a lure_hf.sandbox.Sandbox, not {sandbox!r}.")
        self.sandbox = sandbox or Sandbox()
        self._syntax, self._quality = create_syntax_reward(), create_quality_reward()

    def grade(self, task: Task, code: str, explanation: str = "") -> Grades:
        return self.grade_source(
            task, Source(code.removeprefix("\ufeff"), ParseBudget()), explanation
        )

    def grade_source(self, task: Task, source: Source, explanation: str) -> Grades:
        syntax = self._syntax.measure_blocks([source])
        quality = self._quality.measure_blocks([source], explanation, task.keywords)
        tests, verdict = self._test(task, source)
        feedback = f"Syntax: {syntax.feedback}\nTests: {verdict}\nQuality: {quality.feedback}"
        return Grades(
            self._syntax.score(syntax), tests, self._quality.score(quality), printable(feedback)
        )

    def _test(self, task: Task, source: Source) -> tuple[float, str]:
        """The share of tests passed, rules included, and what the agent may be told."""
        if why_unparsed([source]) or source.tree is None:
            return 0.0, "None could be run."
        probed = Source(f"{source.code}\n{task.probe}", ParseBudget()) if task.probe else source
        sandbox = self.sandbox
        if "no_library" in task.rules:
            sandbox = replace(sandbox, project=Project(third_party_imports(source.tree)))
        tests = TestReward({"tests_passed": 1.0}, sandbox)
        runs = [(group, tests.run(_submission(probed.code, task, group))) for group in task.groups]
        results = [
            (role, test, result)
            for group, run in runs
            for role, test, result in zip(
                group.roles, group.suite.tests, run.report.results, strict=True
            )
            if role != "repeat" and not result.skipped
        ]
        passed, total = sum(result.passed for *_, result in results), len(results) + len(task.rules)
        first = runs[0][1]
        # Of a hidden test nothing is said: even an exception's name can carry its input.
        notes = [
            f"In `{test.source}` the code {result.reason}"
            + (f" ({result.detail})." if result.detail else ".")
            for role, test, result in results
            if role == "visible" and not result.passed
        ][:_VISIBLE_FAILURES_SHOWN]
        if first.report.load_error:
            notes = [first.report.load_error[:1].upper() + first.report.load_error[1:]]
        failed = {role for role, _, result in results if not result.passed}
        if failed == {"efficiency"}:
            notes.append("The answers are right, but on large inputs the code does too much work.")
        if passed:  # Code that does nothing breaks no rule, and should earn nothing by that.
            for rule in task.rules:
                if rule == REUSE:
                    fault = self._reuse_fault(task, source.code, not failed)
                else:
                    fault = RULES[rule](source.code, source.tree, task.code)
                passed += fault is None
                notes += [fault] if fault else []
        return passed / max(total, 1), " ".join([f"{passed} of {total} passed.", *notes])

    def _reuse_fault(self, task: Task, code: str, passes: bool) -> str | None:
        if not passes:
            return "A library counts only once the other tests pass."
        hidden = next(group for group in task.groups if {"hidden", "repeat"} & set(group.roles))
        fields = {**_submission(code, task, hidden).fields, "solution": task.solution}
        sample = Sample.from_code(code, {**fields, "by_hand": task.code})
        measured = ReuseReward({}, self.sandbox).measure(sample)
        return None if measured.values["reused"] else "The job is written by hand."


def _submission(code: str, task: Task, group: TestGroup) -> Sample:
    fields = {"tests": group.tests, "entry_point": task.entry_point, "setup": task.setup}
    return Sample.from_code(code, fields)


def submitted_block(blocks: Sequence[Source], suite: Suite | None) -> int | None:
    """The block of a chat answer that is its revised file."""
    chosen = choose_block(blocks, suite) if suite else None
    if chosen is None and blocks:
        return max(range(len(blocks)), key=lambda position: (len(blocks[position].code), position))
    return chosen


def check_tasks(
    tasks: Iterable[Task] | None = None, *, sandbox: Sandbox | None = None
) -> list[str]:
    """Run each task's starter and solution, and list the tasks that would mislead training."""
    grader, problems = Grader(sandbox), []
    for task in task_set(tasks):
        try:
            if task.code != task.solution and grader.grade(task, task.code).solved:
                problems.append(f"{task.id}: the starter already counts as solved.")
            if task.solution and not (grades := grader.grade(task, task.solution)).solved:
                reasons = " ".join(grades.feedback.splitlines()[:-1])
                problems.append(f"{task.id}: the solution does not finish. {reasons}")
        except TestsError as error:
            problems.append(f"{task.id}: {error}")
    return problems
