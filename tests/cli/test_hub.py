"""The real Hub client, against a server of our own on the loopback interface."""

import json
import os
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.cli.rows import SAMPLE, as_jsonl

COMMIT = "c" * 40
CARD = """---
configs:
- config_name: small
  data_files: [{split: test, path: small.jsonl}]
- config_name: full
  data_files: [{split: test, path: full.jsonl}]
---
"""
FILES = {"README.md": CARD, "small.jsonl": as_jsonl(SAMPLE[:3]), "full.jsonl": as_jsonl(SAMPLE)}
# The dataset viewer lives on another host, which a test must not call.
COMMAND = """
import datasets, lure_hf.cli
datasets.config.USE_PARQUET_EXPORT = False
lure_hf.cli.main()
"""


class Hub(BaseHTTPRequestHandler):
    def answer(self):
        path = urlsplit(self.path).path
        asked = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        name, status, error = path.rpartition("/")[2], 200, ""
        if "/lab/runs" not in path:
            status, body, error = 404, "", "RepoNotFound"
        elif "/resolve/" in path:
            body = FILES.get(name, "")
            status, error = (200, "") if body else (404, "EntryNotFound")
        elif "/tree/" in path or "/paths-info/" in path:
            listed = [x for x in asked.get("paths", FILES) if x in FILES]
            sizes = {x: len(FILES[x]) for x in listed}
            body = json.dumps(
                [{"type": "file", "path": x, "size": sizes[x], "oid": x} for x in listed]
            )
        else:
            body = json.dumps({"id": "lab/runs", "sha": COMMIT})
        self.send_response(status)
        self.send_header("X-Error-Code", error)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", sha1(body.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body.encode())

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def score(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "NO_PROXY": "127.0.0.1",
        }
        environment = {x: os.environ[x] for x in os.environ if not x.startswith("HF_")} | settings
        yield lambda *arguments: subprocess.run(
            [sys.executable, "-c", COMMAND, "score", *arguments],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        server.shutdown()


def test_a_hub_dataset_is_scored(score, cli):
    finished = score("lab/runs", "--subset", "full", "--json")
    assert finished.returncode == 0, finished.stderr
    assert json.loads(finished.stdout)["metrics"] == cli.json("score", "--sample")["metrics"]


def test_a_name_that_is_nowhere_gets_one_message(score):
    finished = score("lab/typo")
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "no file or folder lab/typo, and it did not load as a Hub dataset" in finished.stderr
    assert "Traceback" not in finished.stderr
