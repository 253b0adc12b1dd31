"""The adapter's arguments, other trainers, and calls that come without a trainer."""

import importlib
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from datasets import Dataset

from lure_hf import create_jaccard_reward, create_library_reward, create_trl_reward
from tests.integrations.trl import models
from tests.integrations.trl.models import LIBRARY, PLAIN, THOUGHT
from tests.tiny_trainer import EOS, tiny_tokenizer, train_step

ANSWER = THOUGHT + LIBRARY


def test_columns_and_a_cut_off_completion_change_the_reward(tmp_path):
    run = train_step(
        create_trl_reward(create_library_reward(appropriate_lib_used=0.5)),
        [ANSWER + EOS, ANSWER + EOS, ANSWER + EOS, ANSWER],
        tmp_path,
        columns={
            "local_modules": [[], [], ["numpy"], []],
            "appropriate_libraries": [["pandas"], ["numpy"], None, ["pandas"]],
        },
    )
    assert run.rewards == [2.0, 2.5, 0.5, 1.75]


def test_rloo_trainer(tmp_path):
    scripts = [f"[THINK]{code}[/THINK]{LIBRARY}" for code in (PLAIN, PLAIN)]
    run = train_step(
        create_trl_reward(),
        [scripts[0] + EOS, scripts[1], f"[THINK]{LIBRARY}[/THINK]{PLAIN}{EOS}"],
        tmp_path,
        tokenizer=models.magistral(),
        method="RLOO",
    )
    assert run.rewards == [2.0, 1.75, 0.5]
    assert run.metrics["lure/truncated"] == pytest.approx(1 / 3)


def test_pickled_adapter_called_from_threads():
    tokenizer = models.magistral()
    adapter = pickle.loads(pickle.dumps(create_trl_reward(tokenizer=tokenizer)))
    expected = {
        f"[THINK]Reuse.[/THINK]{LIBRARY}{EOS}": 2.0,
        f"[THINK]Reuse.[/THINK]{LIBRARY}": 1.75,
        f"[THINK]{LIBRARY}[/THINK]{PLAIN}{EOS}": 0.5,
    }
    calls = [
        {"completions": [tokenizer.decode(ids, skip_special_tokens=True)], "completion_ids": [ids]}
        for ids in map(tokenizer.encode, list(expected) * 20)
    ]
    with ThreadPoolExecutor(8) as threads:
        rewards = list(threads.map(lambda call: adapter(prompts=["Code."], **call)[0], calls))
    assert rewards == list(expected.values()) * 20


def test_two_processes_on_loopback(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*launch, *rendezvous, "-m", "tests.integrations.trl.two_ranks", tmp_path],
        cwd=Path(__file__).parents[3],
        check=True,
        timeout=600,
    )
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first == second
    assert first["rewards"] == [2.0, 0.25]
    assert first["metrics"]["lure/external_lib_used"] == first["metrics"]["lure/truncated"] == 0.5
    assert first["used"] == [["numpy"], ["numpy"], [], []]


def test_explicit_ids_add_to_the_trainers(tmp_path):
    tokenizer = tiny_tokenizer(special=["<|stop|>"])
    adapter = create_trl_reward(eos_token_id=tokenizer.convert_tokens_to_ids("<|stop|>"))
    scripts = [ANSWER + "<|stop|>", ANSWER + EOS, ANSWER]
    assert train_step(adapter, scripts, tmp_path, tokenizer=tokenizer).rewards == [2.0, 2.0, 1.75]


@pytest.mark.parametrize("eos", [7, [7, 9], np.int64(7), np.array([9, 7]), {7}])
def test_explicit_ids_stand_alone(eos):
    call = {"completions": [ANSWER] * 3, "completion_ids": [[1, 7], [7, 1], []]}
    assert create_trl_reward(eos_token_id=eos)(**call) == [2.0, 1.75, 1.75]


@pytest.mark.parametrize(
    ("name", "end_of_turn"),
    [("gemma3", "<end_of_turn>"), ("phi3", "<|end|>"), ("glm4moe", "<|user|>")],
)
def test_a_tokenizer_alone_knows_the_end_of_a_turn(name, end_of_turn):
    tokenizer = tiny_tokenizer(models.template(name), special=[end_of_turn], eos="<eos>")
    ids = [tokenizer.encode(end) for end in (end_of_turn, "<eos>", "x")]
    adapter = create_trl_reward(tokenizer=tokenizer)
    assert adapter(completions=[ANSWER] * 3, completion_ids=ids) == [2.0, 2.0, 1.75]


def test_one_adapter_serves_trainers_with_different_tokenizers(tmp_path):
    adapter = create_trl_reward()
    for tokenizer in (tiny_tokenizer(), tiny_tokenizer(eos="</s>")):
        run = train_step(adapter, [ANSWER + tokenizer.eos_token], tmp_path, tokenizer=tokenizer)
        assert run.rewards == [2.0]


@pytest.mark.parametrize(
    ("options", "column"),
    [({}, "id"), ({"item_id_column": "task"}, "task"), ({"columns": {"item_id": "task"}}, "task")],
)
def test_item_ids(options, column):
    reward = create_library_reward(local_modules={"a": ["numpy"], "b": []})
    adapter = create_trl_reward(reward, eos_token_id=0, **options)
    call = {"completions": [ANSWER] * 2, "completion_ids": [[0]] * 2}
    assert adapter(**call, **{column: ["a", "b"]}) == [0.5, 2.0]
    with pytest.raises(ValueError, match=r"Row 1.*'c'"):
        adapter(**call, **{column: ["a", "c"]})


def test_any_reward_with_its_own_columns(tmp_path):
    reward = create_jaccard_reward()
    adapter = create_trl_reward(reward, columns={"ground_truth": "solution"}, workers=2)
    solution = "import numpy as np\nprint(np.eye(2))"
    scripts = [LIBRARY + EOS, PLAIN + EOS]
    run = train_step(adapter, scripts, tmp_path, columns={"solution": [solution] * 2})
    direct = [reward(text, "stop", ground_truth=solution) for text in (LIBRARY, PLAIN)]
    assert run.rewards == pytest.approx(direct)
    assert direct[0] > direct[1]
    assert {f"{reward.name}/{component}" for component in reward.weights} <= run.metrics.keys()


def test_column_dropped_from_a_stream(tmp_path):
    rows = Dataset.from_dict({"prompt": ["Code."], "appropriate_libraries": [["numpy"]]})
    stream = rows.to_iterable_dataset().map(dict)
    config = {"remove_unused_columns": True}
    with pytest.raises((ValueError, NotImplementedError), match=r"appropriate_libraries|Iterable"):
        train_step(create_trl_reward(), [ANSWER], tmp_path, train_dataset=stream, config=config)


def test_dropping_columns_that_the_reward_does_not_read_is_fine(tmp_path):
    options = {"columns": {"id": [1], "source": ["web"]}, "config": {"remove_unused_columns": True}}
    assert train_step(create_trl_reward(), [ANSWER + EOS], tmp_path, **options).rewards == [2.0]


@pytest.mark.parametrize(
    ("path", "expected"), [("lure_hf.trl_reward", 1.75), ("lure_hf.trl_reward_no_reasoning", 2.0)]
)
def test_ready_made_rewards_load_as_trls_command_line_loads_them(path, expected, tmp_path):
    module, name = path.rsplit(".", 1)
    adapter = getattr(importlib.import_module(module), name)
    assert train_step(adapter, [LIBRARY + EOS], tmp_path).rewards == [expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": len}, "must be a Reward"),
        ({"eos_token_id": "<|im_end|>"}, "tokenizer.eos_token_id"),
        ({"eos_token_id": []}, "token id"),
        ({"eos_token_id": [2, None]}, "token id"),
        ({"eos_token_id": True}, "token id"),
        ({"tokenizer": "gpt2"}, "from_pretrained"),
        ({"chat_template_kwargs": "enable_thinking"}, "must be a dict"),
        ({"columns": {"local_module": "mine"}}, "Did you mean 'local_modules'"),
        ({"columns": {"response": "answer"}}, "The trainer supplies the response"),
        ({"columns": {"local_modules": "completion"}}, "rename_column"),
        ({"columns": {"item_id": "a"}, "item_id_column": "b"}, "only one"),
        ({"name": ""}, "name must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_trl_reward(**options)


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({}, {}, r"tokenizer=tokenizer \(or eos_token_id"),
        ({}, {"log_metric": lambda *_: None}, "eos_token_id"),
        ({"eos_token_id": 0}, {"completion_ids": None}, "without completion_ids"),
        (
            {"eos_token_id": 0},
            {"completion_ids": [[0], [0]]},
            "1 completions but 2 values",
        ),
        ({"eos_token_id": 0}, {"completions": ANSWER}, "completions must be a list"),
        ({"eos_token_id": 0}, {"local_modules": [[], []]}, "2 values for local_modules"),
        ({"eos_token_id": 0, "columns": {"local_modules": "mine"}}, {}, "No column named 'mine'"),
    ],
)
def test_bad_calls(options, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_trl_reward(**options)(**{"completions": [ANSWER], "completion_ids": [[0]], **call})
