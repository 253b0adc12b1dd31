"""A real `inspect eval` gives the direct call's scores. `scripts/dev.py compat` runs this."""

import json
import math
import sys
from pathlib import Path
from statistics import mean

import pytest

import lure_hf
from lure_hf.sandbox import SandboxError, shut_down
from lure_hf.tasks import task_rows
from tests.harnesses.manual import code_blocks
from tests.parallel.private_ray import run_sealed

pytest.importorskip("inspect_ai", reason="scripts/dev.py compat installs it")

from inspect_ai.log import read_eval_log
from inspect_ai.model import ContentReasoning, ContentText

from tests.harnesses.scripted_inspect import scores

LIBRARY = "```python\nimport numpy as np\nprint(np.eye(2))\n```"


def inspect_eval(task, replies, folder, *options):
    """Run Inspect's command line where there is no network, and return its log."""
    (folder / "replies.json").write_text(json.dumps(replies))
    program = [sys.executable, Path(__file__).with_name("scripted_inspect.py")]
    command = ["eval", task, "--model", "scripted/replies.json", "--display", "plain", *options]
    print(run_sealed([*program, *command], folder, timeout=600).stdout)
    [path] = (folder / "logs").glob("*.eval")
    log = read_eval_log(str(path))
    assert log.status == "success", log.error
    return log


def test_the_packaged_task(tmp_path):
    helped = [row for row in task_rows("test", "has_helper") if row["appropriate_libraries"]]
    rows = [*helped[:3], task_rows("test", "has_neither")[0]]
    fenced = "```python\n{}\n```".format
    replies = [
        (fenced(rows[0]["solution"]), "stop"),
        (fenced(rows[1]["by_hand"]), "stop"),
        ("<think>\n" + fenced(rows[2]["solution"]), "max_tokens"),
        (fenced(rows[3]["solution"]), "stop"),
    ]
    reward, direct = lure_hf.create_reuse_reward(), {}
    for row, reply in zip(rows, replies, strict=True):
        direct[row["id"]] = reward(*reply, **{x.name: row.get(x.name) for x in reward.fields})
    assert list(direct.values()) == [1, 0.5, 0, 1]

    by_prompt = {x["prompt"][0]["content"]: reply for x, reply in zip(rows, replies, strict=True)}
    log = inspect_eval("lure_hf/reuse", by_prompt, tmp_path, "--sample-id", ",".join(direct))
    assert log.eval.dataset.samples == len(task_rows("test"))
    assert {x.id: x.scores["reward_scorer"].value["reward"] for x in log.samples} == direct
    means = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert all(score.metrics["stderr"].params == {"cluster": "job"} for score in log.results.scores)
    assert means["reward"] == mean(direct.values())
    assert (means["reused"], means["overreached"]) == (pytest.approx(1 / 3), 0)


def test_the_manuals_own_task(tmp_path):
    [example] = code_blocks("Inspect", "python")
    registered = "example = task\nfrom inspect_ai import task\n@task\ndef mine(): return example"
    (tmp_path / "mine.py").write_text(example + registered)
    replies = {"Write mean(xs).": ("from statistics import mean", "stop")}
    [sample] = inspect_eval("mine.py", replies, tmp_path).samples
    assert sample.scores["reward_scorer"].value["reward"] == 1


def test_reasoning_parts_and_stop_reasons():
    thought = [ContentReasoning(reasoning="Reuse."), ContentText(text=LIBRARY)]
    only_thought = [ContentReasoning(reasoning=LIBRARY)]
    finished = scores("library", [thought, only_thought, LIBRARY, ""], {})
    assert [score.value["reward"] for score in finished] == [2.0, 0.0, 1.75, 0.0]
    assert finished[0].metadata["external_used"] == ["numpy"]
    assert math.isnan(finished[0].value["appropriate_lib_used"])
    cut_off = scores("library", [thought, LIBRARY], {}, "max_tokens")
    assert [score.value["reward"] for score in cut_off] == [1.75, 0.0]


def test_the_target_is_the_ground_truth():
    [score] = scores("jaccard", ["x = 1"], {}, target="x = 1")
    assert score.value["reward"] == 1


def test_it_refuses_before_it_generates_where_nothing_can_confine(monkeypatch):
    from lure_hf.integrations.inspect import reuse

    shut_down()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SandboxError, match=r"-T 'options=\{confined: false\}'"):
        reuse(project="unstated")
