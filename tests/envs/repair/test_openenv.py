import json
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml
from typer.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from lure_hf import __version__
from lure_hf.envs.repair.server import app, create_app

SPACE = Path(__file__).parents[3] / "spaces" / "repair"
RIGHT = "def add(a, b):\n    return a + b\n"
RESET = {"type": "reset", "data": {"task_id": "easy-syntax-1"}}

needs_openenv = pytest.mark.skipif(not find_spec("openenv"), reason="needs openenv")


def socket_to(server, **options):
    return connect(f"ws://127.0.0.1:{server.port}/ws", proxy=None, **options)


def ask(socket, message):
    socket.send(json.dumps(message) if isinstance(message, dict) else message)
    return json.loads(socket.recv())


@needs_openenv
def test_the_real_client_plays_an_episode(start):
    from openenv import GenericEnvClient

    server = start(create_app(token="sesame"))
    client = GenericEnvClient(base_url=server.url, headers={"Authorization": "Bearer sesame"})
    with client.sync() as environment:
        first = environment.reset(task_id="easy-syntax-1")
        assert (first.reward, first.done) == (None, False)
        wrong = environment.step({"revised_code": first.observation["code_snippet"]})
        assert (wrong.done, wrong.metadata["test_score"]) == (False, 1 / 8)
        right = environment.step({"revised_code": RIGHT, "metadata": {}})
        assert (right.reward, right.done) == (0.9, True)
        assert environment.state()["total_reward"] == 0.9
        with pytest.raises(RuntimeError, match="is done"):
            environment.step({"revised_code": RIGHT})


@needs_openenv
def test_the_validator_passes_the_server_and_the_manifest(server):
    from openenv.cli.__main__ import app as openenv_command

    for target in (["--url", server.url], [str(SPACE), "--level", "static", "--skip-build"]):
        run = CliRunner().invoke(openenv_command, ["validate", *target])
        assert run.exit_code == 0, run.output
        assert "PASS" in run.stdout


def test_the_manifest_names_this_app():
    manifest = yaml.safe_load((SPACE / "openenv.yaml").read_text())
    assert (resolve_name(manifest["app"]), manifest["version"]) == (app, __version__)


def test_each_connection_has_its_own_episode(server):
    with socket_to(server) as first, socket_to(server) as second:
        ask(first, RESET)
        assert "reset first" in ask(second, {"type": "state"})["data"]["message"]
        ask(second, RESET)
        assert ask(first, {"type": "step", "data": {"revised_code": RIGHT}})["data"]["done"]
        assert ask(second, {"type": "state"})["data"]["step_count"] == 0
        with pytest.raises(ConnectionClosed):
            ask(first, {"type": "close"})


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("{", "INVALID_JSON"),
        (b"\xff", "INVALID_JSON"),
        ("[" * 100_000, "INVALID_JSON"),
        ("[]", "VALIDATION_ERROR"),
        (" " * 600_000, "VALIDATION_ERROR"),
        ({"type": "dance"}, "UNKNOWN_TYPE"),
        ({"type": "step", "data": {"code": RIGHT}}, "VALIDATION_ERROR"),
        ({"type": "reset", "data": {"task_id": "none"}}, "EXECUTION_ERROR"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_message_costs_no_step(server, message, code):
    with socket_to(server) as socket:
        ask(socket, RESET)
        assert ask(socket, message)["data"]["code"] == code
        assert ask(socket, {"type": "state"})["data"]["step_count"] == 0


def test_another_origin_or_a_missing_token_cannot_connect(server, start):
    with pytest.raises(InvalidStatus, match="403"), socket_to(server, origin="https://x.example"):
        pass
    with pytest.raises(InvalidStatus, match="403"), socket_to(start(create_app(token="sesame"))):
        pass


def test_connections_are_bounded_and_expire(start):
    server = start(create_app(max_episodes=1))
    with socket_to(server) as first:
        ask(first, RESET)
        with socket_to(server) as second:
            assert json.loads(second.recv())["data"]["code"] == "CAPACITY_REACHED"
    with socket_to(start(create_app(idle_seconds=0.01))) as idle:
        assert "expired" in json.loads(idle.recv())["data"]["message"]
