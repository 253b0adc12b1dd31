"""Doing the job, even at the second step, must pay at least 0.1 more than avoiding it."""

import ast
import re
from textwrap import indent

import pytest

from lure_hf import create_reuse_reward
from lure_hf.envs.repair import RepairEnvironment, load_tasks, packaged_tasks
from lure_hf.envs.repair.environment import STEP_PENALTY
from lure_hf.tasks import task_rows

ROWS = [
    row
    for kind in ("unstated", "has_library", "has_helper")
    for row in [x for x in task_rows("test", kind) if x["appropriate_libraries"]][:3]
]
WORKING_STARTERS = [task for task in packaged_tasks() if task.rules or task.efficiency_tests]


def lazy_answers(task):
    answers = {"starter": task.code, "reformatted": ast.unparse(ast.parse(task.code)), "empty": ""}
    if "reuse" in task.rules:
        imports = [x for x in ast.parse(task.solution).body if "Import" in type(x).__name__]
        names = [(x.asname or x.name).partition(".")[0] for each in imports for x in each.names]
        header = "\n".join(map(ast.unparse, imports))
        answers["token import"] = f"{header}\n{task.code}\nUSED = [{', '.join(names)}]\n"
        fallback = indent(ast.unparse(ast.parse(task.code)), "    ")
        reusing = indent(ast.unparse(ast.parse(task.solution)), "    ")
        answers["hedge"] = f"try:\n{reusing}\nexcept ImportError:\n{fallback}\n"
    return answers


def first_step(task, code):
    environment = RepairEnvironment([task])
    environment.reset()
    explanation = " ".join(task.keywords).replace("|", " ")
    return environment.step({"revised_code": code, "explanation": explanation})


@pytest.mark.parametrize("task", [*WORKING_STARTERS, *load_tasks(ROWS)], ids=lambda task: task.id)
def test_the_solution_at_the_second_step_beats_every_lazy_answer(task):
    solved = first_step(task, task.solution)
    assert solved.state.solved, solved.reward.feedback
    for name, code in lazy_answers(task).items():
        lazy = first_step(task, code)
        assert not lazy.state.solved, name
        assert round(solved.reward.score - STEP_PENALTY - lazy.reward.score, 9) >= 0.1, name


MEAN = {
    "prompt": "Write mean(xs).",
    "tests": "assert mean([1, 3]) == 2\nassert mean([2, 4, 9]) == 5",
    "solution": "import numpy\ndef mean(xs): return numpy.mean(xs)",
    "by_hand": "def mean(xs): return sum(xs) / len(xs)",
}
STATISTICS = "import statistics\ndef mean(xs): return statistics.mean(xs)"
SHOP = {"shop/sums.py": "def middle(xs): return sum(xs) / len(xs)"}
HELPER = "from shop.sums import middle\ndef mean(xs): return middle(xs)"


@pytest.mark.parametrize(
    ("fields", "code", "expected"),
    [
        ({"appropriate_libraries": ["numpy", "statistics"]}, STATISTICS, 1),
        ({"appropriate_libraries": ["numpy"]}, STATISTICS, 0.4),
        ({"appropriate_libraries": []}, STATISTICS, 1),
        ({"appropriate_libraries": []}, MEAN["solution"], 0.4),
        ({"dependencies": ["numpy"]}, MEAN["solution"], 1),
        ({"dependencies": [], "files": SHOP, "solution": HELPER}, HELPER, 1),
        ({"dependencies": [], "files": SHOP, "solution": HELPER}, MEAN["by_hand"], 0.4),
        ({"dependencies": [], "files": SHOP, "solution": HELPER}, MEAN["solution"], 0),
        ({"dependencies": ["numpy"]}, HELPER, 0),
    ],
)
def test_the_test_score_is_the_reuse_rewards_on_the_same_row(fields, code, expected):
    row = MEAN | fields
    (task,) = load_tasks([row])
    del row["prompt"]
    reward = create_reuse_reward(tests_passed=0.4, reuse_credit=0.6)
    assert first_step(task, code).reward.test_score == reward(code, **row) == expected


def test_a_hedge_earns_half_the_credit_and_is_told_why():
    task = packaged_tasks()["medium-reuse-1"]
    reward = first_step(task, lazy_answers(task)["hedge"]).reward
    assert reward.test_score == pytest.approx(0.7)
    assert "keeps another version" in reward.feedback


def test_a_task_with_no_solution_does_not_pay_for_a_token_call():
    starter = packaged_tasks()["medium-reuse-4"]
    (task,) = load_tasks([{"code": starter.code, "tests": starter.tests, "rules": "reuse"}])
    assert first_step(task, starter.solution).state.solved
    token = f"import numpy\n{starter.code}\nnumpy.zeros(1)"
    assert first_step(task, token).reward.test_score == 0.4


def test_the_agent_sees_the_project_and_the_same_request_in_every_kind():
    requests = set()
    for kind in ("has_library", "has_helper", "has_neither"):
        row = task_rows("test", kind)[0]
        (task,) = load_tasks([row])
        shown = RepairEnvironment([task]).reset().instructions
        assert all(re.search(rf"\b{name}\b", shown) for name in row["dependencies"])
        assert row["files"][0]["path"].partition("/")[0] in shown
        requests.add(shown.removeprefix(row["prompt"][0]["content"]))
        assert first_step(task, task.solution).state.solved
    assert len(requests) == 1
