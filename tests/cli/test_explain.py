import json

import pytest

from tests.cli.rows import BY_HAND, IMPORTS, REUSES, answer, as_jsonl, chat, save


def test_the_evidence_stands_under_its_line(cli):
    lines = cli.text("explain", save("answer.md", IMPORTS)).splitlines()
    under = lines[lines.index("  1 | import numpy as np") + 1 : lines.index("  2 | print(3 / 2)")]
    assert any("^ numpy is imported, but" in line for line in under)
    assert "Reward 1 of 2" in lines


def test_evidence_goes_to_its_own_block(cli):
    text = cli.text("explain", stdin=(BY_HAND + REUSES.partition("</think>")[2]).encode())
    first, second = text.split("Block 2 of 2")
    assert "^" not in first
    assert "^ numpy" in second


@pytest.mark.parametrize(
    "content",
    [
        REUSES,
        "\ufeff" + REUSES.replace("\n", "\r\n"),
        json.dumps(chat(REUSES)),
        json.dumps({"id": 1, "Response": REUSES}),
        json.dumps(
            {"object": "text_completion", "choices": [{"text": REUSES, "finish_reason": None}]}
        ),
    ],
    ids=["text", "windows", "messages", "row", "server"],
)
def test_one_response_in_any_form(cli, content):
    assert cli.json("explain", stdin=content.encode())["reward"] == 2
    assert cli.json("explain", save("one.txt", content))["reward"] == 2


def test_json_that_a_model_wrote_is_only_text(cli):
    text = cli.text("explain", stdin=b'{"total": 3}')
    assert 'No Python code was found in the answer. The response:\n  | {"total": 3}' in text


def test_a_row_is_explained_with_its_columns(cli):
    rows = [{"response": REUSES}, {"response": REUSES, "local_modules": "numpy", "prompt": "Add."}]
    name = save("a.jsonl", "\n" + as_jsonl(rows))
    assert cli.text("explain", name, "--row", 2).startswith("a.jsonl, line 3\nPrompt: Add.\n")
    assert cli.json("explain", "-", "--row", 2, stdin=as_jsonl(rows).encode())["reward"] == 0.5
    assert "There is no row 3: a.jsonl has 2" in cli.error("explain", name, "--row", 3)
    assert "Choose one with --row" in cli.error("explain", name)
    assert "Choose one with --row" in cli.error("explain", stdin=as_jsonl(rows).encode())
    assert "for a lone response" in cli.error("explain", name, "--row", 1, "--stop-reason", "stop")


def test_a_lone_response_takes_fields_and_a_stop_reason(cli):
    flags = ["--field", "local_modules=numpy", "--stop-reason", "length"]
    assert cli.json("explain", *flags, stdin=REUSES.encode())["reward"] == 0.25
    flags = ["--reward", "jaccard", "--field", "ground_truth=42"]
    assert cli.json("explain", *flags, stdin=b"42")["reward"] == 1


def test_tests_can_come_from_a_file(cli):
    flags = ["--reward", "tests", "--field", "tests=@" + save("check.py", "assert f() == 1\n")]
    assert (
        cli.json("explain", *flags, stdin=answer("def f():\n    return 1").encode())["reward"] > 0
    )


def test_a_fence_that_is_never_closed_is_given_as_the_cause(cli):
    text = cli.text("explain", stdin=b"Here:\n```python\nimport numpy\nx = numpy.")
    assert "No Python code was found in the answer, as a fence is never closed" in text
