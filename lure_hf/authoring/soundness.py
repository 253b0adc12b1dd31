"""Whether one task, taken alone, is sound to train on."""

import ast
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lure_hf.analysis import imported_roots
from lure_hf.authoring.cases import Case, read_cases, replaced, with_blanks
from lure_hf.authoring.guest import call_guest, values
from lure_hf.authoring.mutants import mutants
from lure_hf.inputs import plain
from lure_hf.libraries import is_stdlib
from lure_hf.rewards.execution.fields import clean_tests
from lure_hf.rewards.execution.reward import suite_of
from lure_hf.rewards.reuse import ReuseReward
from lure_hf.rows import find_column
from lure_hf.sample import Sample
from lure_hf.sandbox.suite.text import as_module
from lure_hf.tasks.sources import Task, checked_task

_FEWEST_TESTS = 4
_MOST_PASSED_BY_A_CONSTANT = 0.75
_CONSTANTS = ("None", "True", "False", "0", "''", "[]")
_MUTANTS = 12
_SURVIVORS_ALLOWED = 2  # Some changes make no difference to any result.
_MUTANT_CPU_SECONDS = 0.1  # Many mutants never finish, and most tests take far less than this.
_CLOCK = re.compile(r"\.(?:today|now|utcnow)\(|\btime\.time(?:_ns)?\(")


class UnsoundError(ValueError):
    """`fault` is the kind, in a few fixed words, and `detail` says what to mend."""

    def __init__(self, fault: str, detail: str) -> None:
        super().__init__(f"{fault}. {detail}")
        self.fault, self.detail = fault, detail


def sample_of(task: Task, reward: ReuseReward, response: str = "") -> Sample:
    return reward.sample(response, None, {x.name: task.get(x.name) for x in reward.fields})


def read_task(row: Mapping[str, Any], spare_id: str, reward: ReuseReward) -> Task:
    """The row in the usual form, in which a bare call's expected value is `...`."""
    cells = dict(row)
    column, solution = find_column(cells, "tests"), cells.get(find_column(cells, "solution") or "")
    if column and cells[column] is not None and isinstance(solution, str):
        tests = clean_tests(cells[column])
        if not isinstance(tests, dict):
            tolerance = plain(cells.get("tolerance")) or None
            cells[column] = with_blanks(as_module(tests), solution, tolerance)
    task = checked_task(cells, spare_id, reward)
    if "solution" not in task:
        raise ValueError("A task needs a 'solution', which shows that its tests can be passed.")
    # A list that was typed into a cell becomes a real one.
    fields = sample_of(task, reward).fields
    return task | {name: list(x) for name, x in fields.items() if isinstance(x, tuple)}


def filled_tests(task: Task, reward: ReuseReward) -> Any:
    """The tests with every expected value. Raises `UnsoundError` if the solution's results vary."""
    tests, solution = task["tests"], task["solution"]
    if (clock := _CLOCK.search(solution)) and "patch" not in str(tests):
        raise UnsoundError("the solution is not repeatable", f"It reads the clock: {clock[0]}).")
    if not (cases := read_cases(tests)):
        return tests
    calls = [case for case in cases if case.call]
    steps = [
        (ast.unparse(case.call or case.statement), bool(case.call))
        for case in cases
        if case.call or not isinstance(case.statement, ast.Assert)
    ]
    # The tests' own imports run beside the solution here, so no limit on imports may apply.
    fields = sample_of(task, reward).fields
    limits = ("dependencies", "appropriate_libraries")
    sample = Sample.from_code("", {name: fields[name] for name in fields if name not in limits})
    try:
        sandbox = reward.sandbox_for(solution, sample)
        first, second = call_guest(sandbox, values, steps, solution, sample.fields.get("setup"))
    except ValueError as error:
        if any(case.is_unfilled for case in calls):
            raise UnsoundError("the solution fails", f"On its calls, {error}") from None
        return tests  # The reward will run them, and may do better.
    edits = {}
    sources = (source for source, is_call in steps if is_call)
    for case, call, (value, failure), (again, _) in zip(calls, sources, first, second, strict=True):
        if value != again:
            detail = f"{call:.100} gave {value:.60} and then {again:.60}."
            raise UnsoundError("the solution is not repeatable", detail)
        if case.is_unfilled and case.expected:
            if failure:
                raise UnsoundError("the solution fails", f"{call:.100} raised {failure}.")
            edits[case.expected] = value
    return replaced(tests, edits)


def check_soundness(task: Task, reward: ReuseReward) -> None:
    """Raise `UnsoundError` for the first fault of a task with filled tests, the cheapest first."""
    sample = sample_of(task, reward)
    _check_prompt(task, sample)
    if (count := len({test.source for test in suite_of(sample).tests})) < _FEWEST_TESTS:
        detail = f"It needs {_FEWEST_TESTS} different ones, and has {count}."
        raise UnsoundError("the tests are few", detail)
    _check_solutions(task, sample, reward)
    _check_constants(sample, read_cases(task["tests"]), reward)
    _check_mutants(task.get("by_hand") or task["solution"], sample, reward)
    if task.get("appropriate_libraries") != []:
        solutions = reward.row_solutions(sample)
        if not (solutions.has_by_hand or solutions.calls_own_project):
            detail = "Without one, an answer that reuses another library may earn no credit."
            raise UnsoundError("there is no by_hand", detail)


def _check_prompt(task: Task, sample: Sample) -> None:
    """A name such as `calendar` or Markdown may be the job's subject, so its context decides."""
    if "dependencies" in task or "files" in task:
        return  # The prompt is meant to list what the project has.
    prompt = "\n".join(str(message["content"]) for message in task["prompt"])
    prompt = re.sub(r"`\w+\(.*?\)`", "", prompt)
    tree = ast.parse(task["solution"])
    listed = {name.partition(".")[0] for name in sample.fields.get("appropriate_libraries", ())}
    # A prompt must be able to say that an argument is a pandas frame, if the tests pass one in.
    given = {module.partition(".")[0] for module in suite_of(sample).modules}
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    for library in sorted((listed | imported_roots(tree)) - given - parameters):
        name = re.escape(library)
        forms = [
            rf"`{name}`|\b{name}\.[a-z_]\w|(?i:\b{name} (library|module|package)\b)",
            rf"(?i:\b(use|using|import|via) (the )?{name}(?=[.,;']| to | for |$))",
            *([] if is_stdlib(library) else [rf"\b{name}\b"]),
        ]
        if found := re.search("|".join(forms), prompt):
            raise UnsoundError("the prompt names the library", f"It says {found[0]!r}.")


def _check_solutions(task: Task, sample: Sample, reward: ReuseReward) -> None:
    solution = task["solution"]
    measured = reward.measure(Sample.from_code(solution, sample.fields))
    if not measured.values["solved"]:
        raise UnsoundError("the solution fails", measured.feedback)
    is_control = sample.fields.get("appropriate_libraries") == ()
    if "saves_too_little" in measured.flags:
        counts = reward.row_solutions(sample)
        detail = f"It has {counts.operations} operations, and by_hand has {counts.by_hand}."
        if "by_hand" not in task:
            detail = "Give a by_hand, to show what the library saves."
        raise UnsoundError("the solution saves too little", detail)
    if measured.values["reuse_credit"] < 1:
        raise UnsoundError("the solution does not earn full marks", measured.feedback)
    if (by_hand := task.get("by_hand") or solution) != solution:
        measured = reward.measure(Sample.from_code(by_hand, sample.fields))
        if not measured.values["solved"]:
            raise UnsoundError("by_hand fails", measured.feedback)
        if measured.values["reuse_credit"] and not is_control:
            raise UnsoundError("by_hand earns credit for reuse", measured.feedback)


def _check_constants(sample: Sample, cases: list[Case], reward: ReuseReward) -> None:
    suite = suite_of(sample)
    passed = Counter(ast.unparse(case.expected) for case in cases if case.expected)
    if suite.is_for_program:
        passed.update(map(repr, sample.fields["tests"]["outputs"]))
    if passed.total() < len(suite.tests):  # Some expected values cannot be read, so try a few.
        for constant in (*_CONSTANTS, *(x for x, _ in passed.most_common(1))):
            code = "\n".join(f"def {x}(*a, **k): return {constant}" for x in suite.tested_names)
            passed[constant] = reward.sandbox_for(code, sample).run(code, suite).passed
    [(constant, count)] = passed.most_common(1)
    if count > _MOST_PASSED_BY_A_CONSTANT * len(suite.tests):
        detail = f"Returning {constant:.60} passes {count} of {len(suite.tests)}."
        raise UnsoundError("a constant passes the tests", detail)


def _check_mutants(code: str, sample: Sample, reward: ReuseReward) -> None:
    suite, patient = suite_of(sample), reward.sandbox_for(code, sample)
    sandbox = replace(patient, limits=replace(patient.limits, cpu_seconds=_MUTANT_CPU_SECONDS))
    if not sandbox.run(code, suite, stop_early=True).all_passed:
        sandbox = patient
    changed = list(mutants(code, _MUTANTS))
    allowed = min(_SURVIVORS_ALLOWED, len(changed) // 4)
    survivors: list[str] = []
    for done, (mutant, change) in enumerate(changed):
        if len(survivors) + len(changed) - done <= allowed:
            return  # The rest cannot change the verdict.
        if sandbox.run(mutant, suite, stop_early=True).all_passed:
            survivors.append(change)
    if len(survivors) > allowed:
        detail = f"No test notices these changes: {'; '.join(survivors)}."
        raise UnsoundError("a mutation passes the tests", detail)
