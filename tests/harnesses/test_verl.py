"""verl's own configuration, dataset and reward managers give the direct call's scores.

`scripts/dev.py compat` runs this. Nothing here starts Ray.
"""

import asyncio
import shlex
from pathlib import Path

import pytest

import lure_hf
from lure_hf.tasks import task_rows
from tests.harnesses.manual import code_blocks
from tests.tiny_trainer import CHATML, EOS, tiny_tokenizer

verl = pytest.importorskip("verl", reason="scripts/dev.py compat installs it")

import torch  # noqa: E402
from hydra import compose, initialize_config_dir  # noqa: E402
from verl.trainer.ppo.reward import load_reward_manager  # noqa: E402
from verl.utils import hf_tokenizer  # noqa: E402
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn  # noqa: E402

FUNCTION, MANAGER = (shlex.split(x.replace("\\\n", "")) for x in code_blocks("verl", "bash"))
KWARGS = "+reward.custom_reward_function.reward_kwargs"
LIBRARY_REWARD = [f"+{KWARGS}.reward=library", f"{KWARGS}.options.known_libraries=[acme]"]
OPENS_THINK = CHATML.replace("assistant\n", "assistant\n<think>\n")
LIBRARY = "```python\nimport acme\nprint(acme.run())\n```\n"


@pytest.fixture(autouse=True)
def parquet_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_blocks("verl", "python")[0], {})


def verl_results(tokenizer, overrides, scripts):
    """What the reward manager returns for each (row of the test split, response)."""
    tokenizer.save_pretrained("model")
    folder = Path(verl.__file__).parent / "trainer" / "config"
    with initialize_config_dir(str(folder), version_base=None):
        config = compose("ppo_trainer", ["actor_rollout_ref.model.path=model", *overrides])
    tokenizer = hf_tokenizer("model")
    dataset = RLHFDataset(config.data.val_files, tokenizer, config.data)

    def rollout(index, script):
        row = dataset[index]
        prompt = tokenizer.apply_chat_template(row["raw_prompt"], add_generation_prompt=True)
        prompt, said = prompt["input_ids"], tokenizer.encode(script, add_special_tokens=False)
        pads = [tokenizer.pad_token_id] * 3
        mask = [0] * 3 + [1] * (len(prompt) + len(said)) + [0] * 3
        tensors = {"prompts": pads + prompt, "responses": said + pads, "attention_mask": mask}
        row |= {name: torch.tensor(ids) for name, ids in tensors.items()} | {"__num_turns__": 2}
        return verl.DataProto.from_single_dict(collate_fn([row]))

    async def run():
        manager = load_reward_manager(config, tokenizer)
        return await asyncio.gather(*(manager.run_single(rollout(*each)) for each in scripts))

    return asyncio.run(run())


@pytest.mark.parametrize("overrides", [FUNCTION, FUNCTION + MANAGER], ids=["function", "manager"])
def test_the_reuse_tasks(overrides):
    rows = task_rows("test")
    task = next(at for at, row in enumerate(rows) if row["appropriate_libraries"])
    control = next(at for at, row in enumerate(rows) if not row["appropriate_libraries"])
    finished, cut_off = "Hm.</think>```python\n{}\n```" + EOS, "```python\n{}\n```\nBut"
    scripts = [
        (task, finished.format(rows[task]["solution"])),
        (task, finished.format(rows[task]["by_hand"])),
        (task, cut_off.format(rows[task]["solution"])),
        (control, finished.format(rows[control]["solution"])),
    ]
    results = verl_results(tiny_tokenizer(OPENS_THINK), overrides, scripts)
    assert [result["reward_score"] for result in results] == [1, 0.5, 0, 1]
    reward = lure_hf.create_reuse_reward()
    for (at, script), result in zip(scripts, results, strict=True):
        fields = {field.name: rows[at].get(field.name) for field in reward.fields}
        text = "<think>" + script.removesuffix(EOS)
        direct = {"score": reward(text, **fields), **reward.components(text, **fields)}
        assert result["reward_extra_info"] == direct


def test_the_manager_sees_special_tokens_and_the_end():
    answer = f"[THINK]Reuse.[/THINK]{LIBRARY}"
    scripts = [(0, script) for script in (answer + EOS, answer, f"[THINK]\n{LIBRARY}")]
    tokenizer = tiny_tokenizer(special=("[THINK]", "[/THINK]"))
    results = verl_results(tokenizer, FUNCTION + MANAGER + LIBRARY_REWARD, scripts)
    assert [result["reward_score"] for result in results] == [2, 1.75, 0]
    with pytest.raises(ValueError, match="special tokens"):
        verl_results(tokenizer, FUNCTION + LIBRARY_REWARD, scripts)
