"""A user's own tasks, and tasks of our own making in LibReuseBench's two forms."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import lure_hf
from tests.cli.rows import save
from tests.generation.tasks import ADD, BY_HAND, REUSING, SOLUTION, TASKS, means, saved

MAIN = "print(middle([int(x) for x in input().split()]))\n"
PROGRAMS = [
    {
        "task_id": "X/1",
        "prompt": "Print the median.",
        "test_inputs": ["5 1 3\n", "4 1 2 3\n"],
        "expected_outputs": ["3", "2.5"],
        "ground_truth": {
            "gold_stdlib": BY_HAND + MAIN,
            "gold_extlib": SOLUTION + MAIN,
            "gold_extlib_packages": ["numpy==2.0"],
        },
    },
    {
        "task_id": "X/2",
        "prompt": "Print the line.",
        "test_inputs": ["  a\n"],
        "expected_outputs": ["a"],
        "ground_truth": {"gold_stdlib": "print(input())"},
    },
]
FUNCTIONS = [
    PROGRAMS[0]
    | {
        "function_name": "middle",
        "test_inputs": ["[[5, 1, 3]]", "[[4, 1, 2, 3]]", "[[]]"],
        "expected_outputs": ["3", "2.501", "!raises"],
    },
    {
        "task_id": "X/2",
        "prompt": "Write add(a, b).",
        "function_name": "add",
        "test_inputs": ["[[1], [2]]", "['{', '}']", "[inf, 1]"],
        "expected_outputs": ["(1, 2)", "'{}'", "inf"],
        "ground_truth": {"gold_stdlib": ADD, "gold_extlib": None},
    },
]
FUNCTIONS[0]["ground_truth"] = {"gold_stdlib": BY_HAND, "gold_extlib": SOLUTION}


def evaluate(server, tasks, out):
    return lure_hf.evaluate_model("m", out, base_url=server.url, tasks=tasks).as_json()


@pytest.mark.parametrize("tasks", [PROGRAMS, FUNCTIONS], ids=["release", "hub"])
@pytest.mark.parametrize(("gold", "reused"), [("gold_extlib", 1), ("gold_stdlib", 0)])
def test_libreusebench_solutions_come_out_as_what_they_are(server, tmp_path, tasks, gold, reused):
    def reply(body):
        question = body["messages"][0]["content"].removesuffix("\n\nAnswer in Python.")
        (truth,) = [task["ground_truth"] for task in tasks if task["prompt"] == question]
        return f"```python\n{truth.get(gold) or truth['gold_stdlib']}\n```"

    server.reply = reply
    result = evaluate(server, tasks, tmp_path / "a.jsonl")
    assert means(result, "solved", "reused", "rewrote", "overreached") == [1, reused, 1 - reused, 0]
    assert list(result["groups"]) == ["control", "library"]


def test_libreusebench_keeps_its_columns_and_its_published_figure(cli, command, server):
    own = {"domain": "statistics", "reuse_tier": "common", "reuse_value": 3}
    save("tasks.jsonl", [task | own for task in FUNCTIONS])
    server.reply = lambda body: "import numpy\ndef middle(xs): return numpy.mean(xs)"
    result = cli.json(*command, "--by", "reuse_tier")
    assert (list(result["groups"]), saved()[0].items() >= own.items()) == (["common"], True)
    assert means(result, "solved", "external_lib_used") == [0, 1]
    assert result["applies_to"]["external_lib_used"] == 1
    assert re.search(r"external_lib_used +100.0%", cli.text(*command, "--html", "a.html"))
    assert "external_lib_used" in cli.text("compare", "a.jsonl", "a.jsonl", "--markdown")


def test_libreusebench_compares_as_its_evaluator_does(server, tmp_path):
    alike = [
        ("'a  b\\n'", "'a b'"),
        ("[2, 1]", "{1, 2}"),
        ("{2, 1}", "[1, 2]"),
        ("[('b', 2), ('a', 1)]", "{'a': 1, 'b': 2}"),
        ("{'a': ' x'}", "[['a', 'x']]"),
        ("[10005]", "[10000]"),
    ]
    unlike = [("'ab'", "'a b'"), ("[2, 1]", "[1, 2]"), ("[1, 1]", "{1}"), ("10020", "10000")]
    tasks = [
        FUNCTIONS[1]
        | {"task_id": name, "test_inputs": [f"[{x}]" for x, _ in pairs]}
        | {"expected_outputs": [x for _, x in pairs], "ground_truth": {"gold_stdlib": None}}
        for name, pairs in (("alike", alike), ("unlike", unlike))
    ]
    server.reply = lambda body: "def add(x): return x"
    out = tmp_path / "a.jsonl"
    result = lure_hf.evaluate_model("m", out, base_url=server.url, tasks=tasks, by="id").as_json()
    passed = {name: means(group, "tests_passed") for name, group in result["groups"].items()}
    assert passed == {"alike": [1], "unlike": [0]}


@pytest.mark.parametrize(
    "result", ["statistics.median(xs or [0])", "statistics.median(xs) * (1 + (len(xs) == 4) / 100)"]
)
def test_the_hub_form_wants_the_exception_and_the_number(server, tmp_path, result):
    server.reply = lambda body: f"import statistics\ndef middle(xs): return {result}"
    found = evaluate(server, FUNCTIONS[:1], tmp_path / "a.jsonl")
    assert means(found, "tests_passed") == [pytest.approx(2 / 3)]


CHATS = [task | {"prompt": [{"role": "user", "content": task["prompt"]}]} for task in TASKS]


@pytest.mark.parametrize("tasks", [CHATS, FUNCTIONS], ids=["own", "hub"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_tasks_come_in_other_formats(server, tmp_path, tasks, suffix):
    getattr(pd.DataFrame(tasks), f"to_{suffix}")(tmp_path / f"tasks.{suffix}", index=False)
    result = evaluate(server, tmp_path / f"tasks.{suffix}", tmp_path / "a.jsonl")
    assert means(result, "reward", "reused", "overreached") == [1, 1, 0]
    assert not any("role" in body["messages"][0]["content"] for body in server.requests)


def test_columns_are_kept_but_not_an_earlier_answer(server, tmp_path):
    task = {name.title(): cell for name, cell in TASKS[0].items() if name != "id"}
    task |= {"Response": "old", "stop_reason": "length", "team": "blue"}
    result = evaluate(server, [task], tmp_path / "a.jsonl")
    (row,) = saved(tmp_path / "a.jsonl")
    assert (row["id"], row["team"], row["response"]) == ("task-1", "blue", REUSING)
    assert (means(result, "reused"), result["counts"]) == ([1], {})


@pytest.mark.parametrize(
    ("task", "said"),
    [
        (TASKS[0] | {"prompt": " "}, "The prompt must be text"),
        (TASKS[0] | {"tests": None}, "needs a value for 'tests'"),
        (TASKS[0] | {"solution": None}, "needs a value for 'solution'"),
        (FUNCTIONS[0] | {"expected_outputs": ["3"]}, "3 test_inputs but 1 expected_outputs"),
    ],
)
def test_a_bad_task_is_named_before_anything_is_asked(cli, command, server, task, said):
    Path("tasks.jsonl").write_text(f"{json.dumps(TASKS[1])}\n{json.dumps(task)}")
    error = cli.error(*command)
    assert "tasks.jsonl, line 2" in error
    assert said in error
    assert server.requests == []
