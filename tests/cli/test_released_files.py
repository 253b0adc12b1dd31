"""What release 0.1.0 wrote for three model-written rows still opens whole."""

import json
from pathlib import Path

import pytest
from datasets import load_from_disk

from lure_hf import annotate
from lure_hf.inputs import text_list
from tests.cli.rows import load

FOLDER = Path(__file__).with_name("written_by_0_1_0")
ROWS = load(FOLDER / "out.jsonl")
TABLES = [f"out.{x}" for x in ("jsonl", "jsonl.gz", "json", "csv", "tsv", "parquet")]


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
