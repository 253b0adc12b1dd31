"""The judge's laws, on the packaged tasks. LAW_TASKS says how many to try, or `all`."""

import json
import os
import random
from pathlib import Path

import pytest

from lure_hf import create_reuse_reward
from lure_hf.tasks import task_rows
from tests.rewards.reuse.forms import forms

reward = create_reuse_reward()

ROWS = {row["id"]: row for split in ("train", "test") for row in task_rows(split, "unstated")}
CASES = [json.loads(x) for x in Path(__file__).with_name("cases.jsonl").read_text().splitlines()]
_count = os.environ.get("LAW_TASKS", "10")
SAMPLE = sorted(ROWS) if _count == "all" else random.Random(0).sample(sorted(ROWS), int(_count))


def measured(response, task):
    fields = {field.name: ROWS[task].get(field.name) for field in reward.fields}
    return reward.measure(reward.sample(response, None, fields))


@pytest.mark.parametrize("task", SAMPLE)
def test_every_form_earns_what_its_law_says(task):
    wrong = {}
    for name, response, right in forms(ROWS[task]):
        result = measured(response, task)
        if reward.score(result) != right:
            wrong[name] = f"{reward.score(result):g}, not {right:g}. {result.feedback}"
        if ROWS[task]["appropriate_libraries"]:
            kinds = [result.values[kind] for kind in ("reused", "hedged", "rewrote")]
            assert sum(kinds) == result.values["solved"]
    assert not wrong


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_a_model_written_case(case):
    assert reward.score(measured(case["response"], case["task"])) == case["reward"], case["why"]


def test_a_clock_that_races_changes_no_score(monkeypatch):
    """The sandbox keeps its own reference to the clock, for the limits that users set."""
    case = next(case for case in CASES if case["id"] == "deadline-under-load")
    ticks = iter(range(0, 10**12, 1000))
    monkeypatch.setattr("time.monotonic", lambda: next(ticks))
    assert reward.score(measured(case["response"], case["task"])) == 1
