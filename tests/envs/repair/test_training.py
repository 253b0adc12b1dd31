import json
import pickle
from functools import partial

import pytest

from lure_hf import create_trl_reward
from lure_hf.envs.repair import (
    RepairEnvironment,
    RepairTools,
    Task,
    create_repair_dataset,
    create_repair_reward,
    packaged_tasks,
)
from lure_hf.sandbox import Sandbox, SandboxError
from tests.tiny_trainer import EOS, shipped_template, tiny_tokenizer, train_step

RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"


def submit(code):
    call = {"name": "submit", "arguments": {"revised_code": code}}
    return f"<tool_call>\n{json.dumps(call)}\n</tool_call>{EOS}"


def test_the_dataset_shows_each_task_and_nothing_hidden():
    dataset = create_repair_dataset()
    assert dataset.column_names == ["prompt", "task_id", "difficulty"]
    for row, task in zip(dataset, packaged_tasks(), strict=True):
        prompt = row["prompt"][0]["content"]
        assert task.code in prompt
        assert task.id not in prompt
        assert task.tests.splitlines()[0] not in prompt
    assert create_repair_reward().setup_problems([]) == []


@pytest.mark.parametrize("task_id", ["easy-syntax-2", "easy-style-3", "medium-reuse-2"])
def test_a_single_turn_scores_as_a_first_step_does(task_id):
    task, environment = packaged_tasks()[task_id], RepairEnvironment()
    reward = pickle.loads(pickle.dumps(create_repair_reward()))
    why = "A colon, an import and packaging."
    for code in (task.code, task.solution):
        environment.reset(task_id)
        score = environment.step({"revised_code": code, "explanation": why}).reward.score
        answer = f"Was:\n```python\n{task.code}```\n{why}\n```python\n{code}```"
        assert reward(answer, task_id=task_id) == pytest.approx(score)
    assert (reward("No.", task_id=task_id), reward.max_reward) == (0, 1)
    with pytest.raises(ValueError, match="Unknown task"):
        reward.sample("", None, {"task_id": "nine"})


def test_grpo_takes_a_single_turn_step(tmp_path):
    row = create_repair_dataset()[0]
    run = train_step(
        create_trl_reward(reward=create_repair_reward()),
        [f"```python\n{code}```{EOS}" for code in (RIGHT, WRONG)],
        tmp_path,
        prompts=[row["prompt"]] * 2,
        columns={"task_id": [row["task_id"]] * 2},
    )
    assert run.rewards == pytest.approx([0.95, 0.5125])


def test_grpo_takes_a_step_with_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    done = f"Done.{EOS}"
    scripts = [
        [submit(RIGHT), done],
        [submit(WRONG), submit(RIGHT), done],
        [submit(RIGHT), submit(""), done],
        [done],
    ]
    row = create_repair_dataset()[0]
    run = train_step(
        None,
        scripts,
        tmp_path,
        tokenizer=tiny_tokenizer(shipped_template("qwen2_5")),
        prompts=[row["prompt"]] * 4,
        columns={"task_id": [row["task_id"]] * 4, "difficulty": ["easy"] * 4},
        environment_factory=RepairTools,
        config={"max_completion_length": 2048},
    )
    assert run.rewards == pytest.approx([0.95, 0.9, 0.95, 0])


def test_reset_states_the_task_only_where_the_prompt_does_not():
    row, tools = create_repair_dataset()[4], RepairTools()
    assert "binary_search" not in tools.reset(**row)
    assert "binary_search" in tools.reset(task_id=row["task_id"], prompt=[{"content": "Fix it."}])
    tools.reset(prompt=row["prompt"])
    assert "Score: 0.95" in tools.submit(packaged_tasks()[4].solution)


def test_instances_draw_the_same_tasks_where_rows_name_none():
    first, second = RepairTools(), RepairTools()
    assert [first.reset() for _ in range(5)] == [second.reset() for _ in range(5)]


def test_a_malformed_call_is_not_graded():
    tools = partial(RepairTools, [Task("a", code="", tests="assert f() == 1")])()
    tools.reset()
    assert tools.submit(["def f(): return 1"]).startswith("Not graded")
    assert tools.get_reward() == 0


def test_a_sandbox_failure_that_trl_swallows_is_no_reward(monkeypatch):
    def fail(*arguments):
        raise SandboxError("broken")

    tools = RepairTools()
    tools.reset("easy-syntax-1")
    monkeypatch.setattr(Sandbox, "run", fail)
    for call in (partial(tools.submit, RIGHT), tools.get_reward):
        with pytest.raises(SandboxError):
            call()
