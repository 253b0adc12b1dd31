import re

import pytest
from click.testing import CliRunner

from lure_hf.cli import app
from lure_hf.envs.repair import packaged_tasks
from lure_hf.envs.repair.server import create_app
from tests.chat_server import as_reasoning_model, chat_server, completion

TOKEN = "hf_model_token"
RIGHT = "```python\ndef add(a, b):\n    return a + b\n```"


@pytest.fixture
def endpoint():
    with chat_server() as running:
        yield running


@pytest.fixture
def agent(server, endpoint, monkeypatch):
    """Runs the command on a chat endpoint that gives `replies` in turn, then the last again."""

    def run(arguments, *replies):
        script = list(replies)
        if script:
            endpoint.reply = lambda body: script.pop(0) if len(script) > 1 else script[0]
        return CliRunner().invoke(app, ["agent", *arguments.split()])

    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.setenv("MODEL_NAME", "scripted")
    monkeypatch.setenv("API_BASE_URL", endpoint.url)
    monkeypatch.setenv("ALEA_BASE_URL", server.url)
    return run


def test_it_prints_exactly_the_log_lines_and_passes_feedback_on(agent, endpoint):
    usage = "```python\nprint(add(10, 20), 'is the sum of both numbers')\n```"
    answer = f"<think>Hm.</think>Fixed the operator.\n{RIGHT}\n{usage}"
    result = agent("--task-id easy-syntax-1", None, answer)
    assert result.stdout == (
        "[START] task_id=easy-syntax-1 difficulty=easy\n"
        "[STEP] step=1 score=0.0000 done=False\n"
        "[STEP] step=2 score=0.9500 done=True\n"
        "[END] task_id=easy-syntax-1 total_reward=0.9500 steps=2\n"
    )
    authorization, body = endpoint.keys[-1], endpoint.requests[-1]
    assert (authorization, body["model"]) == (f"Bearer {TOKEN}", "scripted")
    assert "Attempts left: 2" in body["messages"][-1]["content"]


def test_it_plays_every_task_and_summarises(agent):
    result = agent("--all", "No.")
    assert re.findall(r"\[END\] task_id=(\S+)", result.stdout) == [x.id for x in packaged_tasks()]
    assert all(line.startswith("[") for line in result.stdout.splitlines())
    assert [line.split()[:2] for line in result.stderr.splitlines()[1:]] == [
        ["easy", "3"],
        ["medium", "10"],
        ["hard", "5"],
        ["all", "18"],
    ]
    assert agent("--all --difficulty easy", RIGHT).stderr.split()[-4:-1] == ["all", "3", "1"]


@pytest.mark.parametrize(
    "reply", ["\ud800", f"```python\nx = '{'a' * 600_000}'\n```"], ids=["surrogate", "long"]
)
def test_any_reply_is_just_an_attempt(agent, reply):
    result = agent("--difficulty hard --seed 1", reply)
    assert result.stdout.endswith("total_reward=0.0000 steps=7\n")


def test_each_token_goes_only_to_its_own_server(agent, endpoint, start, monkeypatch):
    heard, guarded = [], create_app(token="sesame")

    async def overheard(scope, receive, send):
        heard.append(str(scope.get("headers")) + str(scope.get("query_string")))
        await guarded(scope, receive, send)

    monkeypatch.setenv("ALEA_BASE_URL", start(overheard).url)
    assert "answered 401" in str(agent("--task-id easy-syntax-1", RIGHT).exception)
    monkeypatch.setenv("LURE_HF_SERVER_TOKEN", "sesame")
    assert agent("--task-id easy-syntax-1", RIGHT).exit_code == 0
    assert TOKEN not in str(heard)
    assert "sesame" not in str([endpoint.keys, endpoint.requests])


def test_a_failing_model_is_an_error_and_no_score(agent):
    result = agent("--task-id easy-syntax-1", (401, {"error": f"Bad key {TOKEN}"}))
    assert "[END]" not in result.stdout
    assert "Bad key [HF_TOKEN]" in str(result.exception)


def test_a_failed_call_costs_only_its_own_task(agent):
    result = agent("--all --difficulty easy", (400, {"error": "Too long"}), "No.")
    assert result.stdout.count("[END]") == 2
    assert "Too long" in result.stderr
    assert result.stderr.split()[-4:-2] == ["all", "2"]
    assert "Only 2 of 3 tasks" in str(result.exception)


def test_a_reasoning_model_plays(agent, endpoint):
    endpoint.reply = lambda body: as_reasoning_model(body, [{"type": "text", "text": RIGHT}])
    assert agent("--task-id easy-syntax-1").stdout.endswith("steps=1\n")


def test_reasoning_that_uses_up_the_tokens_brings_a_warning(agent):
    result = agent("--task-id easy-syntax-1", completion("", "length"), RIGHT)
    assert result.stderr.count("--max-tokens") == 1


def test_mistakes_are_named(agent, monkeypatch):
    assert "Unknown task 'nine'" in str(agent("--task-id nine", RIGHT).exception)
    assert "leave out --difficulty" in agent("--task-id a --difficulty easy", RIGHT).stderr
    monkeypatch.setenv("API_BASE_URL", "127.0.0.1/v1")
    assert "API_BASE_URL must begin with http" in str(agent("", RIGHT).exception)
    monkeypatch.delenv("MODEL_NAME")
    assert "Set MODEL_NAME" in str(agent("", RIGHT).exception)
