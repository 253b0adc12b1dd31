import csv
import gzip
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import Dataset

from lure_hf import annotate
from lure_hf.tables import batch
from tests.cli.rows import REUSES, SAMPLE, as_jsonl, chat, load, save

SUFFIXES = ["jsonl", "json", "csv", "tsv", "parquet", "jsonl.gz", "csv.gz", "parquet.gz"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1", "@cache\ndef f(): pass"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_scores_the_same_again(cli, monkeypatch, suffix):
    monkeypatch.setattr(batch, "BATCH_ROWS", 7)
    odd = [{"response": text} for text in FORMULAS]
    late = [{"id": 3, "response": chat(REUSES), "local_modules": ["numpy"], "extra": {}}]
    save("in.jsonl", SAMPLE + odd + late)
    first = cli.json("score", "in.jsonl", "--out", f"out.{suffix}")
    again = cli.json("score", f"out.{suffix}", "--out", "again.jsonl")
    assert again["metrics"] == first["metrics"]
    rows = load("again.jsonl")
    assert [row["response"] for row in rows] == [row["response"] for row in SAMPLE + odd + late]
    assert sorted(map(str, Path().iterdir())) == sorted(
        ["in.jsonl", f"out.{suffix}", "again.jsonl"]
    )


def test_parquet_has_the_columns_and_types_of_annotate(cli):
    cli.text("score", "--sample", "--out", "out.parquet")
    written = Dataset.from_parquet("out.parquet", cache_dir="cache")
    annotated = Dataset.from_list(SAMPLE).map(annotate)
    assert (written.features, written.to_list()) == (annotated.features, annotated.to_list())


def test_parquet_columns_keep_their_types(cli):
    table = pa.table({"response": [REUSES], "n": pa.array([1], pa.int8()), "blob": [b"\xff"]})
    pq.write_table(table, "in.parquet")
    cli.text("score", "in.parquet", "--out", "out.parquet")
    assert pq.read_table("out.parquet").select(table.column_names) == table


@pytest.mark.parametrize("other", [{}, {"notes": None}])
def test_a_column_with_json_inside_may_be_empty_in_another_file(cli, other):
    columns = {"response": [REUSES], "notes": [[{"a": 1}, {"b": "x"}]]}
    pq.write_table(Dataset.from_dict(columns, on_mixed_types="use_json").data.table, "a.parquet")
    cli.text(
        "score", "a.parquet", save("b.jsonl", [{"response": ""} | other]), "--out", "c.parquet"
    )
    cli.text("score", "c.parquet", "--out", "d.jsonl")
    assert [row["notes"] for row in load("d.jsonl")] == [*columns["notes"], None]


def test_text_that_arrow_cannot_hold_is_kept(cli):
    rows = [{"response": "lone \ud800", "n": 2**70}]
    cli.text("score", save("in.jsonl", rows), "--out", "out.parquet")
    cli.text("score", "out.parquet", "--out", "out.jsonl")
    assert load("out.jsonl")[0].items() >= rows[0].items()


def test_no_cell_is_a_formula(cli):
    rows = [{"response": text, "=name": -1.5} for text in FORMULAS]
    cli.text("score", save("in.jsonl", rows), "--out", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *written = csv.reader(file)
    assert header[:2] == ["response", "'=name"]
    assert [row[:2] for row in written] == [[f"'{text}", "-1.5"] for text in FORMULAS]


@pytest.mark.parametrize("option", ["--out", "--html"])
def test_the_input_is_never_overwritten(cli, option):
    save("in.jsonl", SAMPLE)
    Path("soft.jsonl").symlink_to("in.jsonl")
    Path("hard.jsonl").hardlink_to("in.jsonl")
    for name in "in.jsonl", Path("in.jsonl").resolve(), "soft.jsonl", "hard.jsonl":
        assert "would overwrite the input" in cli.error("score", "in.jsonl", option, name)
    Dataset.from_list(SAMPLE).save_to_disk("saved")
    assert "would overwrite the input" in cli.error("score", "saved", option, "saved/state.json")
    assert load("in.jsonl") == SAMPLE


def test_nor_is_a_file_that_feeds_standard_input(cli):
    with Path(save("in.jsonl", SAMPLE)).open("rb") as file:
        assert "would overwrite" in cli.error("score", "-", "--out", "in.jsonl", stdin=file)


def test_a_run_that_fails_leaves_the_old_file_and_nothing_else(cli, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROWS", 7)
    save("out.jsonl", "old")
    cli.error("score", save("in.jsonl", as_jsonl(SAMPLE) + "{"), "--out", "out.jsonl")
    assert Path("out.jsonl").read_text() == "old"
    assert sorted(map(str, Path().iterdir())) == ["in.jsonl", "out.jsonl"]


def test_a_replaced_file_stays_private(cli):
    Path("out.jsonl.gz").touch(0o600)
    cli.text("score", "--sample", "--out", "out.jsonl.gz")
    assert Path("out.jsonl.gz").stat().st_mode & 0o777 == 0o600
    assert gzip.decompress(Path("out.jsonl.gz").read_bytes()).count(b"\n") == 60


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out", "out.xlsx"], "names no format"),
        (["--out", "new/out.csv"], "the folder new does not exist"),
        (["--html", "."], "is a folder"),
        (["--out", "a.csv", "--html", "./a.csv"], "name the same file"),
    ],
)
def test_a_bad_destination_is_refused_before_any_row_is_read(cli, arguments, cause):
    assert cause in cli.error("score", save("broken.jsonl", "{"), *arguments)
