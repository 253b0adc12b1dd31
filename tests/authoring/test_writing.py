"""`depotkit_replies.jsonl` holds the model-written replies of one whole run on `private/`."""

import json
import sys
from pathlib import Path

import pytest

from lure_hf import create_reuse_reward, create_trl_reward, in_projects, write_tasks
from tests.chat_server import chat_server, completion
from tests.tiny_trainer import train_step

PRIVATE = Path(__file__).with_name("private")
REWARD = create_reuse_reward(library_paths=[PRIVATE])


def _rows(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


REPLIES = {x["id"]: x["response"] for x in _rows(PRIVATE.with_name("depotkit_replies.jsonl"))}
TASK, ANSWER = (text for name, text in REPLIES.items() if name.startswith("depotkit-0-2-"))


def _result(name, text):
    response = {"status_code": 200, "body": completion(text)}
    return json.dumps({"custom_id": name, "response": response, "error": None}) + "\n"


def test_a_private_library_through_batches_to_a_training_step(tmp_path, capsys):
    batch, results = tmp_path / "batch.jsonl", tmp_path / "results.jsonl"
    results.write_text("".join(_result(*reply) for reply in REPLIES.items()))
    out = tmp_path / "new.jsonl"
    kept = write_tasks("depotkit", "m", out, batch=batch, results=results, reward=REWARD)
    assert "Kept 20 of 23 tasks." in capsys.readouterr().out
    assert (_rows(out), _rows(batch)) == (kept.to_list(), [])
    assert "depotkit" not in sys.modules
    assert len(in_projects(kept, "has_helper")) == 20

    scripts = [f"```python\n{row[x]}```" for row, x in zip(kept, ["solution", "by_hand"] * 10)]  # noqa: B905
    run = train_step(create_trl_reward(REWARD), scripts, tmp_path, train_dataset=kept)
    assert run.rewards == [1, 0.5] * 10


def test_a_batch_asks_again_for_what_failed_and_forgets_nothing(cli):
    command = ["tasks", "write", "depotkit", "--model", "m", "--count", 1, "--out", "new.jsonl"]
    command += ["--batch", "ask.jsonl", "--option", f"library_paths={PRIVATE}"]

    def answer(line):
        Path("results.jsonl").write_text(line)
        return cli(*command, "--results", "results.jsonl").code, _rows("ask.jsonl")

    assert cli(*command).code == 1
    [first] = _rows("ask.jsonl")
    assert (first["url"], sorted(first["body"])) == ("/v1/chat/completions", ["messages", "model"])
    assert "Break `units` into packs" in first["body"]["messages"][0]["content"]
    failure = {"custom_id": first["custom_id"], "response": None, "error": {"code": "expired"}}
    assert answer(json.dumps(failure)) == (1, [first])
    _, [second] = answer(_result(first["custom_id"], f"<think>### prompt\nNo.</think>{TASK}"))
    [message] = second["body"]["messages"]
    assert message["content"] in TASK
    assert "depotkit" not in message["content"]
    assert answer(_result(second["custom_id"], ANSWER)) == (0, [])
    assert len(_rows("new.jsonl")) == 1


def _write(server, tmp_path, *replies):
    remaining = iter(replies)
    server.reply = lambda body: next(remaining)
    out = tmp_path / "new.jsonl"
    return write_tasks("depotkit", "m", out, count=1, base_url=server.url, reward=REWARD)


def test_a_server_gets_the_reasons_once_and_a_run_resumes(tmp_path):
    naming = TASK.replace("that shares", "that uses depotkit and shares")
    with chat_server() as server:
        with pytest.raises(RuntimeError, match="no reply"):
            _write(server, tmp_path, naming, TASK, (400, {"error": {"message": "Busy."}}))
        assert "the prompt names the library" in server.requests[1]["messages"][-1]["content"]
        assert len(_write(server, tmp_path, ANSWER)) == 1
        assert len(server.requests) == 4


def test_a_run_gives_up_and_says_why(tmp_path, capsys):
    with chat_server() as server:
        kept = _write(server, tmp_path, "Hello.", "", "SKIP", TASK, "def ship_rations(*a): ...")
    said = capsys.readouterr().out
    assert len(kept) == 0
    for fault in "the reply is not a task", "the model saw no job", "a model fails to solve it":
        assert f"1  {fault}" in said


def test_mistakes_are_refused_before_any_request(tmp_path):
    out, batch = tmp_path / "new.jsonl", tmp_path / "batch.jsonl"
    with pytest.raises(ValueError, match="library_paths"):
        write_tasks("depotkit", "m", out, batch=batch)
    out.write_text("precious")
    with pytest.raises(ValueError, match="that is new"):
        write_tasks("json", "m", out, batch=batch)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "precious")
