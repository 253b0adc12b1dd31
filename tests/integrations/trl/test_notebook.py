"""The training notebook, cut down to two steps of the real model."""

import json

import nbformat

from notebooks.repeat_training import NOTEBOOK, run_notebook


def test_two_steps(tmp_path):
    run_notebook(tmp_path, STEPS=2, BATCH=4, MAX_TOKENS=48, HELD_OUT_PROMPTS=1, HELD_OUT_SAMPLES=1)
    results = json.loads((tmp_path / "held_out.json").read_text(encoding="utf-8"))
    assert results["before"].keys() == results["after"].keys()
    assert all(0 <= rate <= 1 for rate in results["after"].values())
    executed = nbformat.read(tmp_path / NOTEBOOK.name, as_version=4)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    assert any(output.get("text") == "No set-up problems found.\n" for output in outputs)
    assert any("image/png" in output.get("data", ()) for output in outputs)
