"""Files as people and spreadsheets save them give the clean result, or name the cause."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lure_hf.tables import batch, json_rows
from tests.cli.rows import BY_HAND, REUSES, SAMPLE, as_csv, as_jsonl, chat, load, mean, save

ROWS = SAMPLE[18:27]
CSV, JSONL = as_csv(ROWS), as_jsonl(ROWS)
HEADER, BODY = CSV.split("\r\n", 1)
SAME_ROWS = {
    "bom.csv": "\ufeff" + CSV,
    "semicolons.csv": as_csv(ROWS, delimiter=";"),
    "tabs.csv": as_csv(ROWS, delimiter="\t"),
    "excel-hint.csv": "sep=;\r\n" + as_csv(ROWS, delimiter=";"),
    "title.csv": "Run 7,,,,\r\nsaved on,Monday\r\n\r\n" + CSV,
    "empty-rows.csv": f"{HEADER}\r\n,,,,\r\n\r\n{BODY},,,,\r\n",
    "empty-columns.csv": as_csv(ROWS, lineterminator=",,\r\n"),
    "header-case.csv": "ID, Topic,Prompt,RESPONSE ,Stop Reason\r\n" + BODY,
    "joined.csv": "\ufeff" + as_csv(ROWS[:4]) + "\ufeff" + as_csv(ROWS[4:]),
    "old-mac.csv": as_csv(ROWS, lineterminator="\r"),
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "joined.jsonl": "".join(f"\ufeff{json.dumps(row, indent=1)}" for row in ROWS),
    "lines.json": JSONL,
    "array.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"id": "run 7", "tags": [], "results": ROWS}),
    "columns.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "pandas.json": pd.DataFrame(ROWS).to_json(),
    "no-suffix": JSONL,
    "key-case.jsonl": as_jsonl(ROWS[:2] + [{k.title(): v for k, v in x.items()} for x in ROWS[2:]]),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_other_ways_to_save_the_same_rows(cli, name):
    expected = cli.json("score", save("clean.jsonl", ROWS))["metrics"]
    assert cli.json("score", save(name, SAME_ROWS[name]))["metrics"] == expected


@pytest.mark.parametrize("response", [REUSES, chat(REUSES), chat(REUSES)[1]])
def test_a_json_file_may_be_one_row(cli, response):
    result = cli.json("score", save("a.json", json.dumps({"response": response})))
    assert (result["rows"], mean(result)) == (1, 2)


@pytest.mark.parametrize("chunk", [1, 7, 64])
def test_json_is_read_alike_wherever_the_window_ends(cli, monkeypatch, chunk):
    rows = [
        {"n": -1.5e-7, "ok": False, "x": float("-inf"), "response": "é😀\\" * n} for n in range(40)
    ]
    monkeypatch.setattr(json_rows, "_CHUNK", chunk)
    cli.text("score", save("a.json", json.dumps(rows, indent=1)), "--out", "out.jsonl")
    assert [{name: row[name] for name in rows[0]} for row in load("out.jsonl")] == rows


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_must_be_named(cli, encoding):
    name = save("a.csv", as_csv([{"id": "é", "response": REUSES}]).encode(encoding))
    assert "is not UTF-8 text" in cli.error("score", name)
    assert list(cli.json("score", name, "--encoding", encoding, "--by", "id")["groups"]) == ["é"]


@pytest.mark.parametrize(
    "typed", ['["app", "numpy"]', "['app', 'numpy']", "['app' 'numpy']", "app, numpy", "numpy"]
)
def test_a_list_typed_into_a_cell(cli, typed):
    name = save("a.csv", as_csv([{"response": REUSES, "local_modules": typed}]))
    assert mean(cli.json("score", name)) == 0.5


def test_cells_stay_as_they_were_typed(cli):
    cli.text("score", save("a.csv", "id,response\n007,None\n7,42\nNA,\n"), "--out", "out.jsonl")
    cells = [(row["id"], row["response"]) for row in load("out.jsonl")]
    assert cells == [("007", "None"), ("7", "42"), ("NA", None)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", [{"response": REUSES}, {"response": ""}, {"response": None}, {"id": 1}]),
        ("b.csv", as_csv([{"id": 1, "response": x} for x in (REUSES, "", " ", "")])),
        ("c.csv", as_csv([{"response": x} for x in (REUSES, "", " ", "")])),
    ],
    ids=lambda value: "",
)
def test_an_empty_response_is_scored(cli, name, content):
    outcome = cli("score", save(name, content), "--json")
    assert (json.loads(outcome.out)["rows"], mean(json.loads(outcome.out))) == (4, 0.5)
    assert "3 empty responses, scored as such" in outcome.err


def test_rows_may_differ_in_their_keys_and_types(cli, monkeypatch):
    monkeypatch.setattr(batch, "BATCH_ROWS", 2)
    rows = [
        {"id": 1, "response": REUSES},
        {"id": "1", "response": chat(REUSES)},
        {"id": 1.0, "response": REUSES + "\n\ud800\0", "finish_reason": "length", "stop_reason": 7},
    ]
    result = cli.json("score", save("a.jsonl", rows))
    assert (mean(result), result["prompts"]) == (pytest.approx(5.75 / 3), 1)


GOOD = json.dumps({"response": BY_HAND}) + "\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD * 2 + '{"response": "cut\n' + GOOD, "line 3: the row is not valid JSON"),
        ("b.jsonl", GOOD + '\n{"response": "x"\n' + GOOD, "line 3: the row is not valid JSON"),
        ("c.jsonl", GOOD * 2500 + '{"response": "cu', "line 2501: the row is not valid JSON"),
        ("d.jsonl", GOOD + "INFO done\n", "line 2: expected a JSON object"),
        ("e.json", "[\n" + GOOD, "ends inside its array"),
        ("f.jsonl", GOOD + '{"a":' * 100_000, "line 2: the row cannot be read"),
        ("g.jsonl", GOOD + '\n{"response": 42}', "line 3: A response must be text"),
        ("h.jsonl", GOOD + '{"completion": "x = 1"}', "line 2: the row has 'completion' where"),
        ("i.jsonl", '{"output": "x"}', "columns are: output. Name the right one with --column"),
        (
            "j.csv",
            'id,response\n1,"a\nb"\n2,f(a, b)\n',
            "line 4: the header has 2 columns but the row has 3",
        ),
        (
            "k.csv",
            "id,response\n1,two\nlines\n",
            "line 3: the header has 2 columns but the row has 1",
        ),
        ("l.csv", 'id,response\n1,x\n2,"open\n3,y\n', "line 3: the row's quotes do not match"),
        ("o.csv", "response\nx\n\ny\n", "line 3: a blank line in a table of one column"),
        ("m.csv", "response,id,response\na,1,b\n", "two columns are named 'response'"),
        ("n.csv", "kind;output\nresponse;x\nresponse;y\n", "columns are: kind, output"),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_a_broken_row_is_named(cli, name, content, message):
    assert message in cli.error("score", save(name, content))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_a_row_past_the_limit_is_refused(cli, name):
    rows = [{"id": 1, "response": BY_HAND}, {"id": 2, "response": "word " * 3_300_000}]
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist(rows), name)
    else:
        save(name, as_csv(rows) if name == "a.csv" else rows)
    assert "over the limit of 16,000,000 characters" in cli.error("score", name)


def test_a_very_long_response_is_scored(cli):
    rows = [{"id": 1, "response": REUSES + "\n" + "word " * 400_000}]
    for name in save("a.jsonl", rows), save("a.csv", as_csv(rows)):
        assert mean(cli.json("score", name)) == 2


@pytest.mark.parametrize("label", ["Total", "TOTALS:", " Grand total", "Average"])
def test_a_row_of_totals_is_not_scored_as_an_empty_response(cli, label):
    totals = f"{label},,9,,\r\n"
    assert "looks like a row of totals" in cli.error("score", save("last.csv", CSV + totals))
    # A task may have such an id, and only the end of a table holds totals.
    assert cli.json("score", save("first.csv", f"{HEADER}\r\n{totals}{BODY}"))["rows"] == 10
    assert cli.json("score", save("answered.csv", f"{CSV}{label},,9,x = 1,\r\n"))["rows"] == 10
