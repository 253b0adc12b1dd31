"""What release 0.2.0 wrote still opens whole, and can be finished. The rows are model-written."""

import json
from pathlib import Path

import pytest

from tests.cli.rows import load, save
from tests.generation.tasks import means, saved

FOLDER = Path(__file__).parents[1] / "cli" / "written_by_0_2_0"


def begun(name, server):
    rows = [row | {"base_url": server.url} for row in load(FOLDER / name)]
    save("a.jsonl", rows)
    return rows, ["eval", "m", "--base-url", server.url, "--out", "a.jsonl"]


@pytest.mark.parametrize(
    ("name", "tasks"),
    [
        ("packaged.jsonl", "test"),
        ("own.jsonl", FOLDER / "tasks.jsonl"),
        ("bench.jsonl", FOLDER / "bench_tasks.jsonl"),
    ],
)
def test_a_file_goes_on_with_its_own_tasks_and_settings(cli, server, name, tasks):
    rows, command = begun(name, server)
    result = cli.json(*command, "--tasks", tasks, "--limit", len(rows) + 1)
    (request,) = server.requests
    assert (request["max_tokens"], request["temperature"]) == (2048, 0)
    *old, new = saved()
    assert (old, result["rows"]) == (rows, len(rows) + 1)
    assert new["tasks_version"] == rows[0]["tasks_version"] and "project" not in new


def test_the_test_split_ends_where_it_did(cli, server):
    _, command = begun("packaged.jsonl", server)
    server.reply = lambda body: (400, {"error": "Not now."})
    assert json.loads(cli(*command, "--json").out)["unanswered"] == 120 - 2
    assert "tasks_version" in cli.error(*command, "--tasks", "train")


@pytest.mark.parametrize("name", ["packaged.jsonl", "out.jsonl", "out.csv", "out.parquet"])
def test_a_table_keeps_every_cell_and_scores_the_same(cli, name):
    assert means(cli.json("score", FOLDER / name, "--out", "again.jsonl"), "reward") == [0.75]
    for old, new in zip(load(FOLDER / "packaged.jsonl"), load("again.jsonl"), strict=True):
        assert new.keys() >= old.keys()
        assert all(new[x] == old[x] for x in ("id", "response", "tests", "solution", "by_hand"))


@pytest.mark.parametrize("name", ["eval.json", "summary.json", "comparison.json"])
def test_a_program_that_reads_its_json_can_read_ours(cli, server, name):
    _, command = begun("packaged.jsonl", server)
    commands = {
        "eval.json": [*command, "--limit", 2],
        "summary.json": ["score", "a.jsonl"],
        "comparison.json": ["compare", "a.jsonl", "a.jsonl"],
    }
    old, new = json.loads((FOLDER / name).read_bytes()), cli.json(*commands[name], "--by", "domain")
    assert {key: type(new[key]) for key in old} == {key: type(old[key]) for key in old}
    assert new["groups"].keys() == old["groups"].keys()
    assert means(new, *old["metrics"]) == means(old, *old["metrics"])
