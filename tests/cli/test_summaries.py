"""Summaries follow what a reward declares, and know no reward by name."""

from pathlib import Path

import pytest

from lure_hf import Measurement, Reward, RowField, combine_rewards, load_metric
from lure_hf.rewards.summaries import Summaries
from tests.cli.rows import mean, save


class Fruit(Reward):
    name = "fruit"
    fields = (RowField("kind"),)
    yes_or_no = ("ripe", "rotten", "never")
    name_lists = ("picked", "made_up", "hidden")
    summaries = Summaries(
        flags={"short": "the answer is too short to judge"},
        titles={"picked": "Fruit picked", "hidden": None},
        invented=("made_up",),
        collapse={"picked": "top_fruit_share"},
    )

    def __init__(self):
        super().__init__({"ripe": 1.0, "rotten": -1.0, "never": 0.5})

    def measure(self, sample):
        words = self.read(sample).text.split()
        applies = sample.fields["kind"]
        return Measurement(
            {name: name == applies and name in words for name in self.weights},
            {"picked": tuple(words[1:2]), "made_up": tuple(words[2:3]), "hidden": ("secret",)},
            flags=("short",) if len(words) < 2 else (),
            inapplicable=tuple(name for name in self.weights if name != applies),
        )


def nested():
    return combine_rewards({"part": Fruit()})


ROWS = [
    {"id": 1, "step": 1, "kind": "ripe", "response": "ripe apple"},
    {"id": 2, "step": 1, "kind": "ripe", "response": "green pear zorg"},
    {"id": 3, "step": 2, "kind": "rotten", "response": "rotten apple"},
    {"id": 4, "step": 2, "kind": "rotten", "response": "rotten"},
]
REWARDS = pytest.mark.parametrize(("create", "prefix"), [(Fruit, ""), (nested, "part_")])


def options(create):
    return "--reward", f"{__name__}.{create.__name__}"


@REWARDS
def test_a_rate_is_taken_over_the_rows_that_it_applies_to(cli, create, prefix):
    name = save("a.jsonl", ROWS)
    result = cli.json("score", name, *options(create), "--by", "kind")
    assert (mean(result, f"{prefix}ripe"), mean(result, f"{prefix}rotten")) == (0.5, 1)
    assert f"{prefix}never" not in result["metrics"]
    assert f"{prefix}rotten" not in result["groups"]["ripe"]["metrics"]
    change = cli.json("compare", name, name, *options(create))["metrics"]
    assert change[f"{prefix}ripe"]["after"] == 0.5
    assert f"{prefix}never" not in change
    computed = load_metric(reward=create()).compute(
        predictions=[row["response"] for row in ROWS], kind=[row["kind"] for row in ROWS]
    )
    assert computed[f"{prefix}ripe"] == 0.5
    assert computed[f"{prefix}made_up"] == {"zorg": 1}
    assert f"{prefix}never" not in computed


@REWARDS
@pytest.mark.parametrize("command", [["score", "a.jsonl"], ["compare", "a.jsonl", "a.jsonl"]])
def test_flags_and_lists_are_worded_by_the_reward(cli, create, prefix, command):
    save("a.jsonl", ROWS)
    outcome = cli(*command, *options(create), "--by", "kind", "--html", "a.html")
    assert outcome.code == 0, outcome.err
    for shown in outcome.out + outcome.err, Path("a.html").read_text("utf-8"):
        assert "In 1 row" in shown and "the answer is too short to judge." in shown
        assert "Fruit picked" in shown
        assert "secret" not in shown
