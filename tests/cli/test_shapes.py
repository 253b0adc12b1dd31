"""Files as servers, batch jobs and datasets write them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from datasets import Dataset, Features, Json, List

from lure_hf import annotate, create_annotator, create_library_reward
from tests.cli.rows import BY_HAND, IMPORTS, REUSES, as_csv, chat, load, mean, save


def scored(cli, rows, *options):
    outcome = cli("score", save("in.jsonl", rows), "--out", "out.jsonl", *options)
    assert outcome.code == 0, outcome.err
    return [row["lure_reward"] for row in load("out.jsonl")], outcome.err


def claude(text, reason="end_turn"):
    content = [{"type": "text", "text": text}]
    message = {"type": "message", "role": "assistant", "content": content, "stop_reason": reason}
    return {"type": "succeeded", "message": message}


def gemini(text, reason="STOP"):
    content = {"role": "model", "parts": [{"text": text}]}
    return {"candidates": [{"content": content, "finishReason": reason}]}


def responses_api(text, status):
    item = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    return {"object": "response", "id": status, "status": status, "output": [item] * bool(text)}


def ollama(reason, **said):
    return {"model": "m", "created_at": "now", "done": True, "done_reason": reason, **said}


FILES = {
    "anthropic": [
        {"custom_id": "a", "result": claude(REUSES)},
        {"custom_id": "b", "result": {"type": "errored", "error": {"type": "error"}}},
        {"custom_id": "c", "result": {"type": "expired"}},
        {"custom_id": "d", "result": claude(REUSES, "max_tokens")},
    ],
    "gemini": [
        {"key": "a", "response": gemini(REUSES)},
        {"key": "b", "error": {"code": 3}},
        {"key": "c", "response": {"promptFeedback": {"blockReason": "SAFETY"}}},
        {"key": "d", "response": gemini(REUSES, "MAX_TOKENS")},
    ],
    "responses": [
        responses_api(REUSES, "completed"),
        responses_api("", "cancelled"),
        responses_api("", "queued"),
        responses_api(REUSES, "incomplete"),
    ],
    "ollama": [
        ollama("stop", thinking="Plan.", response=REUSES.split("\n", 1)[1]),
        *[{"error": "out of memory"}] * 2,
        ollama("length", message=chat(REUSES)[1]),
    ],
    "results in a column": [
        {"prompt": "a", "response": gemini(REUSES)},
        *[{"prompt": "b", "response": None, "error": "timed out"}] * 2,
        {"prompt": "c", "response": {"choices": [{"text": REUSES, "finish_reason": "abort"}]}},
    ],
}


@pytest.mark.parametrize("kind", FILES)
def test_answers_are_scored_and_failures_counted_and_left_out(cli, kind):
    rewards, remarks = scored(cli, FILES[kind])
    assert rewards == [2, 1.75]
    assert "2 failed requests, left out. The first: in.jsonl, line 2" in remarks
    again = cli.json("score", "out.jsonl")
    assert (mean(again), again["rows"]) == (1.875, 2)
    assert cli.json("explain", "in.jsonl", "--row", 2)["reward"] == 1.75
    assert cli.json("explain", stdin=json.dumps(FILES[kind][0]).encode())["reward"] == 2


def test_a_piece_of_a_stream_is_no_answer(cli):
    piece = {**ollama(None, response="import"), "done": False}
    assert "line 1: This is one piece of a stream" in cli.error("score", save("a.jsonl", [piece]))


SHAREGPT = [{"from": "human", "value": IMPORTS}, {"from": "gpt", "value": REUSES}]


@pytest.mark.parametrize(
    "row",
    [
        {"conversations": SHAREGPT},
        {"messages": json.dumps(chat(REUSES))},
        {"completion": json.dumps(chat(REUSES))},
        {"messages": chat({"answer": REUSES})[1:]},
        {"response": [{"role": "model", "parts": [{"text": REUSES}]}]},
        {"response": gemini(REUSES)},
        ollama("stop", message=chat(REUSES)[1]),
        ollama("stop", thinking="Plan.", response=REUSES.split("\n", 1)[1]),
    ],
)
def test_a_shape_is_read_from_every_format_and_by_annotate(cli, row):
    dataset = Dataset.from_list([row] * 2)
    dataset.to_parquet("a.parquet")
    pd.DataFrame([row] * 2).to_csv("a.csv")
    for name in save("a.jsonl", [row] * 2), "a.parquet", "a.csv":
        assert mean(cli.json("score", name)) == 2, name
    for rows in dataset, dataset.to_iterable_dataset():
        for batched in False, True:
            assert [x["lure_reward"] for x in rows.map(annotate, batched=batched)] == [2, 2]


@pytest.mark.parametrize("form", [None, "arrow", "pandas", "numpy"])
@pytest.mark.parametrize("kind", [Json(), List(Json())], ids=["json", "list of json"])
@pytest.mark.parametrize("column", ["messages", "response"])
def test_a_json_column_is_read_in_every_format(form, kind, column):
    dataset = Dataset.from_dict({column: [chat(REUSES), chat(BY_HAND)]}, Features({column: kind}))
    scores = annotate(dataset.with_format(form)[:])["lure_reward"]
    assert np.asarray(scores).tolist() == [2, 0.5]


def test_json_that_a_model_wrote_is_text(cli):
    written = ['[{"role": "admin", "name": "Ann"}]', '[{"a": 1}]', '[{"role": "assistant"']
    assert scored(cli, [{"response": text} for text in written])[0] == [0, 0, 0]
    assert scored(cli, [{"responses": [*written, '["a", "b"]', "[1]"]}])[0] == [0] * 5
    assert scored(cli, [{"completions": "[1, 2]"}, {"completions": '{"a": 1}'}])[0] == [0, 0]


def test_an_unknown_shape_stops_the_command_and_a_path_reads_it(cli):
    rows = [{"out": {"texts": [REUSES, BY_HAND], "why": "length"}, "meta": {"kind": "a"}}] * 2
    name = save("a.jsonl", rows)
    shown = cli.error("score", name, "--column", "response=out")
    assert "line 1" in shown and "{'texts': [text, ...], 'why': text}" in shown
    pd.DataFrame(rows).to_csv("a.csv")
    for path in name, "a.csv":
        assert mean(cli.json("score", path, "--column", "response=out.texts.0")) == 2
    options = ["--column", "response=out.texts", "--column", "stop_reason=out.why"]
    result = cli.json("score", name, *options, "--by", "meta.kind")
    assert (mean(result), result["rows"], list(result["groups"])) == (1, 4, ["a"])
    wrong = cli.error("score", name, "--column", "response=out.txts.0")
    assert "line 1" in wrong and "no 'txts' in {'texts': [text, ...]" in wrong
    assert create_annotator(columns={"response": "out.texts.-1"})(rows[0])["lure_reward"] == 0.5


@pytest.mark.parametrize(
    "samples",
    [
        [REUSES, BY_HAND],
        [chat(REUSES)[1:], chat(BY_HAND)[1:]],
        [chat(REUSES)[1], chat(BY_HAND)[1]],
        [{"text": text, "finish_reason": "stop"} for text in (REUSES, BY_HAND)],
    ],
)
def test_samples_in_one_row_are_clustered_by_it(cli, samples):
    rows = [{"responses": samples, "finish_reasons": ["length", "stop"]}] * 3
    save("a.csv", as_csv([{name: json.dumps(x) for name, x in row.items()} for row in rows]))
    Dataset.from_list(rows).to_parquet("a.parquet")
    assert scored(cli, rows)[0] == [1.75, 0.5] * 3
    for name in "in.jsonl", "out.jsonl", "a.parquet", "a.csv":
        result = cli.json("score", name)
        assert (result["rows"], result["prompts"], mean(result)) == (6, 3, 1.125), name
    assert "line 2, sample 1" in cli.text("explain", "in.jsonl", "--row", 3)


def test_every_turn_keeps_code_that_thanks_would_erase(cli):
    row = {"messages": [*chat(REUSES), *chat("You're welcome!", "Thanks.")]}
    assert scored(cli, [row])[0] == [0]
    assert scored(cli, [row], "--every-turn")[0] == [2]
    assert create_annotator(every_turn=True)(row)["lure_reward"] == 2
    asked = {"messages": [*chat("Yes.", REUSES), *chat("No.")]}
    assert not create_annotator(every_turn=True)(asked)["lure_external_lib_used"]


def test_conversations_with_no_answer_at_all_are_not_a_score_of_zero(cli):
    name = save("a.jsonl", [{"messages": chat("")[:1], "output": REUSES}] * 2)
    assert "--column response=" in cli.error("score", name)


def test_no_output_replaces_an_option_file_or_puts_a_page_over_data(cli):
    name, lists = save("a.jsonl", [{"response": REUSES}]), save("lists.json", '["app"]')
    save("notes.txt", "Mine.")
    option = ["--option", f"local_modules=@{lists}"]
    assert "would overwrite" in cli.error("score", name, *option, "--out", lists)
    assert "would overwrite" in cli.error("compare", name, name, *option, "--html", lists)
    for page in save("old.jsonl", "{}"), "notes.txt", "new.csv":
        assert "in place of data" in cli.error("score", name, "--html", page)
    assert [Path(x).read_text() for x in (lists, "notes.txt")] == ['["app"]', "Mine."]
    for _ in range(2):
        cli.text("score", name, "--html", "page")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("target_lib_used", "appropriate_lib_used"), ("target_libraries", "appropriate_libraries")],
)
def test_lures_later_names_are_steered_to_ours(cli, theirs, ours):
    with pytest.raises(TypeError, match=f"Did you mean '{ours}'"):
        create_library_reward(**{theirs: 1})
    assert f"Did you mean '{ours}'" in cli.error("score", "--sample", "--option", f"{theirs}=1")


def test_a_column_that_is_nearly_a_field_is_pointed_out(cli):
    _, remarks = scored(cli, [{"response": REUSES, "target_libraries": ["numpy"]}])
    assert "appropriate_libraries=target_libraries" in remarks
