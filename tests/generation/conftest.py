import json
from pathlib import Path

import pytest

from tests.chat_server import chat_server
from tests.cli.conftest import cli  # noqa: F401
from tests.generation.tasks import REUSING, TASKS


@pytest.fixture
def server(monkeypatch):
    """Answers every task well, until a test sets another `reply`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("lure_hf.evaluation.generation.server._FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr("lure_hf.evaluation.generation.server._QUOTA_PAUSE_SECONDS", 0)
    with chat_server() as running:
        running.reply = lambda body: REUSING
        yield running


@pytest.fixture
def command(cli, server):  # noqa: F811
    """The arguments that answer three tasks through the server."""
    Path("tasks.jsonl").write_text("".join(f"{json.dumps(task)}\n" for task in TASKS))
    return ["eval", "m", "--base-url", server.url, "--tasks", "tasks.jsonl", "--out", "a.jsonl"]
