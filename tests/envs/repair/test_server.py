import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest
import schemathesis
from click.testing import CliRunner
from hypothesis import given, settings
from websockets.sync.client import connect

from lure_hf.cli import app
from lure_hf.envs.repair import packaged_tasks
from lure_hf.envs.repair.server import create_app, episodes
from lure_hf.envs.repair.server.unfinished_requests import protocol_with_deadline
from lure_hf.sandbox import Sandbox, SandboxError
from lure_hf.sandbox.errors import CannotConfineError

RIGHT = "def add(a, b):\n    return a + b\n"
ADD = {"task_id": "easy-syntax-1"}


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_curl_plays_the_default_episode(server):
    def curl(path, body=None):
        post = ["-X", "POST", "-H", "Content-Type: application/json", "-d", body] if body else []
        command = ["curl", "-fsS", "--noproxy", "*", f"http://localhost:{server.port}{path}", *post]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    assert curl("/") == {"status": "ok"}
    assert [task["task_id"] for task in curl("/tasks")] == [task.id for task in packaged_tasks()]
    assert curl("/reset", '{"difficulty": "easy"}')["observation"]["difficulty"] == "easy"
    assert set(curl("/reset", json.dumps(ADD))) == {"observation", "state"}
    action = {"revised_code": RIGHT, "explanation": "Fixed operator"}
    result = curl("/step", json.dumps({"action": action}))
    assert set(result) == {"reward", "state", "next_observation"}
    assert (result["reward"]["score"], result["reward"]["done"]) == (1, True)
    assert curl("/state") == result["state"]


def test_reset_needs_no_body_and_takes_a_seed(server):
    assert server("/reset", b"")[0] == 200
    assert len({server("/reset", {"seed": 3})[1]["state"]["task_id"] for _ in range(8)}) == 1


def test_steps_out_of_turn_are_refused(start):
    server = start(create_app())
    for status, reply in (server.step(RIGHT), server("/state")):
        assert (status, "Call /reset first" in reply["detail"]) == (409, True)
    assert server.step(RIGHT, "nobody")[0] == 404
    server("/reset", ADD)
    server.step(RIGHT)
    status, reply = server.step(RIGHT)
    assert (status, "is done" in reply["detail"]) == (409, True)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/reset", {"task_id": "easy-syntax-9"}, 404, "Unknown task 'easy-syntax-9'"),
        ("/reset", {"task_id": "\ud800"}, 422, "task_id"),
        ("/reset", {"difficulty": "extreme"}, 422, "'easy', 'medium' or 'hard'"),
        ("/reset", {"task": "easy-syntax-1"}, 422, "body.task"),
        ("/reset", {"\ud800": 1}, 422, "body"),
        ("/mcp", {"id": "\ud800"}, 422, "body.id"),
        ("/step", b"{", 422, "not valid JSON"),
        ("/step", b"[" * 100_000, 400, "parsing the body"),
        ("/step", {"revised_code": RIGHT}, 422, "action: Field required"),
        ("/step", {"action": {"revised_code": float("nan")}}, 422, "revised_code"),
        ("/step", {"action": {"revised_code": "#" * 70_000}}, 413, "revised_code is over"),
        ("/step", {"action": {"revised_code": "#" * 600_000}}, 413, "body is over"),
        ("/step", {"action": {"revised_code": "#" * 20_000_000}}, 413, "body is over"),
        ("/step", [b" " * 60_000] * 10, 413, "body is over"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_refusal_names_its_cause_and_costs_no_step(server, path, body, status, cause):
    before = server("/reset", ADD)[1]["state"]
    answered, reply = server(path, body)
    assert answered == status
    assert cause in reply["detail"]
    assert server("/state")[1] == before


def test_a_forgotten_content_type_is_named(server):
    status, reply = server("/reset", ADD, content_type="application/x-www-form-urlencoded")
    assert (status, "Content-Type: application/json" in reply["detail"]) == (422, True)


def test_no_response_holds_a_hidden_test_or_a_solution(server):
    said = [server("/tasks"), server("/openapi.json"), server("/schema")]
    for task in packaged_tasks():
        said += [server("/reset", {"task_id": task.id}), server.step("x = 1"), server("/state")]
    text = json.dumps(said)
    for task in packaged_tasks():
        graded = {text for _, text in task.graded}
        for secret in (task.solution, *graded - set(task.test_cases)):
            assert json.dumps(secret)[1:-1] not in text


def test_64_clients_see_only_their_own_episodes(server):
    together = threading.Barrier(64)

    def play(number):
        name, marked = f"client-{number}", f"def add(a, b):\n    return a - {number}"
        server("/reset", ADD | {"episode_id": name})
        together.wait()
        assert server.step(marked, name)[1]["next_observation"]["code_snippet"] == marked
        if number % 2:
            server.step(RIGHT, name)
        state = server(f"/state?episode_id={name}")[1]
        return state["episode_id"], state["step_count"], state["solved"]

    with ThreadPoolExecutor(64) as clients:
        seen = list(clients.map(play, range(64)))
    assert seen == [(f"client-{n}", 1 + n % 2, bool(n % 2)) for n in range(64)]


def test_a_slow_submission_blocks_nobody_else(server, monkeypatch):
    began, released, run = threading.Event(), threading.Event(), Sandbox.run

    def held_up(sandbox, code, suite):
        if "slow" in code:
            began.set()
            released.wait(120)
        return run(sandbox, code, suite)

    monkeypatch.setattr(Sandbox, "run", held_up)
    for name in ("slow", "quick"):
        server("/reset", ADD | {"episode_id": name})
    with ThreadPoolExecutor(1) as background:
        slow = background.submit(server.step, f"{RIGHT}# slow", "slow")
        began.wait(120)
        quick, again = server.step(RIGHT, "quick"), server.step(RIGHT, "slow")
        assert not slow.done()
        released.set()
    assert (quick[0], again[0], slow.result()[1]["state"]["step_count"]) == (200, 409, 1)


def test_a_failing_sandbox_is_no_score(server, monkeypatch):
    def fail(*arguments):
        raise SandboxError("broken")

    server("/reset", ADD)
    monkeypatch.setattr(Sandbox, "run", fail)
    assert server.step(RIGHT)[0] == 503
    assert server("/state")[1]["step_count"] == 0


def test_a_full_store_drops_a_finished_episode_or_else_refuses_the_newcomer(start):
    server = start(create_app(max_episodes=3))

    def kept_after(name):
        server("/reset", ADD | {"episode_id": name})
        return "".join(x for x in "edcba" if server(f"/state?episode_id={x}")[0] == 200)

    assert [kept_after(name) for name in "abc"] == ["a", "ba", "cba"]
    server.step(RIGHT, "b")
    assert [kept_after(name) for name in "dea"] == ["dca", "dca", "dca"]
    status, reply = server("/reset", ADD | {"episode_id": "e"})
    assert (status, "--max-episodes" in reply["detail"]) == (429, True)


def test_clients_that_keep_cookies_have_their_own_episodes(start):
    plain = start(create_app(max_episodes=3))
    first, second = (type(plain)(plain.port, keeps_cookies=True) for _ in range(2))
    first("/reset", ADD)
    second("/reset", {"task_id": "easy-syntax-2"})
    for _ in range(5):  # These leave nothing behind that would fill the store.
        assert plain("/reset", {"task_id": "easy-style-3"})[0] == 200
    assert first.step(RIGHT)[1]["state"]["solved"]
    assert second.step(RIGHT, "default")[1]["state"]["task_id"] == "easy-syntax-2"
    first("/reset", {"task_id": "medium-bugfix-1"})
    states = [client("/state")[1] for client in (first, second, plain)]
    assert [(state["task_id"], state["step_count"]) for state in states] == [
        ("medium-bugfix-1", 0),
        ("easy-syntax-2", 1),
        ("easy-style-3", 0),
    ]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"POST /reset HTTP/1.1\r\nHost: local",
        b"POST /reset HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
        b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\nGET / HT",
    ],
)
def test_a_half_sent_request_is_timed_out(start, sent):
    server = start(create_app(), http=protocol_with_deadline(9, 0.3), timeout_keep_alive=600)
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(sent)
        while received := connection.recv(4096):
            assert sent.startswith(b"GET"), received


def test_the_deadline_spares_a_slow_step_and_a_websocket(start):
    server = start(create_app(), http=protocol_with_deadline(9, 0.5))
    with connect(f"ws://127.0.0.1:{server.port}/ws", proxy=None) as websocket:
        server("/reset", ADD)
        assert server.step(f"import time\ntime.sleep(1)\n{RIGHT}")[1]["state"]["solved"]
        websocket.send(json.dumps({"type": "reset", "data": ADD}))
        assert json.loads(websocket.recv())["type"] == "observation"


def test_more_half_sent_requests_than_descriptors_stop_nobody_else(server):
    command = ["sh", "-c", 'ulimit -n 512; exec "$0" -m lure_hf serve --port 0', sys.executable]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            client = type(server)(int(process.stderr.readline().rpartition(":")[2]))
            client("/reset", ADD)
            with ExitStack() as connections:
                for _ in range(600):
                    opened = socket.create_connection(("127.0.0.1", client.port), timeout=60)
                    connections.enter_context(opened).sendall(b"POST /reset HTTP/1.1\r\n")
                assert client.step(RIGHT)[1]["state"]["solved"]
        finally:
            process.send_signal(signal.SIGINT)
        assert "Too many open files" not in process.stderr.read()


def test_idle_episodes_expire(start, monkeypatch):
    now = [0]
    store = partial(episodes.EpisodeStore, timer=lambda: now[0])
    monkeypatch.setattr(episodes, "EpisodeStore", store)
    server = start(create_app(idle_seconds=60))
    for name in "ab":
        server("/reset", ADD | {"episode_id": name})
    now[0] = 50
    server("/state?episode_id=a")
    now[0] = 100
    assert server("/state?episode_id=a")[1]["episode_id"] == "a"
    assert "expired" in server("/state?episode_id=b")[1]["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://localhost:1", "host": "localhost:2"}, 403),
        ({"origin": "http://other.example", "host": "other.example"}, 403),
        ({"host": "other.example"}, 403),
        ({"origin": "http://localhost:2", "host": "localhost:2"}, 200),
        ({"host": "[::1]:2"}, 200),
    ],
)
def test_only_its_own_origin_can_drive_it(server, headers, status):
    assert server("/reset", ADD, **headers)[0] == status


def test_a_proxy_or_a_space_can_be_named(start, monkeypatch):
    monkeypatch.setenv("SPACE_HOST", "space.example")
    server = start(create_app(allowed_hosts=["Proxy.example"]))
    for host in ("proxy.example", "space.example"):
        assert server("/reset", ADD, host=host, origin=f"https://{host}")[0] == 200


def test_a_token(start, monkeypatch):
    monkeypatch.setenv("LURE_HF_SERVER_TOKEN", "sesame")
    server = start(create_app())
    assert server("/")[0] == server("/health")[0] == 200
    assert server("/tasks")[0] == server("/state")[0] == server.step(RIGHT)[0] == 401
    for wrong in ("Bearer", "Bearer sesam", "Basic sesame", "Bearer é"):
        assert server("/reset", ADD, authorization=wrong)[0] == 401
    assert server("/reset", ADD, authorization="Bearer sesame")[0] == 200


def test_schemathesis_finds_no_server_error(server):
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    modes = list(schemathesis.GenerationMode)
    for path in ("/reset", "/step", "/state", "/mcp"):
        for operation in schema[path].values():
            for mode in modes:

                @given(operation.as_strategy(generation_mode=mode))
                @settings(max_examples=15, database=None)
                def never_fails(case):
                    server("/reset", ADD)
                    assert case.call().status_code < 500

                never_fails()


def test_the_command_words_a_refusal_to_confine_in_its_own_terms(monkeypatch):
    def refuse(sandbox):
        raise CannotConfineError("There is no Landlock.")

    monkeypatch.setattr(Sandbox, "check", refuse)
    message = str(CliRunner().invoke(app, ["serve"]).exception)
    assert message.startswith("There is no Landlock.") and message.endswith("pass --unconfined.")


def test_the_command_serves_a_file_on_loopback(tmp_path, server):
    row = {"id": "one", "buggy": "def f(): return 0", "tests": "assert f() == 1"}
    row |= {"solution": "import json, cupy, shop", "dependencies": ["yaml", "cupy", "cartopy"]}
    row |= {"files": {"shop.py": ""}}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    command = [sys.executable, "-m", "lure_hf", "serve", "--tasks", "tasks.jsonl", "--port"]
    mapping = ["--column", "code=buggy"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "0", *mapping], **options) as process:
        try:
            address, _, port = process.stderr.readline().rpartition(":")
            assert address == "Serving on http://127.0.0.1"
            warning = process.stderr.readline().lower()
            assert "1 of 1 tasks" in warning and "pip install cartopy cupy" in warning
            client = type(server)(int(port))
            assert client("/reset", {})[1]["state"]["task_id"] == "one"
            assert client.step("def f(): return 1")[1]["reward"]["done"]
            taken = subprocess.run([*command, port.strip(), *mapping], **options)
            assert "Try another --port" in taken.stderr
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert "--column code=COLUMN" in subprocess.run([*command, "0"], **options).stderr
