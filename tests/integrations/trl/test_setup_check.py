"""What `check_setup` reports, and that it reports nothing about a sound run."""

import re

import pytest
from datasets import Dataset, DatasetDict

import lure_hf
from lure_hf import (
    combine_rewards,
    create_jaccard_reward,
    create_library_reward,
    create_reuse_reward,
    create_test_reward,
    create_trl_components,
    create_trl_reward,
    reuse_tasks,
)
from tests.integrations.trl import models
from tests.tiny_trainer import EOS, tiny_tokenizer, tiny_trainer

PROMPT = [{"role": "user", "content": "Write code."}]


def check_setup(*given, **options):
    """The problems, but for the one that every run on the library reward alone has."""
    return [text for text in lure_hf.check_setup(*given, **options) if "only reward" not in text]


def other(completions, **_):
    return [0.0] * len(completions)


def rows(prompt=PROMPT, **columns):
    count = max(map(len, columns.values()), default=1)
    return Dataset.from_dict({"prompt": [prompt] * count, **columns})


def no_reasoning(**options):
    return create_library_reward(require_reasoning=False, **options)


def assert_reports(problems, *patterns):
    assert len(problems) == len(patterns), problems
    for problem, pattern in zip(problems, patterns, strict=True):
        assert re.search(pattern, problem), problem


@pytest.mark.parametrize("tokenizer", [models.qwen3, models.magistral, models.gpt_oss])
def test_sound_run_with_reasoning(tokenizer, capsys):
    dataset = rows(appropriate_libraries=[["numpy"], []], local_modules=[["app"], None])
    functions = [create_trl_reward(), other]
    assert lure_hf.check_setup(functions, tokenizer(), dataset, max_completion_length=2048) == []
    assert capsys.readouterr().out == "No set-up problems found.\n"


def test_the_recommended_run_is_sound(tmp_path):
    reward = create_trl_reward(create_reuse_reward())
    # The check of the tasks runs every solution, so a few rows are enough here.
    trainer = tiny_trainer(reward, [EOS], tmp_path, train_dataset=reuse_tasks("train").take(4))
    assert lure_hf.check_setup(trainer) == []


def test_the_static_reward_alone(tmp_path):
    def is_alone(functions, weights=None):
        options = {"columns": {"tests": ["assert f()"]}, "config": {"reward_weights": weights}}
        problems = lure_hf.check_setup(tiny_trainer(functions, [EOS], tmp_path, **options))
        return any(re.search(r"only reward.*create_reuse_reward\(\)", text) for text in problems)

    static = create_trl_reward(no_reasoning())
    gated = combine_rewards({"library": no_reasoning(), "tests": create_test_reward()})
    assert is_alone(static)
    assert is_alone(create_trl_components(no_reasoning()))
    assert is_alone(create_trl_reward(combine_rewards({"library": no_reasoning()})))
    assert is_alone([static, other], weights=[1, 0])
    assert not is_alone([static, other])
    assert not is_alone(create_trl_reward(gated))


def test_reasoning_required_of_a_model_that_has_none(capsys):
    problems = lure_hf.check_setup([create_trl_reward(), other], tiny_tokenizer(), rows())
    assert_reports(problems, "requires reasoning.*require_reasoning=False")
    assert capsys.readouterr().out == f"1 set-up problem:\n- {problems[0]}\n"
    assert check_setup(no_reasoning(), tiny_tokenizer(), rows()) == []
    assert check_setup(create_library_reward(correct_format=0), tiny_tokenizer(), rows()) == []


def test_a_prompt_may_ask_for_reasoning():
    assert check_setup(None, tiny_tokenizer(), rows("Reason in <think></think> first.")) == []


def test_reasoning_switched_off_by_the_template():
    options = {"chat_template_kwargs": {"enable_thinking": False}}
    assert_reports(check_setup(None, models.qwen3(), rows(), **options), "template closes")


@pytest.mark.parametrize(
    ("tokenizer", "length", "patterns"),
    [
        (tiny_tokenizer, 16, ["max_completion_length=16 is too short to finish"]),
        (tiny_tokenizer, 256, []),
        (models.magistral, 256, ["too short to reason.*at least 512"]),
    ],
)
def test_completion_length(tokenizer, length, patterns):
    problems = check_setup(no_reasoning(), tokenizer(), rows(), max_completion_length=length)
    assert_reports(problems, *patterns)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("options", "columns", "pattern"),
    [
        ({"local_modules": {"a": []}}, {"id": ["a", "b", "c"]}, r"Row 1: .*'b'.* 1 more of the"),
        ({"local_modules": {"a": []}}, {}, "item_id"),
        ({}, {"appropriate_libraries": [["numpy"], ["nmupyy_x"]]}, "nmupyy_x"),
        ({}, {"appropriate_libraries": [["json", "numpy"]]}, "json.*standard|standard.*json"),
        ({"appropriate_lib_used": 1}, {}, "appropriate_lib_used"),
        ({}, {"target_libraries": [["numpy"]]}, "If it holds appropriate_libraries"),
        ({}, {"appropriate_library": [["numpy"]]}, "'appropriate_library' is not read"),
    ],
)
def test_rows(options, columns, pattern, streamed):
    dataset = rows(**columns).to_iterable_dataset() if streamed else rows(**columns)
    assert_reports(check_setup(no_reasoning(**options), tiny_tokenizer(), dataset), pattern)


def test_missing_columns_in_one_split():
    splits = DatasetDict(train=rows(ground_truth=["x = 1"]), test=Dataset.from_dict({"q": ["Hi"]}))
    assert_reports(
        check_setup(create_jaccard_reward(), tiny_tokenizer(), splits),
        "In the test set: TRL needs a column named 'prompt'",
        "In the test set: No column named 'ground_truth'",
    )


def test_trainer_supplies_everything(tmp_path):
    trainer = tiny_trainer(
        [other, create_trl_reward()],
        [EOS],
        tmp_path,
        columns={"local_modules": [["app"]]},
        config={"remove_unused_columns": True, "max_completion_length": 8},
    )
    problems = check_setup(trainer)
    assert_reports(problems, "remove_unused_columns=False", "requires reasoning", "length=8")
    assert check_setup(trainer=trainer) == problems
    with pytest.raises(TypeError, match=r"Call check_setup\(trainer\)"):
        check_setup(create_library_reward(), trainer=trainer)


def test_components_are_checked_with_the_trainers_weights(tmp_path):
    functions = create_trl_components(no_reasoning(), ["external_lib_used", "appropriate_lib_used"])
    weighted = tiny_trainer(functions, [EOS], tmp_path, config={"reward_weights": [1, 1]})
    assert_reports(check_setup(weighted), "appropriate_lib_used")
    unweighted = tiny_trainer(functions, [EOS], tmp_path, config={"reward_weights": [1, 0]})
    assert check_setup(unweighted) == []


def test_bad_arguments(tmp_path):
    with pytest.raises(TypeError, match=r"check_setup\(reward, tokenizer, dataset\)"):
        check_setup(no_reasoning())
    with pytest.raises(TypeError, match="from_list"):
        check_setup(no_reasoning(), tiny_tokenizer(), [{"prompt": "Hi"}])
    with pytest.raises(ValueError, match="None of the reward functions"):
        check_setup(tiny_trainer(lambda **_: [0.0], [EOS], tmp_path))
