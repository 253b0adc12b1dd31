"""A summary says what its figures rest on, and warns where a good score may mislead."""

import re
from pathlib import Path

import pytest

from lure_hf.report.text import distinct_labels
from tests.cli.rows import BY_HAND, REUSES, SAMPLE, answer, mean, save


def test_rates_are_also_given_among_the_rows_with_python(cli):
    texts = [REUSES, REUSES, answer("def f(:"), "<think>Hm.</think>Use Rust.", "```js\nf()\n```"]
    name = save("a.jsonl", [{"id": n, "response": text} for n, text in enumerate(texts)])
    result = cli.json("score", name)
    assert (mean(result, "passes_syntax_check"), result["counts"]["no_code"]) == (0.4, 2)
    assert mean(result["with_code"], "passes_syntax_check") == pytest.approx(2 / 3)
    text = cli.text("score", name, "--html", "a.html")
    assert re.search(r"passes_syntax_check +40.0%.* 66.7%", text)
    for shown in text, Path("a.html").read_text("utf-8"):
        assert "No Python in 2 of 5 rows." in shown
    change = cli.json("compare", name, name)["with_code"]["metrics"]["passes_syntax_check"]
    assert change["after"] == pytest.approx(2 / 3)
    assert "with Python" not in cli.text("score", save("b.jsonl", [{"response": REUSES}]))


def test_a_summary_says_which_rows_a_component_applies_to(cli):
    rows = [{"response": REUSES, "appropriate_libraries": x} for x in (["numpy"], None, None)]
    name = save("a.jsonl", rows)
    assert cli.json("score", name)["applies_to"]["appropriate_lib_used"] == 1
    assert "These apply to only 1 row: appropriate_lib_used" in cli.text("score", name)
    assert "no row to apply to: appropriate_lib_used" in cli.text("score", "--sample")


@pytest.mark.parametrize("name", ["gemini_filter", "vertex_batch", "vllm_batch"])
def test_a_failed_or_filtered_request_is_counted_and_left_out(cli, name):
    result = cli.json("score", Path(__file__).with_name("failed_requests") / f"{name}.jsonl")
    assert (result["rows"], mean(result), result["counts"]) == (1, 2, {"failed_request": 1})


def test_a_filter_is_not_taken_for_the_token_limit(cli):
    name = save("a.jsonl", [{"response": REUSES, "finish_reason": "content_filter: RECITATION"}])
    (note,) = cli.json("score", name)["notes"]
    assert "a filter" in note


def test_tool_calls_without_code_bring_advice_to_give_the_diff(cli):
    call = {"type": "function", "function": {"name": "edit", "arguments": "{}"}}
    message = {"role": "assistant", "content": "Done."}
    rows = [{"response": [message | {"tool_calls": calls}]} for calls in ([call], None, [])]
    result = cli.json("score", save("a.jsonl", rows))
    assert result["counts"].items() >= {"no_code": 3, "tool_calls": 1}.items()
    assert "give its diff" in " ".join(result["notes"])


def with_code(code_for):
    return [
        row | {"response": answer(code_for(n)), "stop_reason": "stop"}
        for n, row in enumerate(SAMPLE)
    ]


@pytest.mark.parametrize(
    ("code_for", "warnings"),
    [
        (lambda n: "import numpy\nnumpy.ones(1)", ["the same answer", "use numpy"]),
        (lambda n: f"import numpy\nnumpy.ones({n})", ["use numpy"]),
        (lambda n: "print(1)", ["the same answer"]),
        (lambda n: f"import zq_fast_{n % 9}\nprint({n})", ["Invented names rose from 1.7% to 100"]),
        (lambda n: f"print({n // 3})", []),
    ],
)
def test_a_comparison_warns_of_collapse_and_invention(cli, code_for, warnings):
    runs = save("a.jsonl", SAMPLE), save("b.jsonl", with_code(code_for))
    found = cli.json("compare", *runs)["warnings"]
    assert len(found) == len(warnings)
    assert all(part in sentence for part, sentence in zip(warnings, found, strict=True))
    assert cli.text("compare", *runs, "--html", "a.html").count("Warning:") == len(warnings)
    assert Path("a.html").read_text("utf-8").count("<b>Warning.</b>") == len(warnings)


def test_one_run_can_show_a_collapse_but_a_library_that_both_runs_use_is_none(cli):
    name = save("a.jsonl", with_code(lambda n: f"import numpy\nnumpy.ones({n})"))
    assert "Warning: 100% of the rows use numpy" in cli.text("score", name)
    assert cli.json("compare", name, name)["warnings"] == []
    assert cli.json("compare", "--sample")["warnings"] == []


def test_checkpoints_are_told_apart_and_ranked(cli):
    folder = "/scratch/experiments/library-reuse/qwen3-8b-grpo/checkpoint-"
    texts = {"100": BY_HAND, "1000": REUSES, "500": answer("import numpy")}
    name = save("a.jsonl", [{"model": folder + x, "response": text} for x, text in texts.items()])
    text = cli.text("score", name, "--by", "model", "--html", "a.html")
    for shown in text, Path("a.html").read_text("utf-8"):
        assert re.findall(r"\.\.\.checkpoint-(\d+)", shown)[:3] == ["1000", "500", "100"]


@pytest.mark.parametrize(
    "texts",
    [
        [f"{'a/' * 30}{run}/{'b/' * 30}" for run in ("one", "two")] + ["base"],
        ["x" * 900 + middle + "x" * 900 for middle in "ab"],
        ["a b", "a\nb"],
    ],
)
def test_no_two_labels_are_alike(texts):
    assert len(set(distinct_labels(texts).values())) == len(texts)
