import json

import pandas as pd
import pytest

from lure_hf.envs.repair import RepairEnvironment, Task, check_tasks, load_tasks

ROW = {
    "task_id": "Python/0",
    "entry_point": "double",
    "instruction": "Double a number.",
    "declaration": "def double(x):\n",
    "buggy": "    return x * x\n",
    "fixed": "    return x * 2\n",
    "example": "def check(double):\n    assert double(2) == 4\ncheck(double)\n",
    "test": "def check(double):\n    assert double(2) == 4\n    assert double(7) == 14\n",
}
COLUMNS = {
    "code": ["declaration", "buggy"],
    "solution": "declaration+fixed",
    "visible_tests": "example",
}
PLAIN = {"code": "def f(): return 0", "tests": ["assert f() == 1", "assert f() > 0"]}


def test_a_mapped_row_plays_and_counts_a_repeated_test_once():
    tasks = load_tasks([ROW], columns=COLUMNS, difficulty="easy")
    environment = RepairEnvironment(tasks)
    first = environment.reset("Python/0")
    assert (first.instructions, first.difficulty) == ("Double a number.", "easy")
    assert first.test_cases == ["assert double(2) == 4"]
    assert environment.step(first.code_snippet).reward.test_score == 0.5
    assert environment.step(tasks[0].solution).state.solved


def test_no_test_is_shown_unless_a_column_says_so():
    (task,) = load_tasks([PLAIN])
    assert (task.id, task.difficulty, task.test_cases) == ("task-0", "medium", ())
    assert "assert" not in repr(task)


def test_unreadable_visible_tests_are_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="1 of 2 tasks show no tests.*Row 1"):
        tasks = load_tasks([PLAIN, PLAIN | {"visible_tests": "return 1 +"}])
    assert tasks[1].test_cases == ()


def test_every_kind_of_source_gives_the_same_tasks(tmp_path):
    from datasets import Dataset

    frame = pd.DataFrame([ROW])
    (tmp_path / "a.jsonl").write_text(json.dumps(ROW))
    frame.to_parquet(tmp_path / "a.parquet")
    table = frame.rename(columns=str.upper).to_csv(index=False, sep=";")
    (tmp_path / "a.csv").write_text(f"My tasks\n\n{table}", encoding="utf-8-sig")
    expected = list(load_tasks([ROW], columns=COLUMNS))
    for source in (frame, Dataset.from_list([ROW]), *tmp_path.iterdir()):
        assert list(load_tasks(source, columns=COLUMNS)) == expected


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([ROW], {}, "No column named 'code'.*declaration"),
        ([ROW], {"columns": {"cod": "buggy"}}, "Did you mean 'code'"),
        ([ROW], {"columns": {"code": "declaration+bugy"}}, "No column named 'bugy'"),
        ([PLAIN, PLAIN | {"tests": "assert f( == 1"}], {}, "Row 1: In the hidden tests"),
        ([PLAIN, PLAIN | {"tests": None}], {}, "Row 1: The task has no tests"),
        ([PLAIN | {"code": 3}], {}, "code must be text"),
        ([PLAIN | {"difficulty": "interview"}], {}, "Unknown difficulty 'interview'"),
        ([PLAIN | {"rules": "pep-8"}], {}, "Did you mean 'pep8'"),
        ([PLAIN | {"id": 1}, PLAIN | {"id": 1}], {}, "Two tasks have the id '1'"),
        ([], {}, "no rows"),
        ({"train": [PLAIN]}, {}, "give one split"),
    ],
)
def test_mistakes_are_named(rows, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        load_tasks(rows, **options)


def test_check_tasks_finds_what_would_mislead_training():
    right, tests = "def f(): return 1", "assert f() == 1"
    problems = check_tasks(
        [
            Task("sound", code="", tests=tests, solution=right),
            Task("solved", code=right, tests=tests),
            Task("untidy", code="", tests=tests, solution=f"import os\n{right}"),
            Task("broken", code=right, tests=f"import not_installed_xq\n{tests}"),
        ]
    )
    assert [problem.partition(":")[0] for problem in problems] == ["solved", "untidy", "broken"]
    assert "imported but unused" in problems[1]


def test_the_tests_of_a_program_are_refused():
    with pytest.raises(TypeError, match="not inputs and outputs"):
        load_tasks([{"code": "print(1)", "tests": {"inputs": [""], "outputs": ["2"]}}])
