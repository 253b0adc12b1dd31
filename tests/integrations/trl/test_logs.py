"""What a run shows, and that its saved table can be scored again."""

import json

import pytest
from click.testing import CliRunner
from datasets import Dataset

from lure_hf import annotate, create_library_reward, create_test_reward, create_trl_reward
from lure_hf.cli import app
from tests.integrations.trl import models
from tests.integrations.trl.models import CALL_LOOKUP, LIBRARY, PLAIN, THOUGHT
from tests.tiny_trainer import EOS, tiny_tokenizer, tiny_trainer, train_step


def using(*libraries):
    calls = {"numpy": "ones(1)", "pandas": "Series()", "yaml": "dump(1)", "your_module": "run()"}
    lines = "".join(f"import {name}\nprint({name}.{calls[name]})\n" for name in libraries)
    return f"{THOUGHT}```python\n{lines}```{EOS}"


def our_metrics(run):
    return {key[5:]: value for key, value in run.metrics.items() if key.startswith("lure/")}


def test_rates_and_table(tmp_path):
    scripts = [using("numpy"), using("numpy", "pandas"), using("yaml"), using("your_module"), "Hm"]
    run = train_step(create_trl_reward(), scripts, tmp_path, columns={"local_modules": ["app"] * 5})
    metrics = our_metrics(run)
    applicable = {name for name in create_library_reward().weights if "appropriate" not in name}
    assert metrics.keys() == {*applicable, "truncated", "top_library_share"}
    assert metrics["external_lib_used"] == pytest.approx(3 / 5)
    assert metrics["unknown_lib_imported"] == pytest.approx(1 / 4)  # Of the rows with code.
    assert metrics["truncated"] == pytest.approx(1 / 5)
    assert metrics["top_library_share"] == pytest.approx(2 / 3)
    table = {column: values[::2] for column, values in run.table.items()}
    assert table["lure/external_used"] == [["numpy"], ["numpy", "pandas"], ["yaml"], [], []]
    assert table["lure/unknown_imports"] == [[], [], [], ["your_module"], []]
    assert table["stop_reason"] == ["stop"] * 4 + ["length"]
    assert table["local_modules"] == ["app"] * 5
    assert "response" not in table


def test_a_rate_is_taken_over_the_rows_that_it_applies_to():
    logged = {}
    create_trl_reward(eos_token_id=0)(
        completions=[using("numpy")] * 4,
        completion_ids=[[0]] * 4,
        appropriate_libraries=[["numpy"], ["pandas"], None, None],
        log_metric=logged.__setitem__,
    )
    assert logged["lure/appropriate_lib_used"] == 0.5


def test_only_the_rates_of_faults_go_unlogged_when_no_completion_has_code():
    def keys(text, **columns):
        logged = []
        loggers = dict.fromkeys(("log_metric", "log_extra"), lambda key, _: logged.append(key))
        adapter = create_trl_reward(eos_token_id=0)
        adapter(completions=[text], completion_ids=[[0]], **loggers, **columns)
        return logged

    with_everything = keys(using("numpy"), local_modules=[["app"]])
    faults = ("lure/unknown_lib_imported", "lure/unknown_member_used")
    assert keys("") == [key for key in with_everything if key not in faults]
    assert len(set(with_everything)) == len(with_everything)


def test_wrapped_rewards_of_one_name_log_apart(tmp_path):
    adapters = [create_trl_reward(), create_trl_reward(columns={"local_modules": "mine"})]
    columns = {"mine": [["numpy"]], "local_modules": [["app"]]}
    wrapped = [lambda adapter=adapter, **call: adapter(**call) for adapter in adapters]
    run = train_step(wrapped, [using("numpy")], tmp_path, columns=columns)
    assert (run.metrics["lure/external_lib_used"], run.metrics["lure_2/external_lib_used"]) == (
        1,
        0,
    )
    assert run.table["local_modules"] == [["app"]] * 2
    assert run.table["lure_2/local_modules"] == [["numpy"]] * 2


def test_a_reward_named_like_its_row_field_keeps_its_scores_in_the_table(tmp_path):
    tests = "assert one() == 1\nassert one() == 2"
    script = f"```python\ndef one(): return 1\n```{EOS}"
    reward = create_trl_reward(create_test_reward())
    table = train_step(reward, [script], tmp_path, columns={"tests": [tests]}).table
    assert (table["tests/reward"], table["tests"]) == ([0.5] * 2, [tests] * 2)


def test_evaluation_set_without_the_training_sets_columns(tmp_path):
    trainer = tiny_trainer(
        create_trl_reward(),
        [using("numpy")],
        tmp_path,
        columns={"local_modules": [["numpy"]]},
        eval_dataset=Dataset.from_dict({"prompt": [[{"role": "user", "content": "Code."}]]}),
        config={"per_device_eval_batch_size": 2},
    )
    trainer.train()
    trainer.evaluate()
    assert trainer.state.log_history[-1]["eval_lure/external_lib_used"] == 1
    assert list(trainer._logs["extra"]["local_modules"]) == [None, None]


SAVED_RUNS = {
    "cut off, nothing opened": lambda: {
        "scripts": [LIBRARY + "\nThis code", using("numpy"), using("numpy")],
        "prompts": ["Code."] * 3,
        "columns": {"local_modules": [None, ["numpy"], []]},
    },
    "template opens reasoning": lambda: {
        "scripts": [LIBRARY + EOS, f"Reuse.</think>{LIBRARY}{EOS}"],
        "tokenizer": tiny_tokenizer(models.OPENS_THINK),
    },
    "special tokens": lambda: {
        "scripts": [f"[THINK]\n{LIBRARY}\n[/THINK]{PLAIN}{EOS}", LIBRARY + "\nThis code"],
        "tokenizer": models.magistral(),
    },
    "tools": lambda: {
        "scripts": [[THOUGHT + CALL_LOOKUP + EOS, code + EOS] for code in (PLAIN, LIBRARY)],
        "tokenizer": models.qwen3(),
        "tools": [models.lookup],
    },
}


@pytest.mark.parametrize("name", SAVED_RUNS)
def test_saved_table_scores_the_same_again(name, tmp_path):
    run = train_step(create_trl_reward(), folder=tmp_path, **SAVED_RUNS[name]())
    assert len(set(run.rewards)) > 1
    saved = Dataset.from_parquet(str(run.table_path), cache_dir=str(tmp_path / "cache"))
    assert list(saved.map(annotate)["lure_reward"]) == run.table["lure"]

    scored = tmp_path / "scored.jsonl"
    result = CliRunner().invoke(app, ["score", str(run.table_path), "--out", str(scored)])
    assert result.exit_code == 0, result.output
    rows = map(json.loads, scored.read_text(encoding="utf-8").splitlines())
    assert [row["lure_reward"] for row in rows] == run.table["lure"]
