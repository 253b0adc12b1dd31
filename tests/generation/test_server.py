import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from lure_hf.evaluation.generation.asking import Model, RequestError
from lure_hf.evaluation.generation.server import _QUOTA_PAUSE_SECONDS as PAUSE
from lure_hf.evaluation.generation.server import RETRIES, ServedModel
from tests.chat_server import as_reasoning_model, completion
from tests.generation.tasks import REUSING, asks_second, means, saved

QUESTION = [{"role": "user", "content": "Hello?"}]
FAILURES = [
    ((502, b"<h1>Bad gateway</h1>"), "Bad gateway"),
    ({"error": {"message": "Out of credit"}}, "Out of credit"),
    ({"choices": [{"error": {"message": "Upstream"}, "message": {"content": "de"}}]}, "Upstream"),
    ({"object": "error", "message": "No such model"}, "No such model"),
    (completion("def ", "abort"), "abort"),
    (b"<html>Sign in</html>", "Sign in"),
    ({"choices": []}, "no chat completion"),
]


@pytest.fixture
def model(server):
    return ServedModel(Model("m", server.url, 50, 0.0), "KEY")


@pytest.mark.parametrize(("failure", "said"), FAILURES)
def test_a_failure_is_retried_and_then_reported(server, model, failure, said):
    server.reply = lambda body: failure
    with pytest.raises(RequestError, match=said):
        model.reply(QUESTION)
    assert len(server.requests) == RETRIES + 1


@pytest.mark.parametrize("failure", [ConnectionError, FAILURES[0][0], FAILURES[1][0]])
def test_a_passing_failure_leaves_no_trace(server, model, failure):
    server.reply = lambda body: failure if len(server.requests) == 1 else "Hi."
    assert model.reply(QUESTION).response == "Hi."


def test_content_may_be_a_list_of_parts(server, model):
    thought = {"type": "thinking", "thinking": "Hm."}
    server.reply = lambda body: [thought, *({"type": "text", "text": x} for x in ("Hi", "."))]
    reply = model.reply(QUESTION)
    assert (reply.response, reply.reasoning) == ("Hi.", "Hm.")


def test_a_server_is_sent_only_what_the_user_chose(cli, command, server):
    refusal = 400, {"error": {"message": "`temperature` is deprecated for this model."}}
    server.reply = lambda body: refusal if "temperature" in body else REUSING
    cli.text(*command, "--samples", 2, "--limit", 1)
    assert [body.keys() for body in server.requests] == [{"model", "messages"}] * 2
    assert "deprecated" in cli.error(*command, "--temperature", 1, "--out", "b.jsonl")
    cli.text(*command, "--request", "reasoning_effort=low", "--limit", 1, "--out", "c.jsonl")
    assert server.requests[-1]["reasoning_effort"] == "low"
    assert saved("c.jsonl")[0]["request"] == {"reasoning_effort": "low"}


def reading_only(name):
    def reply(body):
        return completion(str(body.get(name))) | {
            "usage": {"completion_tokens": body.get(name, 900)}
        }

    return reply


@pytest.mark.parametrize(
    "reply",
    [
        reading_only("max_tokens"),
        reading_only("max_completion_tokens"),
        lambda body: as_reasoning_model(body, str(body.get("max_completion_tokens"))),
    ],
)
def test_one_limit_holds_for_every_row(cli, command, server, reply):
    server.reply = reply
    cli.text(*command, "--max-tokens", 50)
    assert [row["response"] for row in saved()] == ["50"] * 3


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (reading_only("num_predict"), "ignores the limit"),
        (lambda body: (400, {"error": "max_completion_tokens is too large: 50"}), "too large"),
    ],
)
def test_a_limit_that_cannot_be_had_is_reported(server, model, reply, said):
    server.reply = reply
    with pytest.raises(RequestError, match=said):
        model.reply(QUESTION)
    assert len(server.requests) == 2


def test_an_answer_that_is_filed_as_reasoning_is_named(cli, command, server):
    server.reply = lambda body: completion(None, reasoning_content=REUSING)
    result = cli.json(*command)
    assert result["counts"]["only_reasoning"] == 3
    assert "reasoning parser" in " ".join(result["notes"])


def test_a_cut_off_draft_that_comes_twice_is_reasoning(cli, command, server):
    server.reply = lambda body: completion(REUSING, "length", reasoning_content=REUSING)
    assert means(cli.json(*command), "reward") == [0]


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        (lambda: completion(REUSING, "content_filter"), "content_filter"),
        (lambda: {"choices": [{"finish_reason": "content_filter: RECITATION"}]}, "RECITATION"),
        (lambda: completion("def ", "server_interrupted"), "server_interrupted"),
        (lambda: "x" * 50_000_000, "over 2,000,000 bytes"),
        (lambda: b'{"choices": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested too deeply"),
    ],
)
def test_no_answer_is_one_failed_request_and_is_asked_for_again(
    cli, command, server, failure, said
):
    server.reply = lambda body: failure() if asks_second(body) else REUSING
    result = json.loads(cli(*command, "--json").out)
    assert (means(result, "solved"), result["counts"]) == ([1], {"unanswered": 1})
    assert said in " ".join(result["notes"])
    assert "holds only 2 of the 3 answers" in cli.json("score", "a.jsonl")["notes"][0]
    server.reply = lambda body: REUSING
    assert (cli.json(*command)["rows"], len(server.requests)) == (3, 4)


@pytest.mark.parametrize("seconds", [65, 10_000])
def test_it_outlasts_a_quota_by_the_minute_but_not_for_ever(
    server, model, monkeypatch, capsys, seconds
):
    slept = []
    monkeypatch.setattr("lure_hf.evaluation.generation.server._QUOTA_PAUSE_SECONDS", PAUSE)
    monkeypatch.setattr("time.sleep", slept.append)
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr("lure_hf.evaluation.generation.server.time", clock)
    server.reply = lambda body: "Hi." if sum(slept) > seconds else (429, {"error": "Slow down"})
    server.headers.clear()
    with pytest.raises(RequestError, match="Slow down") if seconds > 65 else nullcontext():
        assert model.reply(QUESTION).response == "Hi."
    assert 65 < sum(slept) < 300
    assert capsys.readouterr().err.startswith("Waiting")
