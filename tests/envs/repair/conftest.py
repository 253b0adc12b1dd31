import json
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from lure_hf.envs.repair.server import create_app


class Client:
    """Plain HTTP to a server that the test started. A call gives the status and the JSON."""

    def __init__(self, port, keeps_cookies=False):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        jar = [urllib.request.HTTPCookieProcessor()] if keeps_cookies else []
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), *jar)

    def __call__(self, path, body=None, **headers):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        sent = {"Content-Type": "application/json"}
        sent |= {name.replace("_", "-").title(): value for name, value in headers.items()}
        try:
            response = self._opener.open(urllib.request.Request(self.url + path, data, sent))
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.load(response)

    def step(self, code, episode_id=None):
        return self("/step", {"action": {"revised_code": code}, "episode_id": episode_id})


@contextmanager
def serving(app, **options):
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, **options))
        thread = threading.Thread(target=server.run, args=([listener],))
        port = listener.getsockname()[1]
        thread.start()
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        try:
            assert server.started
            yield Client(port)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(autouse=True)
def no_inherited_settings(monkeypatch):
    for name in ("LURE_HF_SERVER_TOKEN", "HF_TOKEN", "API_BASE_URL", "MODEL_NAME", "SPACE_HOST"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("LURE_HF_SERVER_TOKEN", raising=False)
        app = create_app()
    with serving(app) as client:
        yield client


@pytest.fixture
def start():
    """Starts any ASGI app on a free loopback port, until the test ends."""
    with ExitStack() as servers:
        yield lambda app, **options: servers.enter_context(serving(app, **options))
