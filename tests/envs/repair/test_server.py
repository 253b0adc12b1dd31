import json
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import schemathesis
from fastapi import HTTPException
from hypothesis import given, settings

from lure_hf.envs.repair import packaged_tasks
from lure_hf.envs.repair.environment import Episode
from lure_hf.envs.repair.server import create_app
from lure_hf.envs.repair.server.episodes import EpisodeStore
from lure_hf.sandbox import Sandbox, SandboxError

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
        graded = {test.source for group in task.groups for test in group.suite.tests}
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


def test_a_full_store_drops_a_finished_episode_then_the_longest_idle(start):
    server = start(create_app(max_episodes=3))

    def kept_after(name):
        server("/reset", ADD | {"episode_id": name})
        return "".join(x for x in "edcba" if server(f"/state?episode_id={x}")[0] == 200)

    assert [kept_after(name) for name in "abc"] == ["a", "ba", "cba"]
    server.step(RIGHT, "b")
    assert [kept_after(name) for name in "de"] == ["dca", "eca"]


def test_idle_episodes_expire():
    now = [0]
    store = EpisodeStore(10, idle_seconds=60, clock=lambda: now[0])
    for name in "ab":
        store.add(Episode(packaged_tasks()[0], name))
    now[0] = 50
    store.get("a")
    now[0] = 100
    assert (store.get("a").id, len(store)) == ("a", 1)
    with pytest.raises(HTTPException, match="expired"):
        store.get("b")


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


def test_the_command_serves_a_file_on_loopback(tmp_path, server):
    row = {"id": "one", "buggy": "def f(): return 0", "tests": "assert f() == 1"}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(row))
    command = [sys.executable, "-m", "lure_hf", "serve", "--tasks", "tasks.jsonl", "--port"]
    mapping = ["--column", "code=buggy"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "0", *mapping], **options) as process:
        try:
            address, _, port = process.stderr.readline().rpartition(":")
            assert address == "Serving on http://127.0.0.1"
            client = type(server)(int(port))
            assert client("/reset", {})[1]["state"]["task_id"] == "one"
            assert client.step("def f(): return 1")[1]["reward"]["done"]
            taken = subprocess.run([*command, port.strip(), *mapping], **options)
            assert "Try another --port" in taken.stderr
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert "--column code=COLUMN" in subprocess.run([*command, "0"], **options).stderr
