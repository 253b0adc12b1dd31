"""metric/, as the Hub and a Space would use it."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard

from lure_hf import create_library_reward

ROOT = Path(__file__).parents[3]
FOLDER = ROOT / "metric"


def test_the_card_names_its_app_and_the_true_weights():
    card = SpaceCard.load(FOLDER / "README.md")
    assert (FOLDER / card.data.app_file).is_file()
    rows = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", card.text, re.MULTILINE)
    assert {name: float(weight) for name, weight in rows} == create_library_reward().weights


def test_the_cards_example_runs():
    [example] = re.findall(
        r"````python\n(.*?)````", (FOLDER / "README.md").read_text("utf-8"), re.S
    )
    namespace = {}
    exec(example, namespace)
    assert namespace["result"]["external_lib_used"] == 0.5


def test_the_requirements_are_the_projects_own():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (FOLDER / "requirements.txt").read_text("utf-8").splitlines()
    assert {line for line in lines if not line.startswith("#")} <= set(project["dependencies"])


def test_the_app_scores_its_examples(monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    pytest.importorskip("gradio")
    app = runpy.run_path(str(FOLDER / "app.py"))
    headlines = [app["explain"](text, "", False, True).splitlines()[0] for text in app["EXAMPLES"]]
    assert headlines == ["Reward 2 of 2", "Reward 1 of 2", "Reward 0.5 of 2"]
    shown = app["explain"](app["EXAMPLES"][0], "", False, True)
    assert "   1 | import pandas as pd" in shown and "pandas imported on line 1" in shown
    assert app["explain"](app["EXAMPLES"][0], "app, pandas", True, True).startswith("Reward 0.25 ")
