import json
import subprocess
import sys
import threading
import time
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import lure_hf
from lure_hf.evaluation.generation.answer_file import open_answers
from lure_hf.stats.metrics import pass_at_k
from lure_hf.stats.prompts import Prompts
from lure_hf.tasks import task_rows, tasks_version
from tests.chat_server import completion
from tests.generation.tasks import REUSING, REWRITING, TASKS, asks_second, means, saved


def test_it_grades_as_score_does_and_its_files_compare(cli, command, server):
    server.reply = lambda body: REWRITING if asks_second(body) else REUSING
    result = cli.json(*command, "--html", "page.html")
    assert means(result, "solved", "reused", "rewrote", "overreached") == [1, 0.5, 0.5, 0]
    scored = cli.json("score", "a.jsonl", "--reward", "reuse", "--by", "domain")
    assert scored == {name: result[name] for name in scored}
    assert sorted(scored["groups"]) == ["numbers", "plain"]
    assert "rewrote" in Path("page.html").read_text()
    server.reply = lambda body: REUSING
    assert "pass@1    reused  100.0%" in cli.text(*command, "--out", "b.jsonl")
    change = cli.json("compare", "a.jsonl", "b.jsonl", "--reward", "reuse")
    assert means(change, "reused") == [0.5]


def test_it_answers_the_test_tasks_from_python(server, tmp_path):
    tasks = task_rows("test")[:2]
    solutions = {x["prompt"][0]["content"]: f"```python\n{x['solution']}```" for x in tasks}
    server.reply = lambda body: solutions[body["messages"][-1]["content"]]
    out = tmp_path / "a.jsonl"
    result = lure_hf.evaluate_model(
        "m", out, base_url=server.url, limit=2, system="Be brief.", options={"cpu_seconds": 9}
    )
    assert means(result.as_json(), "reward") == [1]
    assert "solved" in str(result)
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    wanted = {"model": "m", "temperature": None, "tasks_version": tasks_version("test")}
    assert all(row.items() >= wanted.items() for row in saved(out))


def test_pass_at_k(cli, command, server):
    turns = count()
    server.reply = lambda body: "No." if asks_second(body) and next(turns) else REUSING
    passes = cli.json(*command, "--samples", 6, "--seed", 10)["pass_at_k"]["reused"]
    found = {k: each["mean"] for k, each in passes.items()}
    assert found == pytest.approx({"1": 7 / 12, "5": 11 / 12, "6": 1})
    assert {x["seed"] for x in server.requests} == set(range(10, 16))


def test_pass_at_k_leaves_out_rows_that_do_not_count():
    prompts = Prompts(list("aabbcc"))
    assert pass_at_k(np.array([1, np.nan, 0, 0, np.nan, np.nan]), prompts, 2).mean == 0.5
    assert pass_at_k(np.full(6, np.nan), prompts, 1) is None


def test_a_killed_run_ends_with_every_answer_once(cli, command, server):
    killed, turns = threading.Event(), count()
    server.reply = lambda body: REUSING if next(turns) < 5 or killed.wait(60) else "late"
    command += ["--samples", "4"]
    with subprocess.Popen([sys.executable, "-m", "lure_hf", *command]) as run:
        out = Path("a.jsonl")
        while run.poll() is None and not (
            len(server.requests) == 12 and out.read_text().count("\n") == 5
        ):
            time.sleep(0.02)
        run.kill()
    killed.set()
    first = out.read_text()
    out.write_text(first + first[:200])
    server.requests.clear()
    assert cli.json(*command)["rows"] == 12
    assert out.read_text().startswith(first)
    assert sorted((x["id"], x["sample"]) for x in saved()) == sorted(
        (task["id"], sample) for task in TASKS for sample in range(4)
    )
    assert "samples are all the same" in cli(*command).err
    assert len(server.requests) == 7


def test_a_quick_look_grows_into_the_whole_run(cli, command, server):
    assert cli.json(*command, "--limit", 1)["rows"] == 1
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().strip())
    assert (
        cli.json(*command, "--batch-size", 1)["rows"] == len(server.requests) == len(saved()) == 3
    )
    assert "all are graded" in cli(*command, "--limit", 1).err


@pytest.mark.parametrize(
    ("other", "named"),
    [
        (["--max-tokens", 9], "max_tokens None, not 9"),
        (["--request", "top_k=5"], "request None, not {'top_k': 5}"),
        (["--system", "Hi."], "system None, not 'Hi.'"),
        (["--tasks", "train"], "tasks_version"),
    ],
)
def test_two_settings_never_share_a_file(cli, command, server, other, named):
    cli.text(*command, "--limit", 1)
    before = Path("a.jsonl").read_bytes()
    assert named in cli.error(*command, *other)
    assert "model 'm', not 'n'" in cli.error("eval", "n", *command[2:])
    assert (Path("a.jsonl").read_bytes(), len(server.requests)) == (before, 1)


@pytest.mark.parametrize("content", ["notes", '{"id": 1, "response": "x"}', '{"id": "a", "pro\n'])
def test_another_file_is_left_alone(cli, command, content):
    Path("a.jsonl").write_text(content)
    assert "a.jsonl, line 1, is not an answer" in cli.error(*command)
    assert Path("a.jsonl").read_text() == content


def test_two_runs_do_not_write_to_one_file(cli, command):
    with open_answers(Path("a.jsonl")):
        assert "Another run" in cli.error(*command)


def test_a_failed_request_is_reported_and_asked_for_again(cli, command, server):
    server.reply = lambda body: (503, {"error": "Busy"}) if asks_second(body) else REUSING
    outcome = cli(*command, "--json")
    result = json.loads(outcome.out)
    assert (outcome.code, result["rows"], result["unanswered"]) == (1, 2, 1)
    assert means(result, "solved") == [1]
    assert "1 of 3 requests got no answer" in outcome.err
    assert "Busy" in outcome.err
    server.reply = lambda body: REUSING
    assert cli.json(*command)["rows"] == 3


def test_a_key_is_sent_but_never_shown_or_saved(cli, command, server, monkeypatch):
    key = "sk-0123456789abcdef"
    monkeypatch.setenv("OPENAI_API_KEY", f"{key}\n")
    server.reply = lambda body: (401, {"error": f"Bad {key}"}) if asks_second(body) else key
    outcome = cli(*command, "--json", "--html", "page.html")
    assert set(server.keys) == {f"Bearer {key}"}
    assert "Bad [OPENAI_API_KEY]" in outcome.out
    assert key not in str(outcome) + Path("a.jsonl").read_text() + Path("page.html").read_text()
    with_password = server.url.replace("//", "//me:sesame@")
    outcome = cli(*command, "--base-url", with_password, "--out", "b.jsonl")
    assert "sesame" not in str(outcome) + Path("b.jsonl").read_text()
    monkeypatch.setenv("OPENAI_API_KEY", f"{key}\nmore")
    assert key not in cli.error(*command)


def test_a_server_that_answers_nothing_is_soon_left_alone(cli, command, server):
    server.reply = lambda body: (401, {"error": "Wrong key"})
    assert "Wrong key" in cli.error(*command, "--samples", 100, "--batch-size", 1)
    assert len(server.requests) < 20
    assert not Path("a.jsonl").exists()


def test_many_cut_off_answers_bring_advice(cli, command, server):
    server.reply = lambda body: completion(None, "length", reasoning_content="Let me think")
    outcome = cli(*command, "--json", "--max-tokens", 100)
    assert json.loads(outcome.out)["counts"]["cut_off"] == 3
    assert "a higher limit on tokens" in " ".join(outcome.err.split())
    assert saved()[0]["reasoning"] == "Let me think"


def test_reasoning_that_the_server_sent_apart_counts_when_the_file_is_scored(cli, command, server):
    server.reply = lambda body: completion("```python\nx = 1\n```", reasoning_content="Plan.")
    cli.json(*command)
    assert means(cli.json("score", "a.jsonl", "--reward", "library"), "correct_format") == [1]


def test_a_missing_library_is_no_wrong_answer(cli, command, server):
    needy = "```python\nimport tensorflow\ndef middle(xs): return tensorflow.constant(xs)\n```"
    server.reply = lambda body: needy if asks_second(body) else REUSING
    outcome = cli(*command, "--json")
    result = json.loads(outcome.out)
    assert means(result, "solved", "reused", "missing_library") == [1, 1, 1 / 3]
    assert "score again:\n  pip install tensorflow\n" in outcome.err
    assert cli.json("score", "a.jsonl", "--reward", "reuse")["metrics"] == result["metrics"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--samples", 0], "samples must be 1 or more"),
        (["--samples", 2, "--temperature", 0], "every sample is the same"),
        (["--top-p", 2], "top_p must be"),
        (["--request", "stream=true"], "stream is set by eval"),
        (["--out", "a.csv"], "name a .jsonl file"),
        (["--out", "tasks.jsonl"], "would overwrite"),
        (["--html", "a.jsonl"], "same file"),
        (["--by", "domian"], "Did you mean 'domain'?"),
        (["--base-url", "127.0.0.1/v1"], "must begin with http"),
        (["--tasks", "tasks.jsonl"], "line 1: An earlier task also has the id 'first'"),
    ],
)
def test_mistakes_are_named_before_anything_is_asked(cli, command, server, arguments, said):
    assert said in cli.error(*command, *arguments)
    assert server.requests == []
