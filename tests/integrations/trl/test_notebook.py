"""The training notebook and the LoRA script, cut down to a step of a tiny random model."""

import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import torch
from nbclient import NotebookClient
from transformers import AutoModelForCausalLM

from tests.tiny_trainer import tiny_model, tiny_tokenizer

NOTEBOOK = Path(__file__).parents[3] / "notebooks" / "train_grpo.ipynb"
# The tiny tokenizer has a token for each byte.
SMALLER = """
SEEDS, EASY_TOKENS, SHORT_TOKENS, START_ROWS = [0], 110, 200, (4, 4, 4, 4)
STEPS, BATCH, MAX_TOKENS, TEST_ROWS = 1, 4, 4, 4
"""
# A random model solves nothing, as a broken grader would also say. So two models follow a script:
# the start always writes by hand, and with the hint it calls a function whether or not one fits.
SCRIPTED = """
sample = generate

def generate(batch, model, hint):
    if "seed" in Path(model.name_or_path).name:
        return sample(batch, model, hint)
    codes = batch["by_hand"]
    if hint:  # Rows come in pairs, of which the first has the helper.
        codes = [code for code in batch["solution"][::2] for _ in range(2)]
    responses = [f"```python\\n{code}\\n```" for code in codes]
    return {"response": responses, "stop_reason": ["stop"] * len(codes)}
"""


@pytest.fixture
def model(tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.save_pretrained(tmp_path / "tiny")
    tiny_model(tokenizer).save_pretrained(tmp_path / "tiny")
    return str(tmp_path / "tiny")


def test_the_notebook_trains_and_grades_what_the_models_say(model, tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cells[0].source += f"\nMODEL = {model!r}{SMALLER}"
    next(cell for cell in cells if "def generate(" in cell.source).source += SCRIPTED
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute(cwd=tmp_path)

    run = tmp_path / "grpo-run"
    results = pd.read_json(run / "results.json", orient="table").iloc[:, :4]
    for form in ("own words", "other words"):
        # The columns are solved and reused with a helper, then solved and wrong calls without one.
        assert results.loc[form, "start"].tolist() == [1, 0, 1, 0]
        assert results.loc[form, "hint"].tolist() == [1, 1, 0, 1]
        assert results.loc[form, "seed-0"].tolist() == [0, 0, 0, 0]
    assert json.loads((run / "seed-0" / "trainer_state.json").read_text())["global_step"] == 1
    assert (run / "training.png").read_bytes().startswith(b"\x89PNG")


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
