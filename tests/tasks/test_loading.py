import pytest

from lure_hf import create_annotator, create_reuse_reward, reuse_tasks
from lure_hf.envs.repair import RepairEnvironment, check_tasks, load_tasks


def test_the_splits():
    train, test = reuse_tasks("train"), reuse_tasks("test")
    assert len(train) > len(set(test["job"])) > 100
    assert set(train["job"]).isdisjoint(test["job"])
    assert train.features == test.features
    assert train[0]["prompt"][0]["role"] == "user"
    assert len(set(test["domain"][:20])) > 7  # So the first few are a fair sample.
    with pytest.raises(ValueError, match="Did you mean 'test'"):
        reuse_tasks("tests")


def test_the_rows_are_ready_for_the_reward():
    rows = (
        reuse_tasks("test", "unstated")
        .select(range(12))
        .map(lambda row: {"response": row["by_hand"]})
    )
    scored = rows.map(create_annotator(create_reuse_reward()))
    expected = [0.5 if libraries else 1 for libraries in rows["appropriate_libraries"]]
    assert list(scored["lure_reward"]) == expected
    assert set(expected) == {0.5, 1}


@pytest.mark.parametrize("form", ["name", "dataset", "jsonl", "parquet"])
def test_the_repair_environment_takes_them(form, tmp_path):
    rows = reuse_tasks("test", "unstated")
    rows.to_json(tmp_path / "tasks.jsonl")
    rows.to_parquet(tmp_path / "tasks.parquet")
    tasks = load_tasks({"name": "test", "dataset": rows}.get(form) or tmp_path / f"tasks.{form}")
    observation = RepairEnvironment(tasks).reset(rows[0]["id"])
    assert observation.code_snippet == rows[0]["by_hand"]
    assert observation.instructions.startswith(rows[0]["prompt"][0]["content"])
    assert {task.rules for task in tasks} == {("reuse",), ("no_library",)}
    assert check_tasks(tasks[:6]) == []


def test_a_task_file_of_format_1_keeps_its_library_rule():
    row = {
        "code": "def mean(xs): return sum(xs) / len(xs)",
        "tests": "assert mean([1, 3]) == 2",
        "rules": "library_needed",
        "solution": None,
    }
    environment = RepairEnvironment(load_tasks([row]))
    environment.reset()
    assert not environment.step(row["code"]).state.solved
    assert environment.step("import numpy\ndef mean(xs): return numpy.mean(xs)").state.solved
