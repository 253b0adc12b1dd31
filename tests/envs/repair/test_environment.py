import subprocess
import sys

import pytest

from lure_hf.envs.repair import Action, EpisodeError, RepairEnvironment, Task
from lure_hf.sandbox import Sandbox, SandboxError

RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"


@pytest.fixture
def environment():
    started = RepairEnvironment()
    started.reset("easy-syntax-1")
    return started


def test_an_episode(environment):
    assert environment.get_reward() == environment.state().total_reward == 0
    first = environment.step(Action(revised_code=WRONG))
    reward = first.reward
    assert (reward.syntax_score, reward.test_score, reward.quality_score) == (1, 1 / 8, 0.75)
    assert (reward.score, reward.done) == (0.3 + 0.5 / 8 + 0.2 * 0.75, False)
    seen = first.next_observation
    assert (seen.code_snippet, seen.step_count, seen.previous_score) == (WRONG, 1, reward.score)

    second = environment.step({"revised_code": RIGHT, "explanation": "Fixed the operator."})
    assert (second.reward.score, second.reward.done, second.state.solved) == (0.95, True, True)
    assert environment.get_reward() == environment.total_reward == 0.95
    with pytest.raises(EpisodeError, match="done"):
        environment.step(RIGHT)
    assert environment.state().step_count == 2


def test_passing_every_test_with_a_warning_does_not_finish(environment):
    reward = environment.step(f"import os\n{RIGHT}").reward
    assert (reward.test_score, reward.done) == (1, False)
    assert "'os' imported but unused" in reward.feedback


@pytest.mark.parametrize(("difficulty", "steps"), [("easy", 3), ("medium", 5), ("hard", 7)])
def test_steps_run_out_and_no_score_is_negative(environment, difficulty, steps):
    assert environment.reset(difficulty=difficulty).difficulty == difficulty
    rewards = [environment.step("").reward for _ in range(steps)]
    assert [reward.done for reward in rewards] == [False] * (steps - 1) + [True]
    assert environment.state().scores == [0] * steps


def test_the_reward_is_the_last_score_and_not_the_best(environment):
    environment.step(f"import os\n{RIGHT}")
    environment.step("")
    assert environment.get_reward() == 0


def test_a_seed_repeats_the_choice_of_tasks():
    def drawn(environment):
        return [environment.reset().task_id for _ in range(8)]

    assert drawn(RepairEnvironment(seed=1)) == drawn(RepairEnvironment(seed=1))
    assert len(set(drawn(RepairEnvironment(seed=1)))) > 1
    assert len({RepairEnvironment().reset(seed=5).task_id for _ in range(8)}) == 1


@pytest.mark.parametrize(
    "code",
    [f"```python\n{RIGHT}```", "\0", "\ud800", "(" * 9000, RIGHT + "#" * 70_000, "pass"],
    ids=["Markdown", "NUL", "surrogate", "deep", "too long", "nothing"],
)
def test_what_is_not_code_scores_nothing(environment, code):
    result = environment.step(code)
    assert result.reward.score == 0
    assert result.model_dump_json()


def test_code_is_taken_as_it_stands(environment):
    assert environment.step(f'NOTE = "<think>"\n{RIGHT}').state.solved


def test_code_that_fails_every_test_earns_nothing_from_rules(environment):
    environment.reset("medium-control-1")
    assert environment.step("x = 1").reward.test_score == 0


ECHO = """
seen = []
def f(x):
    seen.append(x)
    if x == "shown" and len(seen) == 1:
        return 0
    raise type("".join(seen), (Exception,), {})(seen)
"""


@pytest.mark.parametrize(
    ("visible", "hidden"),
    [
        ("assert f('shown') == 1", "assert f('secret') == 1"),
        ("def test_a(): assert f('shown') == 1", "y = f('secret')\ndef test_b(): assert y == 1"),
        ("", "assert f('secret') == 1"),
    ],
)
def test_a_submission_cannot_echo_a_hidden_input(visible, hidden):
    environment = RepairEnvironment([Task("a", code="", tests=hidden, visible_tests=visible)])
    environment.reset()
    assert "secret" not in environment.step(ECHO).model_dump_json()


def test_a_failing_sandbox_raises_and_spends_no_step(environment, monkeypatch):
    def fail(*arguments):
        raise SandboxError("broken")

    monkeypatch.setattr(Sandbox, "run", fail)
    with pytest.raises(SandboxError):
        environment.step(RIGHT)
    assert environment.state().step_count == 0


def test_mistakes_are_named(environment):
    with pytest.raises(EpisodeError, match="Call reset first"):
        RepairEnvironment().step(RIGHT)
    with pytest.raises(ValueError, match="Did you mean 'easy-syntax-2'"):
        environment.reset("easy-sintax-2")
    with pytest.raises(ValueError, match="Unknown difficulty"):
        environment.reset(difficulty="extreme")
    with pytest.raises(ValueError, match="is easy, not hard"):
        environment.reset("easy-syntax-1", difficulty="hard")
    with pytest.raises(ValueError, match="revised_code"):
        environment.step({"code": RIGHT})


def test_episodes_need_none_of_the_serve_extra():
    script = (
        "import sys, lure_hf.envs.repair as repair; repair.RepairEnvironment().reset();"
        "assert not {'fastapi', 'openai', 'datasets', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
