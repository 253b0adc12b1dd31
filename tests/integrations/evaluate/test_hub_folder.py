"""metric/, as the Hub and a Space would use it."""

import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from huggingface_hub import SpaceCard

from lure_hf import create_library_reward
from lure_hf.cli import app as command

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


@pytest.fixture(scope="module")
def app():
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("GRADIO_ANALYTICS_ENABLED", "False")
        pytest.importorskip("gradio")
        return runpy.run_path(str(FOLDER / "app.py"))


def test_the_app_scores_its_examples(app):
    scores = [app["explain"](text, "", False, True)[0] for text in app["EXAMPLES"]]
    assert [x.splitlines()[0] for x in scores] == [f"Reward {x} of 2" for x in (2, 1, 0.5)]
    assert app["explain"](app["EXAMPLES"][0], "app, pandas", True, True)[0].startswith(
        "Reward 0.25 "
    )


def test_the_app_gives_what_the_command_gives(app):
    answer = app["EXAMPLES"][0]
    row, messages = {"response": answer}, [{"role": "assistant", "content": answer}]
    texts = {answer: 2, json.dumps(row): 2, json.dumps(messages): 2, "": 0}
    for text, reward in texts.items():
        score, listing = app["explain"](text, "", False, True)
        printed = CliRunner().invoke(command, ["explain", "-"], input=text).stdout
        assert score.startswith(f"Reward {reward} of 2")
        assert printed.partition("\n")[2].split() == f"{listing} {score}".split()
    two_rows = f"{json.dumps(row)}\n" * 2
    assert app["explain"](two_rows, "", False, True)[0].startswith("The text holds several rows")


def test_the_app_never_runs_code(app):
    row = {"response": "def f(): return 1", "tests": "assert f() == 1", "tasks_version": "a"}
    assert "tests_passed" not in app["explain"](json.dumps(row), "", False, True)[0]
