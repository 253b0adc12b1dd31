"""The Jaccard environment, and the one-step environment that it is made from."""

import copy
import os
import sys
from collections import UserList

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lure_hf.envs.jaccard import CodeJaccardEnvironment, CodeJaccardVerifyWorker
from lure_hf.envs.one_step import RewardEnvironment
from lure_hf.rewards.library import create_library_reward
from tests.parallel.rewards import HAS_TWO_CORES, SlowJaccard

torch = pytest.importorskip("torch")
verify = CodeJaccardVerifyWorker().verify
USES_NUMPY = "```python\nimport numpy as np\nprint(np.ones(3))\n```"


def log(answer, prompt="Write it."):
    return [{"role": "user", "content": prompt}, {"role": "assistant", "content": answer}]


def truths(*texts):
    return [{"ground_truth": text} for text in texts]


@pytest.fixture
def env():
    return CodeJaccardEnvironment({"num_workers": 2})


@given(st.lists(st.tuples(*[st.text("abA \n\ufeff\u2003`") | st.text()] * 2), max_size=5))
def test_verify_and_step_follow_the_formula(pairs):
    said, wanted = [first for first, _ in pairs], [second for _, second in pairs]
    sets = [(set(first.split()), set(second.split())) for first, second in pairs]
    expected = [len(a & b) / len(a | b) if a | b else 0.0 for a, b in sets]
    assert verify(said, wanted) == verify(wanted, said) == expected
    assert verify(said, said) == [float(bool(a)) for a, _ in sets]
    step = CodeJaccardEnvironment({"num_workers": 1}).step(list(map(log, said)), truths(*wanted))
    assert torch.equal(step.rewards, torch.tensor(expected))


def test_what_step_returns(env):
    metadata = [{"ground_truth": "b c d", "id": 7}, {"ground_truth": ""}]
    observations, passed, stops, rewards, terminateds, answers = env.step(
        [log("a b c"), log("")], metadata
    )
    assert observations == [
        {"role": "environment", "content": "Reward: 0.500"},
        {"role": "environment", "content": "Reward: 0.000"},
    ]
    assert passed is metadata
    assert (stops, answers) == ([None, None], None)
    assert (rewards.tolist(), rewards.dtype, rewards.device.type) == (
        [0.5, 0],
        torch.float32,
        "cpu",
    )
    assert terminateds.tolist() == [1, 1]


def test_stop_strings_are_passed_on():
    env = CodeJaccardEnvironment({"num_workers": 1, "stop_strings": ["</s>"]})
    assert env.step([log("a")] * 2, truths("a", "a")).next_stop_strings == [["</s>"], ["</s>"]]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (log("<think> a </think> b"), 2 / 4),
        (log("```python\na b\n```"), 2 / 4),
        (log("a b") + log("a"), 1 / 2),
        ([*log("b"), {"role": "assistant", "content": "a"}], 1 / 2),
        (
            [*log("a"), {"role": "environment", "content": "b"}, {"role": "user", "content": "b"}],
            0.5,
        ),
        (log([{"type": "text", "text": "a b"}]), 1),
        (log("a b", prompt="<think>"), 1),
        (log(None), 0),
        ([{"role": "user", "content": "a b"}], 0),
        ([], 0),
    ],
)
def test_the_whole_last_assistant_message_is_scored(env, messages, expected):
    assert env.step([messages], truths("a b")).rewards.tolist() == [expected]


@pytest.mark.parametrize(
    ("logs", "metadata", "message"),
    [
        ([log("a")] * 3, truths("a", "a"), "Got 3 .* but 2 values for metadata"),
        ([log("a")], truths("a", "a"), "Got 1 .* but 2 values for metadata"),
        ([log("a")] * 2, [*truths("a"), {"id": 1}], "Row 1: .* named 'ground_truth'.* are: id"),
        ([log("a")] * 2, [*truths("a"), None], "Row 1: No column named 'ground_truth'"),
        ([log("a")] * 2, truths("a", None), "Row 1: .* needs a value for 'ground_truth'"),
        ([log("a")] * 2, truths("a", 3), "Row 1: ground_truth must be one text"),
        ([log("a")], ["a"], "Row 0: Its metadata must be a dict"),
        ([log("a"), [{"content": "a"}]], truths("a", "a"), "Row 1: A chat message has no 'role'"),
        (log("a"), truths("a", "a"), "Row 0: A log must be a list"),
        ([log("a")], {"ground_truth": "a"}, "metadata must be a list"),
    ],
)
def test_mistakes_in_a_step_name_the_row(env, logs, metadata, message):
    with pytest.raises((TypeError, ValueError), match=message):
        env.step(logs, metadata)


def test_mistakes_in_verify_name_the_row():
    with pytest.raises(ValueError, match=r"Got 2 .* but 1 values for ground_truths"):
        verify(["a", "b"], ["a"])
    with pytest.raises(TypeError, match="Row 1: ground_truths must hold text"):
        verify(["a", "b"], ["a", None])
    with pytest.raises(TypeError, match="pred_responses must be a list"):
        verify("ab", ["a", "b"])


@pytest.mark.parametrize(
    ("cfg", "message"),
    [
        ({}, "num_workers must be a number"),
        ({"num_workers": 0}, "num_workers must be a number"),
        ({"num_worker": 2}, "Did you mean 'num_workers'"),
        ({"num_workers": 1, "stop_strings": "</s>"}, "stop_strings must be a list"),
        (2, "cfg must be a dict"),
    ],
)
def test_mistakes_in_the_config(cfg, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CodeJaccardEnvironment(cfg)


def rollouts():
    return {
        "rewards": torch.tensor([0.5, 0.0, 1.0, 0.0, 0.25]),
        "is_end": torch.tensor([True, True, False, True, True]),
        "generation_lengths": torch.tensor([10, 20, 64, 5, 1]),
        "prompt_lengths": torch.tensor([3, 3, 2, 2, 3]),
        "text": torch.tensor([[1, 2, 3], [1, 2, 3], [4, 5, 0], [4, 5, 0], [3, 2, 1]]),
    }


@pytest.mark.parametrize(
    "reshape",
    [
        lambda batch: batch,
        lambda batch: {key: value.numpy() for key, value in batch.items()},
        lambda batch: {key: list(value) for key, value in batch.items()},
        lambda batch: batch | {"rewards": batch["rewards"].bfloat16(), "text": list("aabbc")},
        lambda batch: batch | {"text": [log("", prompt) for prompt in "aabbc"]},
    ],
)
def test_metrics(env, reshape):
    batch = reshape(rollouts())
    before = copy.deepcopy(batch)
    returned, metrics = env.global_post_process_and_metrics(batch)
    # The third rollout was cut off, so its 1.0 counts nowhere and its prompt has no pass.
    assert metrics == {
        "jaccard/mean_reward": 0.75 / 5,
        "jaccard/max_reward": 0.5,
        "jaccard/pass_at_samples_per_prompt": 2 / 3,
        "jaccard/fraction_properly_ended": 4 / 5,
        "jaccard/num_problems_in_batch": 5,
        "jaccard/generation_lengths": 100 / 5,
        "jaccard/prompt_lengths": 13 / 5,
    }
    assert {type(value) for value in metrics.values()} == {int, float}
    assert returned is batch
    assert repr(batch) == repr(before)


def test_metrics_of_incomplete_batches(env):
    summarise = env.global_post_process_and_metrics
    assert set(summarise({key: [] for key in rollouts()})[1].values()) == {0}
    with pytest.raises(ValueError, match=r"is_end\s+Field required"):
        summarise({key: value for key, value in rollouts().items() if key != "is_end"})
    with pytest.raises(ValueError, match="Got 5 rewards but 2 values for text"):
        summarise(rollouts() | {"text": ["a", "b"]})
    with pytest.raises(ValueError, match=r"rewards.0\s+Input should be a valid number"):
        summarise(rollouts() | {"rewards": torch.ones(5, 2)})


def test_it_needs_neither_ray_nor_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    rewards = CodeJaccardEnvironment({"num_workers": 2}).step([log("a")], truths("a b")).rewards
    assert (rewards.tolist(), rewards.dtype) == ([0.5], np.float32)


@pytest.mark.skipif(not HAS_TWO_CORES, reason="One core gets no workers.")
def test_shutdown_twice_leaves_no_worker():
    env = RewardEnvironment(SlowJaccard(reasoning_tags=()), workers=2)
    wanted = [" ".join(map(str, range(words))) for words in range(1, 41)]
    workers = set()
    for _ in range(300):  # The caller measures until the workers have started.
        step = env.step([log("0")] * 40, truths(*wanted))
        assert torch.equal(step.rewards, torch.tensor([1 / words for words in range(1, 41)]))
        workers = {int(each["content"].split()[-1]) for each in step.observations} - {os.getpid()}
        if workers:
            break
    assert workers
    env.shutdown()
    env.shutdown()
    assert not any(map(psutil.pid_exists, workers))
    with pytest.raises(RuntimeError, match="shut down"):
        env.step([], [])


def test_any_reward_reads_its_fields_and_stop_reason_from_the_metadata():
    reward = create_library_reward()
    env = RewardEnvironment(reward)
    metadata = [None, {"local_modules": ["numpy"]}, {"finish_reason": "length"}, {"response": "x"}]
    expected = [
        reward(USES_NUMPY),
        reward(USES_NUMPY, local_modules=["numpy"]),
        reward(USES_NUMPY, "length"),
        reward(USES_NUMPY),
    ]
    assert len(set(expected)) == 3
    assert env.step([log(USES_NUMPY)] * 4, metadata).rewards.tolist() == expected
    assert f"{reward.name}/mean_reward" in env.global_post_process_and_metrics(rollouts())[1]
    renamed = RewardEnvironment(reward, columns={"local_modules": "mine"})
    assert renamed.step([log(USES_NUMPY)], [{"mine": ["numpy"]}]).rewards.tolist() == expected[1:2]


def test_rows_may_have_different_names_for_one_field():
    metadata = [{"local_modules": ["numpy"]}, {"Local_Modules": ["numpy"]}, {}]
    step = RewardEnvironment(create_library_reward()).step([log(USES_NUMPY)] * 3, metadata)
    assert step.rewards[0] == step.rewards[1] < step.rewards[2]


def test_stop_strings_may_be_any_list_of_texts():
    reward = create_library_reward()
    # A configuration library's list is no `list`.
    assert RewardEnvironment(reward, stop_strings=UserList(["</s>"])).stop_strings == ["</s>"]
    with pytest.raises(TypeError, match="list of texts"):
        RewardEnvironment(reward, stop_strings=[2])


def test_code_in_reasoning_that_the_prompt_opened_earns_nothing():
    reward = create_library_reward()
    prompt = "<|im_start|>user\nWrite it.<|im_end|>\n<|im_start|>assistant\n<think>\n"
    logs = [log(USES_NUMPY, prompt), log(f"numpy fits.</think>{USES_NUMPY}", prompt)]
    assert RewardEnvironment(reward).step(logs, [{}, {}]).rewards.tolist() == [
        reward(f"<think>{USES_NUMPY}"),
        reward(f"<think>numpy fits.</think>{USES_NUMPY}"),
    ]
