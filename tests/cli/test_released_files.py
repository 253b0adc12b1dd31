"""What release 0.1.0 wrote, or read as tasks, still opens whole. The rows are model-written.

`trl/` holds the tables of real `GRPOTrainer` steps with that release's adapter, and
`repair/as_loaded.json` the tasks that it made of each file beside it.
"""

import json
from dataclasses import asdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from datasets import load_from_disk

from lure_hf import annotate
from lure_hf.envs.repair import Action, RepairEnvironment, check_tasks, load_tasks
from lure_hf.inputs import text_list
from tests.cli.rows import load

FOLDER = Path(__file__).with_name("written_by_0_1_0")
ROWS = load(FOLDER / "out.jsonl")
TABLES = [f"out.{x}" for x in ("jsonl", "jsonl.gz", "json", "csv", "tsv", "parquet")]
GENERATIONS = 2


@pytest.mark.parametrize("name", [*TABLES, "annotated"])
def test_a_table_keeps_every_cell_and_scores_the_same(cli, name):
    cli.text("score", FOLDER / name, "--out", "again.jsonl")
    for old, new in zip(ROWS, load("again.jsonl"), strict=True):
        new["local_modules"] = list(text_list(new["local_modules"], "local_modules"))
        assert new.items() >= old.items()
    assert [row["lure_reward"] for row in ROWS] == [2, 0.25, 0]


def test_an_annotated_dataset_can_be_annotated_again():
    again = load_from_disk(FOLDER / "annotated").map(annotate, keep_in_memory=True)
    assert all(new.items() >= old.items() for old, new in zip(ROWS, again, strict=True))


@pytest.mark.parametrize(("name", "runs"), [("summary.json", 1), ("comparison.json", 2)])
def test_a_program_that_reads_its_json_can_read_ours(cli, name, runs):
    old = json.loads((FOLDER / name).read_text("utf-8"))
    new = cli.json("compare" if runs == 2 else "score", *[FOLDER / "out.jsonl"] * runs)
    assert {key: type(new[key]) for key in old} == {key: type(old[key]) for key in old}
    for metric in old["metrics"].keys() - {x for x in old["metrics"] if "appropriate" in x}:
        assert new["metrics"][metric].keys() == old["metrics"][metric].keys()
        assert new["metrics"][metric]["mean"] == old["metrics"][metric]["mean"]


@pytest.mark.parametrize(
    ("run", "options", "rewards"),
    [
        ("tags", ["--option", "appropriate_lib_used=0.5"], [2.5, 2, 0.5, 1.75, 0.5]),
        ("opened_by_template", [], [2, 0, 0]),
        ("special_tokens", [], [2, 0.25, 0]),
        ("item_ids", ["--option", 'local_modules={"a": [], "b": ["numpy"]}'], [2, 0.5]),
        ("tests", ["--reward", "tests"], [1, 0.5]),
        ("jaccard", ["--reward", "jaccard"], [0.5, 1]),
    ],
)
def test_a_completions_table_keeps_every_cell_and_scores_as_in_training(cli, run, options, rewards):
    cli.text("score", FOLDER / "trl" / run, *options, "--out", "again.jsonl")
    logged = pq.read_table(FOLDER / "trl" / run / "completions").to_pylist()
    again = load("again.jsonl")
    assert all(new.items() >= old.items() for old, new in zip(logged, again, strict=True))
    assert [row["lure_reward"] for row in again] == [x for x in rewards for _ in range(GENERATIONS)]


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
def test_a_task_file_keeps_every_field(suffix):
    old = (FOLDER / "repair" / "as_loaded.json").read_text("utf-8")
    tasks = load_tasks(FOLDER / "repair" / f"tasks.{suffix}")
    new = [asdict(task) | {"test_cases": task.test_cases} for task in tasks]
    new = [{name: task[name] for name in json.loads(old)[0]} for task in new]
    assert json.loads(json.dumps(new)) == json.loads(old.replace('"library_needed"', '"reuse"'))


def test_each_stored_task_can_still_be_finished():
    tasks = load_tasks(FOLDER / "repair" / "tasks.jsonl")
    assert check_tasks(tasks) == []
    environment = RepairEnvironment(tasks)
    with_numpy = "import numpy as np\n\n\ndef total(xs):\n    return int(np.sum(xs))\n"
    for task in tasks:
        environment.reset(task.id)
        assert environment.step(Action(revised_code=task.solution or with_numpy)).state.solved
