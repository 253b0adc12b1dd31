"""Real steps that give the same rewards in every supported release of TRL.

`scripts/dev.py compat` runs this file on the older ones. Their trainers differ inside, so only the
model's `generate` is scripted.
"""

import pytest
import torch
import trl
from datasets import Dataset

import lure_hf
from lure_hf.envs.repair import RepairTools
from lure_hf.integrations.trl.old_releases import trl_older_than
from tests.tiny_trainer import (
    CHATML,
    EOS,
    GENERATIONS,
    Run,
    tiny_config,
    tiny_model,
    tiny_tokenizer,
)

LIBRARY = "```python\nimport numpy as np\nprint(np.eye(2))\n```"
PLAIN = "```python\nprint(1 + 1)\n```"
PROMPT = [{"role": "user", "content": "Write code."}]
LIMIT = 600


def scripted_trainer(reward_funcs, scripts, folder, tokenizer=None, row=None, method="GRPO"):
    """A script that does not end on `EOS` goes on with full stops until it is cut off."""
    tokenizer = tokenizer or tiny_tokenizer()
    model, said = tiny_model(tokenizer), []
    for script in scripts:
        ids = tokenizer.encode(script, add_special_tokens=False)
        filler = tokenizer.pad_token if script.endswith(EOS) else "."
        said += [ids + [tokenizer.convert_tokens_to_ids(filler)] * (LIMIT - len(ids))] * GENERATIONS
    model.generate = lambda input_ids, **_: torch.cat([input_ids, torch.tensor(said)], dim=1)
    return getattr(trl, f"{method}Trainer")(
        model=model,
        reward_funcs=reward_funcs,
        args=tiny_config(folder, len(scripts), method, max_completion_length=LIMIT),
        train_dataset=Dataset.from_list([row or {"prompt": PROMPT}] * len(scripts)),
        processing_class=tokenizer,
    )


def step(*arguments, **options):
    trainer = scripted_trainer(*arguments, **options)
    trainer.train()
    return Run(trainer)


@pytest.mark.parametrize("method", ["GRPO", "RLOO"])
def test_finished_and_cut_off(method, tmp_path):
    answer = f"<think>Reuse.</think>{LIBRARY}\n"
    scripts = [answer + EOS, answer, f"<think>\n{LIBRARY}\n", PLAIN + EOS]
    run = step(lure_hf.create_trl_reward(), scripts, tmp_path, method=method)
    assert run.rewards == [2.0, 1.75, 0.0, 0.25]
    assert run.metrics["lure/truncated"] == run.metrics["completions/clipped_ratio"] == 0.5
    assert run.metrics["lure/external_lib_used"] == 0.5


def test_template_opens_reasoning(tmp_path):
    tokenizer = tiny_tokenizer(CHATML.replace("assistant\n", "assistant\n<think>\n"))
    scripts = [f"Reuse.</think>{LIBRARY}{EOS}", LIBRARY + "\n"]
    assert step(lure_hf.create_trl_reward(), scripts, tmp_path, tokenizer).rewards == [2.0, 0.0]


def test_reasoning_marked_by_special_tokens(tmp_path):
    tokenizer = tiny_tokenizer(special=("[THINK]", "[/THINK]"))
    scripts = [f"[THINK]Reuse.[/THINK]{LIBRARY}{EOS}", f"[THINK]\n{LIBRARY}\n"]
    assert step(lure_hf.create_trl_reward(), scripts, tmp_path, tokenizer).rewards == [2.0, 0.0]


def test_components_and_wrappers(tmp_path):
    inner = lure_hf.create_trl_reward(name="inner")
    functions = [*lure_hf.create_trl_components(None, ["correct_format"]), lambda **x: inner(**x)]
    answer = f"<think>Reuse.</think>{LIBRARY}\n"
    run = step(functions, [answer + EOS, answer], tmp_path)
    assert run.rewards_by_name == {"lure_correct_format": [1, 0], "<lambda>": [2.0, 1.75]}


def test_the_recommended_run(tmp_path):
    row = {
        "prompt": PROMPT,
        "tests": "assert middle([5, 1, 3]) == 3\nassert middle([4, 1, 2, 3]) == 2.5",
        "solution": "from statistics import median as middle",
        "by_hand": "def middle(xs):\n    xs = sorted(xs)\n    half = len(xs) // 2\n"
        "    if len(xs) % 2 == 1:\n        return xs[half]\n"
        "    return (xs[half - 1] + xs[half]) / 2",
    }
    reused, by_hand = (f"```python\n{row[name]}\n```\n" for name in ("solution", "by_hand"))
    reward = lure_hf.create_trl_reward(lure_hf.create_reuse_reward())
    scripts = [reused + EOS, by_hand + EOS, f"<think>\n{reused}"]
    trainer = scripted_trainer(reward, scripts, tmp_path, row=row)
    assert lure_hf.check_setup(trainer) == []
    trainer.train()
    assert Run(trainer).rewards == [1.0, 0.5, 0.0]
    assert Run(trainer).metrics["reuse/solved"] == pytest.approx(2 / 3)


def test_whole_episodes_are_refused_where_trl_would_drop_their_reward():
    if trl_older_than("1.8"):
        with pytest.raises(RuntimeError, match=f"TRL 1.8 or newer. TRL {trl.__version__} would"):
            RepairTools()
    else:
        assert "submit" in RepairTools().reset()


def test_too_old_a_release_is_named(monkeypatch):
    monkeypatch.setattr("lure_hf.integrations.trl.old_releases.version", lambda _: "0.19.1")
    advice = "TRL 0.19.1 is installed, and lure-hf needs 0.22.2 or newer. Run: pip install"
    [problem] = lure_hf.check_setup(None, tiny_tokenizer(), Dataset.from_list([{"prompt": "Hi"}]))
    assert problem.startswith(advice)
    with pytest.raises(ValueError, match=advice):
        lure_hf.create_trl_reward()(completions=["x = 1"], completion_ids=[[1]])
