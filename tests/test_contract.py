"""Every reward gives the same scores through every interface."""

import json
import pickle
from pathlib import Path

import evaluate
import pytest
from click.testing import CliRunner
from datasets import Dataset

import lure_hf
from lure_hf.cli import app
from lure_hf.envs.one_step import RewardEnvironment
from lure_hf.integrations.verl import compute_score
from tests.tiny_trainer import EOS, train_step

ANSWERS = [
    "import numpy as np\ndef mean(xs):\n    return float(np.mean(xs))",
    "import os\ndef mean(xs):\n    if not xs[1:]:\n        return 0\n    return sum(xs) / len(xs)",
    "def mean(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t / len(xs)",
    "def mean(xs:",
    "from shop.totals import average as mean",
    "import pandas\ndef mean(xs):\n    return pandas.Series(xs).mean()",
]
RESPONSES = [*(f"<think>Plan.</think>\n```python\n{code}\n```" for code in ANSWERS), "Sorry."]
ROW = {
    "appropriate_libraries": ["numpy"],
    "dependencies": ["numpy"],
    "files": [{"path": "shop/totals.py", "content": "def average(xs): return sum(xs) / len(xs)"}],
    "ground_truth": ANSWERS[0],
    "solution": ANSWERS[0],
    "tests": "assert mean([1, 3]) == 2\nassert mean([5]) == 5",
}


class Brevity(lure_hf.Reward):
    """A reward as a user would write one."""

    name = "brevity"

    def __init__(self):
        super().__init__({"brief": 1.0})

    def measure(self, sample):
        return lure_hf.Measurement({"brief": 1 / (1 + len(self.read(sample).text) / 50)})


def library():
    return lure_hf.create_library_reward(appropriate_lib_used=0.5)


def combined():
    parts = {"tests": lure_hf.create_test_reward(), "library": library()}
    return lure_hf.combine_rewards(parts, gate={"library": "tests"})


FACTORIES = [
    library,
    lure_hf.create_jaccard_reward,
    lure_hf.create_syntax_reward,
    lure_hf.create_quality_reward,
    lure_hf.create_test_reward,
    lure_hf.create_reuse_reward,
    lure_hf.create_rewrite_reward,
    combined,
    Brevity,
]


def through_pickle(reward, columns, folder):
    copy = pickle.loads(pickle.dumps(reward))
    fields = {name: values[0] for name, values in columns.items()}
    return [copy.explain(response, **fields).reward for response in RESPONSES]


def through_evaluate(reward, columns, folder):
    metric = evaluate.load("lure", reward=reward, cache_dir=str(folder))
    return metric.compute(predictions=RESPONSES, per_row=True, **columns)["rows"]["reward"]


def through_map(reward, columns, folder):
    rows = Dataset.from_dict({"response": RESPONSES, **columns})
    return list(rows.map(lure_hf.create_annotator(reward), batched=True)["lure_reward"])


def through_trl(reward, columns, folder):
    scripts = [response + EOS for response in RESPONSES]
    return train_step(lure_hf.create_trl_reward(reward), scripts, folder, columns=columns).rewards


def through_verl(reward, columns, folder):
    row = {name: values[0] for name, values in columns.items()}
    truth, settings = row.pop("ground_truth", None), {"reward": reward, "opens_reasoning": False}
    return [compute_score("", text, truth, row, **settings)["score"] for text in RESPONSES]


def through_inspect(reward, columns, folder):
    pytest.importorskip("inspect_ai", reason="scripts/dev.py compat installs it")
    from tests.harnesses.scripted_inspect import scores

    row = {name: values[0] for name, values in columns.items()}
    return [score.value["reward"] for score in scores(reward, RESPONSES, row)]


def through_environment(reward, columns, folder):
    environment = RewardEnvironment(reward)
    logs = [[{"role": "assistant", "content": response}] for response in RESPONSES]
    metadata = [{name: values[0] for name, values in columns.items()}] * len(logs)
    rewards = environment.step(logs, metadata).rewards.tolist()
    environment.shutdown()
    return rewards


def through_command_line(reward, columns, folder):
    Dataset.from_dict({"response": RESPONSES, **columns}).to_json(folder / "in.jsonl")
    (folder / "reward.pickle").write_bytes(pickle.dumps(reward))
    module = f"reward_for_{folder.name}"
    Path(f"{module}.py").write_text(
        "import pickle, pathlib\nreward = pickle.loads(pathlib.Path('reward.pickle').read_bytes())"
    )
    command = ["score", "in.jsonl", "--reward", f"{module}.reward", "--out", "out.jsonl"]
    CliRunner().invoke(app, command, catch_exceptions=False)
    return [json.loads(line)["lure_reward"] for line in Path("out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("create", FACTORIES)
@pytest.mark.parametrize(
    "interface",
    [
        through_pickle,
        through_evaluate,
        through_map,
        through_trl,
        through_verl,
        through_inspect,
        through_environment,
        through_command_line,
    ],
)
def test_an_interface_agrees_with_the_direct_call(create, interface, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reward = create()
    fields = {field.name: ROW[field.name] for field in reward.fields if field.name in ROW}
    expected = [reward(response, **fields) for response in RESPONSES]
    assert len(set(expected)) > 1, "Add to ANSWERS one that this reward scores differently."
    assert max(expected) <= reward.max_reward
    columns = {name: [value] * len(RESPONSES) for name, value in fields.items()}
    assert interface(reward, columns, tmp_path) == pytest.approx(expected)
