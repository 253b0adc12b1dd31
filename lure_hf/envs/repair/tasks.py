"""A task, the sandbox runs that grade it, and a set of tasks to choose from."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple, cast, overload

from lure_hf.envs.repair.models import Difficulty
from lure_hf.envs.repair.rules import NO_LIBRARY, REUSE, RULES
from lure_hf.errors import unknown_name
from lure_hf.inputs import check_type, text_list
from lure_hf.rewards.quality import clean_keywords
from lure_hf.rewards.reuse import create_reuse_reward
from lure_hf.sandbox import Project, Suite, TestsError, read_suite

MAX_STEPS = {"easy": 3, "medium": 5, "hard": 7}
REUSE_REWARD = create_reuse_reward()

_CLEAN: dict[str, Any] = {row_field.name: row_field.clean for row_field in REUSE_REWARD.fields}
_AS_IN_A_ROW = ("entry_point", "setup", "dependencies", "files", "appropriate_libraries")

Role = Literal["visible", "hidden", "efficiency", "repeat"]


class TestGroup(NamedTuple):
    """Tests that run together, and each one's role. A repeat of a visible test is not counted."""

    tests: str
    suite: Suite
    roles: tuple[Role, ...]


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
        test_cases: The text of each visible test.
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
    test_cases: tuple[str, ...] = field(init=False)

    def __repr__(self) -> str:
        return f"Task(id={self.id!r}, difficulty={self.difficulty!r})"  # Hidden tests stay hidden.

    def __post_init__(self) -> None:
        for name in ("id", "code", "instructions"):
            check_type(f"A task's {name}", getattr(self, name), str, "text")
        checked_difficulty(self.difficulty)
        for name in ("tests", "visible_tests", "efficiency_tests"):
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
        for rule in rules:
            if rule not in (known := [*RULES, REUSE, NO_LIBRARY]):
                raise ValueError(unknown_name("rule", rule, known))
        first = self.groups[0]
        pairs = zip(first.suite.tests, first.roles, strict=True)
        self._set("test_cases", tuple(test.source for test, role in pairs if role == "visible"))

    @property
    def max_steps(self) -> int:
        return MAX_STEPS[self.difficulty]

    @property
    def groups(self) -> tuple[TestGroup, ...]:
        """Visible tests run first, so that what they report cannot echo a hidden test's input."""
        texts = (self.visible_tests, self.tests, self.efficiency_tests)
        return _groups(texts, self.entry_point, self.setup)

    def row(self, tests: str) -> dict[str, Any]:
        """The task as a row for the reuse reward. An empty list of libraries marks a control."""
        row = {name: getattr(self, name) for name in _AS_IN_A_ROW}
        listed = () if NO_LIBRARY in self.rules else self.appropriate_libraries or None
        return row | {"tests": tests, "appropriate_libraries": listed}

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


@lru_cache(maxsize=4096)
def _groups(texts: tuple[str, ...], entry_point: str | None, setup: str) -> tuple[TestGroup, ...]:
    groups: list[TestGroup] = []
    shown: set[str] = set()
    roles: tuple[Role, ...] = ("visible", "hidden", "efficiency")
    for role, text in zip(roles, texts, strict=True):
        if not text.strip() and role != "hidden":
            continue
        try:
            suite = read_suite(text, entry_point, setup)
        except TestsError as error:
            raise TestsError(f"In the {role} tests: {error}") from None
        own = tuple[Role, ...]("repeat" if x in shown else role for x in _sources(suite))
        if role == "visible":
            shown = set(_sources(suite))
        groups.append(TestGroup(text, suite, own))
    return _in_one_run(groups, entry_point, setup) or tuple(groups)


def _in_one_run(
    groups: list[TestGroup], entry_point: str | None, setup: str
) -> tuple[TestGroup] | None:
    """Join the groups to save sandbox runs, unless that would change the tests or their order."""
    # Test functions run last, so a visible one could report what a hidden statement passed in.
    if "visible" in groups[0].roles and "def " in groups[0].tests:
        return None
    text = "\n".join(group.tests for group in groups)
    try:
        suite = read_suite(text, entry_point, setup)
    except TestsError:
        return None
    if _sources(suite) != [source for group in groups for source in _sources(group.suite)]:
        return None
    return (TestGroup(text, suite, tuple(role for group in groups for role in group.roles)),)


def _sources(suite: Suite) -> list[str]:
    return [test.source for test in suite.tests]


def checked_difficulty(difficulty: object) -> Difficulty:
    if not isinstance(difficulty, str) or difficulty not in MAX_STEPS:
        raise ValueError(unknown_name("difficulty", difficulty, MAX_STEPS))
    return cast(Difficulty, difficulty)


class TaskSet(Sequence[Task]):
    """Tasks in order, which can also be looked up by id: `tasks["easy-syntax-1"]`."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks = tuple(tasks)
        self._by_id: dict[str, Task] = {}
        for task in self._tasks:
            check_type("Each task", task, Task, "a Task, such as load_tasks() makes from rows")
            if self._by_id.setdefault(task.id, task) is not task:
                raise ValueError(f"Two tasks have the id {task.id!r}. Give each its own.")
        if not self._tasks:
            raise ValueError("There are no tasks.")

    @overload
    def __getitem__(self, key: int | str) -> Task: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Task]: ...
    def __getitem__(self, key: int | str | slice) -> Task | Sequence[Task]:
        if not isinstance(key, str):
            return self._tasks[key]
        if key not in self._by_id:
            raise ValueError(unknown_name("task", key, self._by_id))
        return self._by_id[key]

    def __len__(self) -> int:
        return len(self._tasks)

    def __repr__(self) -> str:
        return f"TaskSet({len(self)} tasks)"

    def choose(self, task_id: object, difficulty: str | None, chance: random.Random) -> Task:
        if task_id is not None:
            task = self[str(task_id)]
            if difficulty not in (None, task.difficulty):
                raise ValueError(f"The task {task.id!r} is {task.difficulty}, not {difficulty}.")
            return task
        if difficulty is None:
            return chance.choice(self._tasks)
        checked_difficulty(difficulty)
        if not (fitting := [task for task in self._tasks if task.difficulty == difficulty]):
            raise ValueError(f"There is no {difficulty} task.")
        return chance.choice(fitting)
