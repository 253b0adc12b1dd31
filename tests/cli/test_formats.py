import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import Dataset, DatasetDict

from lure_hf import annotate, create_trl_reward
from tests.cli.rows import BY_HAND, REUSES, SAMPLE, as_csv, as_jsonl, chat, load, mean, save


def as_parquet(rows):
    buffer = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue().to_pybytes()


FILES = {
    "jsonl": as_jsonl(SAMPLE).encode(),
    "json": json.dumps(SAMPLE, indent=2).encode(),
    "csv": as_csv(SAMPLE).encode(),
    "tsv": as_csv(SAMPLE, delimiter="\t").encode(),
    "parquet": as_parquet(SAMPLE),
}


def test_the_figures_are_those_of_annotate(cli):
    annotated = Dataset.from_list(SAMPLE).map(annotate)
    result = cli.json("score", "--sample", "--out", "out.jsonl")
    assert {"reward", "external_lib_used"} < result["metrics"].keys()
    faults = ("unknown_lib_imported", "unknown_member_used", "inappropriate_lib_used")
    for metric in result["metrics"]:
        rows = sum(annotated["lure_has_code"]) if metric in faults else 60
        assert mean(result, metric) == pytest.approx(sum(annotated[f"lure_{metric}"]) / rows)
    assert load("out.jsonl") == annotated.to_list()


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("pack", [False, True])
def test_every_format_gives_the_same_figures(cli, kind, pack):
    expected = cli.json("score", "--sample")["metrics"]
    content = gzip.compress(FILES[kind]) if pack else FILES[kind]
    name = save(f"RUN [1].{kind.upper()}{'.gz' * pack}", content)
    assert cli.json("score", name)["metrics"] == expected
    assert cli.json("score", "-", "--html", "page.html", stdin=content)["metrics"] == expected


def test_a_pipe_is_read(cli):
    reading, writing = os.pipe()
    os.write(writing, as_jsonl([{"response": REUSES}]).encode())
    os.close(writing)
    assert mean(cli.json("score", f"/dev/fd/{reading}", "--html", "page.html")) == 2
    os.close(reading)


def test_several_files_are_one_run(cli):
    shards = save("a.jsonl", SAMPLE[:31]), save("b.csv", as_csv(SAMPLE[31:]))
    assert cli.json("score", *shards)["metrics"] == cli.json("score", "--sample")["metrics"]


def test_saved_datasets_and_their_splits(cli):
    whole = Dataset.from_list(SAMPLE)
    whole.shuffle(seed=0).save_to_disk("one", num_shards=3)
    DatasetDict(train=whole, test=whole.select(range(6))).save_to_disk("two")
    cli.text("score", "one", "--out", "out.jsonl")
    assert load("out.jsonl") == Dataset.load_from_disk("one").map(annotate).to_list()
    assert cli.json("score", "two", "--split", "test")["rows"] == 6
    assert "splits train, test. Choose one with --split" in cli.error("score", "two")
    assert "Did you mean 'test'" in cli.error("score", "two", "--split", "tests")


def test_messages_survive_every_way_of_saving_them(cli):
    thinking = {
        "role": "assistant",
        "reasoning_content": "Hm.",
        "content": REUSES.split("\n", 1)[1],
    }
    chats = [chat(BY_HAND, "a"), [{"role": "user", "content": "b"}, thinking]]
    mixed = Dataset.from_dict({"messages": chats}, on_mixed_types="use_json")
    pq.write_table(mixed.data.table, "mixed.parquet")
    pd.DataFrame({"messages": chats}).to_csv("pandas.csv")
    Dataset.from_dict({"messages": chats}).to_csv("numpy.csv")
    save("json.csv", as_csv([{"messages": json.dumps(messages)} for messages in chats]))
    for name in "mixed.parquet", "pandas.csv", "numpy.csv", "json.csv":
        result = cli.json("score", name)
        assert (mean(result), result["clustered_by"]) == (1.25, "prompt"), name


def batch_line(name, body, status=200):
    response = {"status_code": status, "request_id": "r", "body": body}
    return {"id": f"batch_req_{name}", "custom_id": name, "response": response, "error": None}


def choice(text, reason="stop"):
    return {"message": {"role": "assistant", "content": text}, "finish_reason": reason}


def test_batch_output_gives_a_row_for_each_choice_and_leaves_out_failures(cli):
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
        {"type": "message", "content": [{"type": "output_text", "text": REUSES.split("\n", 1)[1]}]},
    ]
    cut = {"output": output, "incomplete_details": {"reason": "max_output_tokens"}}
    lines = [
        batch_line("chat", {"choices": [choice(REUSES), choice(REUSES, "length")]}),
        {"custom_id": "expired", "response": None, "error": {"code": "batch_expired"}},
        batch_line("refused", {"error": {"message": "Too long."}}, 400),
        batch_line("text", {"choices": [{"text": BY_HAND, "finish_reason": "stop"}]}),
        batch_line("whole", {"output": output, "error": None, "incomplete_details": None}),
        batch_line("cut", cut),
        {"id": "direct", "object": "chat.completion", "choices": [choice(None)]},
    ]
    outcome = cli("score", save("batch.jsonl", lines), "--out", "out.jsonl")
    assert [(row["id"], row["lure_reward"]) for row in load("out.jsonl")] == [
        ("chat", 2), ("chat", 1.75), ("text", 0.5), ("whole", 2), ("cut", 1.75), ("direct", 0),
    ]  # fmt: skip
    assert "2 failed requests, left out. The first: batch.jsonl, line 2" in outcome.err
    assert "every request failed" in cli.error("score", save("failed.jsonl", lines[1:3]))
    embeddings = save("other.jsonl", [batch_line("vector", {"data": []})])
    assert "line 1: This is not the result of a chat" in cli.error("score", embeddings)


def test_trl_tables_score_as_they_did_in_training(cli, tmp_path):
    from tests.tiny_trainer import EOS, train_step

    scripts = [REUSES + EOS, REUSES, REUSES + EOS, "<think>" + REUSES.split("\n", 1)[1]]
    columns = {"local_modules": [[], [], ["numpy"], []]}
    train_step(create_trl_reward(), scripts, tmp_path / "run", columns=columns)
    (table,) = Path("run/completions").iterdir()
    for path in "run", "run/completions", table:
        cli.text("score", path, "--out", "out.jsonl")
        rows = load("out.jsonl")
        assert [row["lure_reward"] for row in rows] == [row["lure"] for row in rows]
        assert [row["lure_reward"] for row in rows[::2]] == [2, 1.75, 0.5, 0]


def test_trl_tables_are_read_in_order_of_step(cli):
    Path("completions").mkdir()
    for step, modules in (100_000, ["app"]), (99_999, None), (5, None):
        rows = [{"step": step, "prompt": "p", "completion": REUSES, "local_modules": modules}]
        save(f"completions/completions_{step:05}.parquet", as_parquet(rows))
    result = cli.json("score", ".", "--by", "step", "--out", "out.parquet")
    assert list(result["groups"]) == ["5", "99999", "100000"]
    assert pq.read_table("out.parquet")["local_modules"].to_pylist() == [None, None, ["app"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", b"PK\x03\x04....", "is a workbook"),
        ("a.jsonl.gz", gzip.compress(FILES["jsonl"])[:-200], "incomplete gzip file"),
        ("a.parquet", FILES["parquet"][:-200], "incomplete Parquet file"),
        ("a.jsonl", b"", "has no rows"),
        ("a.csv", b"id,response\n", "has no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(cli, name, content, cause):
    assert cause in cli.error("score", save(name, content))


def test_a_wrong_path_is_reported_as_one(cli):
    Path("runs").mkdir()
    for name in "run", "runs/step_2", "other/run.jsonl", "a/b/c":
        assert cli.error("score", name) == f"Error: There is no file or folder {name}."
    assert "such as runs/*.jsonl" in cli.error("score", "runs")
