import json
import re
import shlex
import subprocess
import sys
from itertools import count

import pytest

from lure_hf import create_library_reward, progress
from lure_hf.stats import reward_intervals
from tests.cli.rows import BY_HAND, IMPORTS, REUSES, SAMPLE, answer, chat, mean, save

OWN_REWARDS = """
from lure_hf import Reward, combine_rewards, create_library_reward, create_syntax_reward

both = combine_rewards({"library": create_library_reward(), "syntax": create_syntax_reward()})
number = 3

class Faulty(Reward):
    def measure(self, sample):
        return {}["oops"]

faulty = Faulty({"x": 1})

def heavy(weight=10):
    return create_library_reward(external_lib_used=weight)
"""


def test_the_table_shows_the_figures_and_the_libraries(cli):
    rows = [{"id": n // 2, "response": x} for n, x in enumerate([REUSES, REUSES, IMPORTS, BY_HAND])]
    rows.append({"id": 2, "response": answer("import no_such_thing_at_all")})
    text = cli.text("score", save("a.jsonl", rows))
    assert "5 rows from 3 prompts, clustered by id." in text
    assert re.search(r"^reward +1\.200 +\d\.\d+ to \d\.\d+ +max 2$", text, re.MULTILINE)
    assert re.search(r"^external_lib_used +40\.0% +[\d.]+% to [\d.]+% +1$", text, re.MULTILINE)
    assert "Libraries used (rows)\n  numpy 2\n" in text
    assert "Unknown imports (rows)\n  no_such_thing_at_all 1\n" in text


def test_the_intervals_are_the_public_ones(cli):
    reward = create_library_reward()
    measured = reward.measure_batch(reward.sample(x["response"], x["stop_reason"]) for x in SAMPLE)
    expected = reward_intervals(reward, measured, [row["id"] for row in SAMPLE])
    result = cli.json("score", "--sample")
    assert result["metrics"] == {name: found._asdict() for name, found in expected.items()}


def test_repeating_the_rows_does_not_narrow_the_intervals(cli):
    once = cli.json("score", "--sample")["metrics"]
    for name, found in cli.json("score", save("ten.jsonl", SAMPLE * 10))["metrics"].items():
        assert found == pytest.approx(once[name])


@pytest.mark.parametrize(
    ("columns", "flags", "key", "prompts"),
    [
        ({"id": "aabbccdd", "task_id": "aaaabbbb"}, [], "id", 4),
        ({"Task ID": "aabbccdd", "prompt": "aaaabbbb"}, [], "task_id", 4),
        ({"prompt": [[{"role": "user", "content": x * 99}] for x in "ababcdcd"]}, [], "prompt", 4),
        ({"id": "abcdefgh", "prompt": "aaaabbbb"}, [], "prompt", 2),
        ({"id": "abcdefgh", "prompt": "aaaaaaaa"}, [], "id", 8),
        ({"id": "aaaaaaaa", "prompt": "aaaabbbb"}, [], "id", 1),
        ({"id": [None] * 8, "prompt": "aaaabbbb"}, [], "prompt", 2),
        ({"id": [0, 0, 0, 0, 1, 1, None, ""]}, [], "id", 4),
        ({"id": "aabbccdd", "repo": "aaaabbbb"}, ["--cluster-by", "repo"], "repo", 2),
        ({"question": "aaaabbbb"}, ["--column", "prompt=question"], "question", 2),
        ({}, [], None, 8),
    ],
)
def test_what_tells_prompts_apart(cli, columns, flags, key, prompts):
    rows = [{"response": REUSES} | {x: columns[x][n] for x in columns} for n in range(8)]
    result = cli.json("score", save("a.jsonl", rows), *flags)
    assert (result["clustered_by"], result["prompts"]) == (key, prompts)
    assert (f"clustered by {key}" if key else "independent") in cli.text("score", "a.jsonl", *flags)


def test_a_conversation_holds_its_own_prompt(cli):
    rows = [{"messages": chat(text, question)} for question in "ab" for text in (REUSES, BY_HAND)]
    assert cli.json("score", save("a.jsonl", rows))["prompts"] == 2


def test_each_group_has_the_figures_of_its_rows(cli):
    groups = cli.json("score", "--sample", "--by", "Topic")["groups"]
    assert list(groups) == ["maths", "data", "web", "text"]  # From the highest reward down.
    web = save("web.jsonl", [row for row in SAMPLE if row["topic"] == "web"])
    assert groups["web"]["metrics"] == cli.json("score", web)["metrics"]


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_breakdown_fits_the_terminal(cli, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    text = cli.text("score", "--sample", "--by", "topic")
    assert max(map(len, text.splitlines())) <= width
    assert re.search(r"^data +15 +1\.733 \([\d.]+ to [\d.]+\)", text, re.MULTILINE)


def test_missing_reasoning_is_mentioned_once_with_its_cure(cli):
    name = save("a.jsonl", [{"response": REUSES.split("\n", 1)[1]}] * 3)
    outcome = cli("score", name, "--json")
    assert mean(json.loads(outcome.out)) == 1.75
    assert outcome.err.count("the 0.25 for correct_format") == 1
    assert "--no-require-reasoning" in outcome.err
    lifted = cli("score", name, "--json", "--no-require-reasoning")
    assert (mean(json.loads(lifted.out)), lifted.err) == (2, "")
    assert "reasoning" not in cli("score", "--sample").err


def test_rows_that_were_cut_off_while_reasoning_are_counted(cli):
    rows = [{"response": REUSES.split("\n", 1)[1], "finish_reason": "length"}, {"response": REUSES}]
    assert "In 1 row, the response was cut off" in cli("score", save("a.jsonl", rows)).err


def test_options_and_columns(cli):
    save("a.jsonl", [{"id": "t", "output": REUSES, "ended": "length"}])
    columns = ["--column", "response=output", "--column", "stop_reason=ended"]
    assert mean(cli.json("score", "a.jsonl", *columns, "--option", "external-lib-used=3")) == 3.75
    save("modules.json", '{"t": ["numpy"]}')
    for value in "numpy", '["numpy"]', "app,numpy", "@modules.json":
        result = cli.json("score", "a.jsonl", *columns, "--option", f"local_modules={value}")
        assert mean(result) == 0.25, value


@pytest.mark.parametrize("reward", ["syntax", "quality", "jaccard", "tests"])
def test_the_other_rewards(cli, reward):
    code = "def double(x):\n    return 2 * x"
    shared = {"id": 1, "ground_truth": answer(code), "tests": "assert double(2) == 4"}
    save("a.jsonl", [shared | {"response": answer(code)}, shared | {"response": "No."}])
    result = cli.json("score", "a.jsonl", "--reward", reward, "--html", "page.html")
    assert 0 < mean(result) < result["reward"]["max"]


def test_a_reward_of_the_users(cli):
    save("own_rewards.py", OWN_REWARDS)
    name = save("a.jsonl", [{"response": REUSES}])
    assert "Libraries used (rows)\n  numpy 1" in cli.text(
        "score", name, "--reward", "own_rewards.both"
    )
    assert (
        mean(cli.json("score", name, "--reward", "own_rewards:heavy", "--option", "weight=5")) == 6
    )
    assert "gives int" in cli.error("score", name, "--reward", "own_rewards.number")
    finished = cli.error("score", name, "--reward", "own_rewards.both", "--no-require-reasoning")
    assert "is a finished reward" in finished
    fault = cli.error("score", name, "--reward", "own_rewards.faulty")
    assert re.fullmatch(r"Error: KeyError\('oops'\) at .*own_rewards.py, line \d+", fault)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reward", "libary"], "Did you mean 'library'"),
        (["--reward", "nowhere.reward"], "No module named 'nowhere'"),
        (["--reward", "jaccard"], "--column ground_truth=COLUMN"),
        (["--option", "library_polcy=any"], "Did you mean 'library_policy'"),
        (["--option", "library_policy"], "takes a name, '=' and a value"),
        (["--option", "external_lib_used=much"], "must be a number"),
        (["--column", "respons=x"], "Did you mean 'response'"),
        (["--column", "step=epoch"], "Unknown column for --column step: 'epoch'"),
        (["--by", "topics"], "Did you mean 'topic'"),
        (["--cluster-by", "task"], "Unknown column for --cluster-by"),
        (["--workers", "0"], "--workers must be"),
        (["--encoding", "ansi-ish"], "Unknown encoding"),
        (["a.jsonl"], "give a PATH to score, or else --sample"),
    ],
)
def test_a_mistake_names_its_cure(cli, arguments, message):
    assert message in cli.error("score", "--sample", *arguments)


def test_too_many_groups_are_refused(cli):
    name = save("a.jsonl", [{"id": n, "response": ""} for n in range(1001)])
    assert "more than 1,000 groups" in cli.error("score", name, "--by", "id")


def test_text_from_the_data_cannot_command_the_terminal(cli):
    evil = "[red]\x1b]0;title\x07\x1b[2J\u202e\ud800\nreward 2.000"
    name = save("a.jsonl", [{"kind": evil, "prompt": evil, "response": answer(f"x = 1 # {evil}")}])
    for arguments in ["score", name, "--by", "kind"], ["explain", name]:
        text = cli.text(*arguments)
        assert text.replace("\n", "").isprintable()
        assert "[red]" in text
        assert "\nreward 2.000" not in text
    assert "\x1b" not in cli.error("score", save("b.jsonl", [{evil: 1}]))


@pytest.mark.parametrize("name", ["my run.jsonl", "-it's $(here).jsonl"])
def test_the_suggested_command_explains_the_lowest_row(cli, name):
    save(name, [{"output": text} for text in (REUSES, BY_HAND, IMPORTS)])
    flags = ["--column", "response=output", "--option", "correct_format=0.125", "--every-turn"]
    hint = cli("score", *flags, "--workers", 1, "--", name).err
    assert "the lowest row scored 0.375" in hint
    assert "Reward 0.375 of" in cli.text(*shlex.split(hint.partition("lure-hf")[2]))


def test_a_long_run_shows_progress_on_standard_error(cli, monkeypatch):
    monkeypatch.setattr(progress, "monotonic", count(step=30).__next__)
    outcome = cli("score", "--sample", "--json")
    assert json.loads(outcome.out)["rows"] == 60
    assert outcome.err.startswith("Scored 32 rows\n")


def test_the_time_left_is_right_when_results_come_in_batches(capsys, monkeypatch):
    times = iter([0, 60, 60, 120, 120])
    monkeypatch.setattr(progress, "monotonic", times.__next__)
    with progress.progress_display() as show:
        for done in range(1, 5):
            show(f"{done} done", done / 8)
    assert capsys.readouterr().err == "1 done\n3 done (38%), about 2:30 left\n"


def test_workers_give_the_same_figures(cli):
    name = save("a.jsonl", SAMPLE * 100)
    assert cli.json("score", name, "--workers", "2") == cli.json("score", name, "--workers", "1")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "rich", "jinja2", "fastapi", "pydantic"}),
        (["score", "--sample"], {"datasets", "pandas", "pyarrow", "torch", "evaluate"}),
    ],
)
def test_nothing_heavy_is_imported_without_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "lure_hf", *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "score" in finished.stdout or "reward" in finished.stdout
    assert not unwanted & {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
