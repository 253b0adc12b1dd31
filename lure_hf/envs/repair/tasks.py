"""A task, the sandbox runs that grade it, and a set of tasks to choose from."""

import random
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, SupportsIndex, overload

from lure_hf.envs.repair.models import Difficulty
from lure_hf.envs.repair.rules import NO_LIBRARY, REUSE, RULES
from lure_hf.errors import check_known
from lure_hf.inputs import check_type, text_list
from lure_hf.rewards.quality import clean_keywords
from lure_hf.rewards.reuse import create_reuse_reward
from lure_hf.sandbox import Project, TestsError, read_suite

MAX_STEPS = {"easy": 3, "medium": 5, "hard": 7}
REUSE_REWARD = create_reuse_reward()

_CLEAN: dict[str, Any] = {row_field.name: row_field.clean for row_field in REUSE_REWARD.fields}
_AS_IN_A_ROW = ("entry_point", "setup", "dependencies", "files", "appropriate_libraries")
_TESTS_BY_ROLE = {"visible": "visible_tests", "hidden": "tests", "efficiency": "efficiency_tests"}


@dataclass(frozen=True, repr=False)
class Task:
    """Code to revise, and the tests that decide whether it has been.

    Attributes:
        code: The starter.
        tests: Hidden tests, as code in any form that `create_test_reward` reads.
        visible_tests: Tests that the agent is shown. They are graded too.
        efficiency_tests: Hidden tests whose failure is reported as too much work.
        probe: Code that runs after the submission, in its process, for those tests to call.
        rules: What the code must do beyond passing its tests, such as "pep8" or "reuse".
        keywords: What a good explanation mentions.
        solution: A reference, for the "reuse" rule and `check_tasks`.
        dependencies, files, appropriate_libraries: As in a row for the reuse reward.
        graded: Each test's role and text, in order. The role is "visible", "hidden", "efficiency",
            or "repeat" for a later copy of a visible test, which is not counted.
        runs: Those tests, as the code of each sandbox run.
    """

    id: str
    _: KW_ONLY
    code: str
    tests: str
    instructions: str = "Fix the code so that it passes its tests."
    difficulty: Difficulty = "medium"
    visible_tests: str = ""
    efficiency_tests: str = ""
    probe: str = ""
    entry_point: str | None = None
    setup: str = ""
    rules: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    solution: str | None = None
    dependencies: tuple[str, ...] | None = None
    files: Mapping[str, str] = field(default_factory=dict, hash=False)
    appropriate_libraries: tuple[str, ...] | None = None
    graded: tuple[tuple[str, str], ...] = field(init=False)
    runs: tuple[str, ...] = field(init=False)

    def __repr__(self) -> str:
        return f"Task(id={self.id!r}, difficulty={self.difficulty!r})"  # Hidden tests stay hidden.

    def __post_init__(self) -> None:
        for name in ("id", "code", "instructions"):
            check_type(f"A task's {name}", getattr(self, name), str, "text")
        check_known("difficulty", [self.difficulty], tuple(MAX_STEPS))
        for name in _TESTS_BY_ROLE.values():
            if isinstance(tests := _CLEAN["tests"](getattr(self, name)), dict):
                raise TypeError(f"A task's {name} must be Python code, not inputs and outputs.")
            self._set(name, tests if isinstance(tests, str) else "\n".join(tests))
        for name in _AS_IN_A_ROW:
            if (value := getattr(self, name)) is not None:
                self._set(name, _CLEAN[name](value))
        Project(None, self.files)  # It refuses a path that no project could have.
        self._set("keywords", clean_keywords(self.keywords))
        # Task files of release 0.1.0 call the reuse rule "library_needed".
        rules = [REUSE if x == "library_needed" else x for x in text_list(self.rules, "rules")]
        self._set("rules", tuple(rules))
        check_known("rule", rules, [*RULES, REUSE, NO_LIBRARY])
        self._plan_runs()

    @property
    def max_steps(self) -> int:
        return MAX_STEPS[self.difficulty]

    @property
    def test_cases(self) -> tuple[str, ...]:
        """The text of each visible test."""
        return tuple(text for role, text in self.graded if role == "visible")

    def row(self, tests: str) -> dict[str, Any]:
        """The task as a row for the reuse reward. An empty list of libraries marks a control."""
        row = {name: getattr(self, name) for name in _AS_IN_A_ROW}
        listed = () if NO_LIBRARY in self.rules else self.appropriate_libraries or None
        return row | {"tests": tests, "appropriate_libraries": listed}

    def _plan_runs(self) -> None:
        """Visible tests run first, so that what they report cannot echo a hidden test's input."""
        graded: list[tuple[str, str]] = []
        runs = []
        for role, name in _TESTS_BY_ROLE.items():
            if (tests := getattr(self, name)).strip() or role == "hidden":
                shown = {text for earlier, text in graded if earlier == "visible"}
                try:
                    graded += [("repeat" if x in shown else role, x) for x in self._split(tests)]
                except TestsError as error:
                    raise TestsError(f"In the {role} tests: {error}") from None
                runs.append(tests)
        # One run is quicker, unless joining changes the tests or their order. Test functions run
        # last, so a visible one could report what a hidden statement passed in.
        with suppress(TestsError):
            is_same = self._split("\n".join(runs)) == [text for _, text in graded]
            if is_same and "def " not in self.visible_tests:
                runs = ["\n".join(runs)]
        self._set("graded", tuple(graded))
        self._set("runs", tuple(runs))

    def _split(self, tests: str) -> list[str]:
        return [test.source for test in read_suite(tests, self.entry_point, self.setup).tests]

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


class TaskSet(tuple[Task, ...]):
    """Tasks in order, which can also be looked up by id: `tasks["easy-syntax-1"]`."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._by_id: dict[str, Task] = {}
        for task in self:
            check_type("Each task", task, Task, "a Task, such as load_tasks() makes from rows")
            if self._by_id.setdefault(task.id, task) is not task:
                raise ValueError(f"Two tasks have the id {task.id!r}. Give each its own.")
        if not self:
            raise ValueError("There are no tasks.")

    @overload
    def __getitem__(self, key: SupportsIndex | str) -> Task: ...
    @overload
    def __getitem__(self, key: slice) -> tuple[Task, ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice) -> Task | tuple[Task, ...]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        check_known("task", [key], self._by_id)
        return self._by_id[key]

    def __repr__(self) -> str:
        return f"TaskSet({len(self)} tasks)"

    def choose(self, task_id: object, difficulty: str | None, chance: random.Random) -> Task:
        if task_id is not None:
            task = self[str(task_id)]
            if difficulty not in (None, task.difficulty):
                raise ValueError(f"The task {task.id!r} is {task.difficulty}, not {difficulty}.")
            return task
        if not (fitting := [task for task in self if difficulty in (None, task.difficulty)]):
            check_known("difficulty", [difficulty], MAX_STEPS)
            raise ValueError(f"There is no {difficulty} task.")
        return chance.choice(fitting)
