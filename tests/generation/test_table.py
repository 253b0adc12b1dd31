"""What the commands make of the files that `eval` saves."""

import json
import platform
import sys
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

import lure_hf
from lure_hf.sandbox import shut_down
from lure_hf.stats import mean_interval
from tests.cli.rows import save
from tests.generation.tasks import REUSING, REWRITING, TASKS, asks_second, means, saved


def said(outcome):
    return " ".join((outcome.out + outcome.err).split())


def write(name, responses, **columns):
    """A file like `eval`'s, in which a function must return 1."""
    task = {"tasks_version": "v", "tests": "assert f() == 1", "appropriate_libraries": []}
    rows = [
        task | {"id": key, "model": name, "response": f"def f(): return {value}", **columns}
        for key, value in responses.items()
    ]
    return save(f"{name}.jsonl", rows)


def test_the_commands_need_no_reward_for_a_file_from_eval(cli, command):
    cli.text(*command)
    assert means(cli.json("score", "a.jsonl"), "reused") == [1]
    assert means(cli.json("compare", "a.jsonl", "a.jsonl"), "reused") == [0]
    assert "solved" in cli.json("explain", "a.jsonl", "--row", 1)["components"]
    assert "solved" in cli.json("explain", stdin=json.dumps(saved()[0]).encode())["components"]
    assert "solved" not in cli.json("score", "a.jsonl", "--reward", "library")["metrics"]


def test_a_file_says_what_its_scores_rest_on(cli, command):
    save("tasks.jsonl", [TASKS[0] | {"appropriate_libraries": ["numpy.linalg", "statistics"]}])
    versions = {"python": platform.python_version(), "lure-hf": lure_hf.__version__}
    versions["numpy"] = np.__version__
    assert cli.json(*command)["versions"] == versions
    assert saved()[0]["versions"] == [f"{name}=={number}" for name, number in versions.items()]
    save("old.jsonl", [saved()[0] | {"versions": ["numpy==1.0"]}])
    assert f"numpy 1.0 (now {np.__version__})" in said(cli("score", "old.jsonl"))
    assert f"numpy (1.0, then {np.__version__})" in said(cli("compare", "old.jsonl", "a.jsonl"))


@pytest.fixture
def three(cli):
    solved = {"small": 0, "a|b_{1}%": 6, "large": 12}
    return [write(name, {n: int(n < count) for n in range(12)}) for name, count in solved.items()]


def test_each_run_has_a_row_and_a_change_from_the_first(cli, three):
    runs = cli.json("compare", *three)["runs"]
    assert [means(run, "solved") for run in runs] == [[0], [0.5], [1]]
    assert [run["change"] and means(run["change"], "solved") for run in runs] == [
        None,
        pytest.approx([0.5]),
        [1],
    ]
    assert "large minus small 12 +1.000 (" in said(cli("compare", *three))
    assert [run["name"] for run in cli.json("compare", three[0])["runs"]] == ["small"]


def test_the_table_comes_as_markdown_and_latex(cli, three):
    tokens = MarkdownIt().enable("table").parse(cli.text("compare", *three, "--markdown"))
    cells = ["".join(x.content for x in token.children) for token in tokens if token.children]
    width = cells.index("small")
    names = ["run", "small", "a|b_{1}%", "large", "a|b_{1}% minus small", "large minus small"]
    assert cells[::width] == names
    assert cells[2 * width + cells.index("solved")] == "50.0% (24.6% to 75.4%)"
    lines = cli.text("compare", *three, "--latex").splitlines()
    assert lines[0] == rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"
    assert lines[5].startswith(r"a\textbar{}b\_\{1\}\% & 12 & 0.500 (")
    assert all(line.count(" & ") == width - 1 for line in lines[4:-2])
    assert "model small: small" in cli.text("compare", *three, "--markdown", "--by", "model")


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"tasks_version": "w"}, "their tasks (v, then w)"),
        ({"system": "Reuse."}, "the system prompt (not set, then Reuse.)"),
        ({"temperature": 0}, "temperature (not set, then 0)"),
        ({"request": {"reasoning_effort": "low"}}, "reasoning_effort"),
    ],
)
def test_runs_that_differ_in_more_than_the_model_say_so(cli, other, named):
    first, alike, unlike = write("a", {1: 1}), write("b", {1: 1}), write("c", {1: 1}, **other)
    (warning,) = cli.json("compare", first, alike, unlike)["warnings"]
    assert warning.startswith("a.jsonl and c.jsonl differ") and named in warning
    assert named in said(cli("compare", first, unlike, "--latex"))


def test_rows_are_clustered_by_job_and_paired_by_task(cli):
    kinds = {"easy": 1, "hard": 0}
    jobs = [
        json.loads(Path(write("m", {f"{job}/{kind}": solved * job % 2})).read_text())
        | {"job": job, "project": kind}
        for job in range(6)
        for kind, solved in kinds.items()
    ]
    result = cli.json("score", save("all.jsonl", jobs))
    assert (result["clustered_by"], result["by"], [*result["groups"]]) == (
        "job",
        "project",
        [*kinds],
    )
    expected = mean_interval([0, 0, 1, 0] * 3, [row["job"] for row in jobs])
    assert tuple(result["metrics"]["solved"].values()) == pytest.approx(expected)
    change = cli.json("compare", "all.jsonl", save("easy.jsonl", jobs[::2]))
    assert means(change, "solved") == [0]
    assert "has the task of 6 rows" in change["warnings"][-1]


def test_the_user_chooses_the_kind_of_project(cli, command, server):
    packaged = [*command[:4], "--out", "a.jsonl", "--limit", 2]
    server.reply = lambda body: "No."
    cli.text(*packaged, "--project", "has_helper")
    assert {(row["project"], bool(row["files"])) for row in saved()} == {("has_helper", True)}
    assert "tasks_version" in cli.error(*packaged, "--project", "unstated")
    assert "only for the test or the train" in cli.error(*command, "--project", "has_helper")


def test_a_task_whose_own_solution_fails_here_is_not_held_against_the_model(cli, command, server):
    outdated = "import statistics\ndef middle(xs): return statistics.newer_median(xs)"
    save("tasks.jsonl", [TASKS[0], TASKS[1] | {"solution": outdated}])
    server.reply = lambda body: REWRITING if asks_second(body) else REUSING
    for result in cli.json(*command), cli.json("score", "a.jsonl", "--out", "all.jsonl"):
        assert (means(result, "reward", "reused"), result["rows"]) == ([1, 1], 1)
        assert result["counts"]["solution_fails"] == 1
        assert "fails on this machine for 1 task of a.jsonl: second" in " ".join(result["notes"])
    assert len(saved("all.jsonl")) == 2


def test_where_nothing_can_confine_the_answers_are_still_written(cli, command, monkeypatch):
    shut_down()
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        error = cli.error(*command, "--option", "cpu_seconds=9")
        refusal = cli.error("score", "a.jsonl")
    assert error.endswith("\n  lure-hf score a.jsonl --option=cpu_seconds=9")
    assert "--option confined=false" in refusal and "confined=False" not in error + refusal
    assert means(cli.json(*error.splitlines()[-1].split()[1:]), "reused") == [1]
