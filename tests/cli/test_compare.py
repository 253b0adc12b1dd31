from pathlib import Path

import pytest

from tests.cli.rows import BY_HAND, REUSES, SAMPLE, answer, as_csv, mean, save

PANDAS = answer("import pandas\nprint(pandas.read_csv('a'))")


def run(name, responses, key="id"):
    return save(name, [{key: x, "response": y} for x, texts in responses.items() for y in texts])


def test_the_sample_improves(cli):
    text = cli.text("compare", "--sample")
    assert "20 prompts paired by id" in text
    assert "The reward is higher: +0.808" in text
    change = cli.json("compare", "--sample")["metrics"]["reward"]
    assert 0 < change["low"] < change["mean"] < change["high"]
    assert change["after"] == pytest.approx(mean(cli.json("score", "--sample")))
    assert change["mean"] == pytest.approx(change["after"] - change["before"])


def test_a_run_does_not_differ_from_itself_in_another_order_and_format(cli):
    names = save("a.jsonl", SAMPLE), save("b.csv", as_csv(SAMPLE[::-1] * 2))
    result = cli.json("compare", *names)
    assert all(x["low"] < x["mean"] == 0 < x["high"] for x in result["metrics"].values())
    assert result["names"]["external_used"] == {"gained": {}, "lost": {}}
    assert "No clear change in reward" in cli.text("compare", *names)


def test_prompts_on_one_side_are_counted_and_left_out(cli):
    before = run("a.jsonl", {1: [BY_HAND], 2: [PANDAS], 3: [PANDAS], 4: [PANDAS]})
    after = run(
        "b.jsonl", {"2": [REUSES] * 3, "1": [REUSES] * 3, "5": [answer("import bs4\nbs4.f()")]}
    )
    result = cli.json("compare", before, after)
    assert result["prompts"] == {"shared": 2, "only_before": 2, "only_after": 1}
    assert mean(result) == 0.75
    assert result["names"]["external_used"] == {
        "gained": {"numpy": {"before": 0, "after": 1}},
        "lost": {"pandas": {"before": 0.5, "after": 0}},
    }
    text = cli.text("compare", before, after)
    assert "2 prompts only before, 1 only after" in text
    assert "numpy 0.0% to 100.0%" in text
    assert "pandas 50.0% to 0.0%" in text


def test_more_samples_of_an_easy_prompt_are_no_improvement(cli):
    before = run("a.jsonl", {"easy": [REUSES], "hard": [BY_HAND]})
    after = run("b.jsonl", {"easy": [REUSES] * 9, "hard": [BY_HAND]})
    assert mean(cli.json("compare", before, after)) == 0


def test_ids_that_are_new_in_each_run_give_way_to_the_prompt(cli):
    for side in "ab":
        save(side, [{"id": side + x, "prompt": x, "response": REUSES} for x in "123"])
    result = cli.json("compare", "a", "b")
    assert (result["clustered_by"], result["prompts"]["shared"]) == ("prompt", 3)


@pytest.mark.parametrize("key", ["id", "other"])
def test_runs_that_cannot_be_paired_say_so(cli, key):
    names = run("a.jsonl", {1: [BY_HAND]}, key), run("b.jsonl", {2: [REUSES]}, key)
    result = cli.json("compare", *names, "--html", "page.html")
    assert (result["paired"], mean(result)) == (False, 1.5)
    assert result["names"]["external_used"]["gained"] == {"numpy": {"before": 0, "after": 1}}
    assert "Not paired" in cli.text("compare", *names)


def test_groups_are_compared_apart(cli):
    save("a.jsonl", [{"id": x, "kind": x, "response": BY_HAND} for x in "abc"])
    save(
        "b.jsonl", [{"id": x, "kind": x, "response": y} for x, y in [("a", REUSES), ("b", BY_HAND)]]
    )
    result = cli.json("compare", "a.jsonl", "b.jsonl", "--by", "kind")
    assert {label: mean(group) for label, group in result["groups"].items()} == {"a": 1.5, "b": 0}
    assert "On one side only\n  c" in cli.text("compare", "a.jsonl", "b.jsonl", "--by", "kind")


def test_missing_reasoning_is_mentioned_once_for_both_runs(cli):
    name = save("a.jsonl", [{"response": "x = 1"}])
    assert cli("compare", name, name).err.count("--no-require-reasoning") == 1


@pytest.mark.parametrize(
    "arguments", [[], ["-", "-"], ["a", "--sample"], ["a", "--json", "--latex"]]
)
def test_a_mistyped_command_is_refused(cli, arguments):
    assert cli("compare", *arguments).code == 2


def test_a_comparison_says_how_many_rows_were_cut_off_and_what_its_rates_mean(cli):
    row = {"id": 1, "response": "def f(): return 1", "tests": "assert f() == 1"}
    row |= {"appropriate_libraries": []}
    runs = save("a.jsonl", [row | {"stop_reason": "length"}]), save("b.jsonl", [row])
    outcome = cli("compare", *runs, "--reward", "reuse", "--html", "c.html")
    for shown in " ".join((outcome.out + outcome.err).split()), Path("c.html").read_text("utf-8"):
        assert "In 1 row of a.jsonl, the response was cut off" in shown
        assert "solved: passes every test" in shown
