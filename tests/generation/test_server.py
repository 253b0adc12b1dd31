import pytest

from lure_hf.evaluation.generation.replies import RequestError, Sampling
from lure_hf.evaluation.generation.server import RETRIES, ServedModel
from tests.chat_server import as_reasoning_model, completion
from tests.generation.tasks import REUSING, saved

QUESTION = [{"role": "user", "content": "Hello?"}]
FAILURES = [
    ((429, {"error": {"message": "Slow down"}}), "Slow down"),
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
    return ServedModel("m", server.url, "", "KEY", Sampling(50, 0.0))


@pytest.mark.parametrize(("failure", "said"), FAILURES)
def test_a_failure_is_retried_and_then_reported(server, model, failure, said):
    server.reply = lambda body: failure
    with pytest.raises(RequestError, match=said):
        model.reply(QUESTION)
    assert len(server.requests) == RETRIES + 1


@pytest.mark.parametrize("failure", [ConnectionError, FAILURES[0][0], FAILURES[2][0]])
def test_a_passing_failure_leaves_no_trace(server, model, failure):
    server.reply = lambda body: failure if len(server.requests) == 1 else "Hi."
    assert model.reply(QUESTION).text == "Hi."


def test_content_may_be_a_list_of_parts(server, model):
    thought = {"type": "thinking", "thinking": "Hm."}
    server.reply = lambda body: [thought, *({"type": "text", "text": x} for x in ("Hi", "."))]
    reply = model.reply(QUESTION)
    assert (reply.text, reply.reasoning) == ("Hi.", "Hm.")


@pytest.mark.parametrize(
    "to_new_name",
    [
        (422, {"detail": [{"type": "extra_forbidden", "loc": ["max_completion_tokens"]}]}),
        completion("Long.") | {"usage": {"completion_tokens": 51}},
    ],
    ids=["refused", "ignored"],
)
def test_a_server_that_knows_only_max_tokens_gets_it(server, model, to_new_name):
    server.reply = lambda body: "Hi." if body.get("max_tokens") == 50 else to_new_name
    model.reply(QUESTION)
    assert model.reply(QUESTION).text == "Hi."


def test_a_limit_that_is_too_high_is_reported_as_it_is(server, model):
    server.reply = lambda body: (400, {"error": "max_completion_tokens is too large: 50"})
    with pytest.raises(RequestError, match="too large"):
        model.reply(QUESTION)
    assert len(server.requests) == 1


def test_only_a_default_temperature_gives_way_and_the_file_says_so(cli, command, server):
    server.reply = lambda body: as_reasoning_model(body, REUSING)
    assert "does not support 0" in cli.error(*command, "--temperature", 0)
    cli.text(*command, "--limit", 1)
    assert cli.json(*command)["settings"]["temperature"] is None
    assert [row["temperature"] for row in saved()] == [None] * 3
