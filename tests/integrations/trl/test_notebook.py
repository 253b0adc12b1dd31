"""The training notebook and the LoRA script, cut down to a step of a tiny random model."""

import json
import tomllib

import nbformat
import pytest
import torch
from transformers import AutoModelForCausalLM

from lure_hf.tasks import task_rows
from notebooks.repeat_training import MODELS, NOTEBOOK, RATES, draw, read_results, run_notebook
from tests.tiny_trainer import tiny_model, tiny_tokenizer


@pytest.fixture
def model(tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.save_pretrained(tmp_path / "tiny")
    tiny_model(tokenizer).save_pretrained(tmp_path / "tiny")
    return str(tmp_path / "tiny")


def test_the_notebook_trains_and_grades_three_models(model, tmp_path):
    run = tmp_path / "run"
    short = {"TASKS": 2, "START_EPOCHS": 1, "STEPS": 1, "BATCH": 4, "MAX_TOKENS": 48, "SAMPLES": 1}
    run_notebook(run, MODEL=model, **short)

    results = read_results([run])
    assert set(results.loc["run"].index) == set(MODELS)
    # A random model solves nothing, and a rate that no answer counted towards would be NaN.
    assert (results[list(RATES)] == 0).all(axis=None)
    for name in MODELS:
        lines = (run / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        assert len({json.loads(line)["prompt"][0]["content"] for line in lines}) == 6
    executed = nbformat.read(run / NOTEBOOK.name, as_version=4)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    # The reuse run is sound, and the static run is one that check_setup advises against.
    assert printed.index("No set-up problems found.") < printed.index("1 set-up problem:")
    assert any("image/png" in output.get("data", ()) for output in outputs)
    draw(results, tmp_path / "training.png")
    assert (tmp_path / "training.png").read_bytes().startswith(b"\x89PNG")


def test_wordings_are_distinct_and_name_their_training_task():
    tasks = {row["id"]: row for row in task_rows("train")}
    wordings = tomllib.loads(NOTEBOOK.with_name("train_wordings.toml").read_text("utf-8"))
    for name, texts in wordings.items():
        every = [*texts["train"], *texts["held_out"], tasks[name]["prompt"][0]["content"]]
        assert len(set(every)) == len(every)
        assert all(f"`{tasks[name]['entry_point']}(" in text for text in every)


def test_the_lora_script_saves_an_adapter_and_a_whole_model(model, tmp_path):
    train_lora = pytest.importorskip("notebooks.train_lora")  # It needs peft.
    run = tmp_path / "run"
    options = (
        "--use_cpu --bf16 false --tasks 1 --max_steps 1 --max_completion_length 8 "
        "--gradient_accumulation_steps 2 --report_to none"
    )
    train_lora.main(["--model", model, "--output_dir", str(run), *options.split()])

    assert (run / "adapter_model.safetensors").exists()
    assert (run / "completions").is_dir()
    # No answer earned anything, so merging the adapter must give back the first weights.
    before, after = map(AutoModelForCausalLM.from_pretrained, (model, run / "merged"))
    torch.testing.assert_close(after.state_dict(), before.state_dict())
