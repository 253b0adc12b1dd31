"""The packaged tasks keep the house rules. `python -m scripts.tasks check` checks every one."""

import random

import pytest

from lure_hf.tasks.loading import FILES, read_file
from scripts.tasks.rules import set_problems, task_problems

ROWS = [row for path in FILES for row in read_file(path)]
GOOD = next(row for row in ROWS if row["id"] == "dates-days-between")


def test_a_sample_of_the_tasks():
    assert task_problems(random.Random(0).sample(ROWS, 60)) == []


def test_the_set():
    assert list(set_problems(ROWS)) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"solution": GOOD["solution"].replace(".days", ".days + 1")}, "the solution fails"),
        ({"tests": "\n".join(GOOD["tests"].split("\n")[:8])}, "fewer than 8 tests"),
        ({"tests": GOOD["tests"] + 'days_between("2020-01-01", "2020-01-09")'}, "run fill"),
        ({"prompt": [{"role": "user", "content": "Use a library."}]}, "the prompt says 'library'"),
    ],
)
def test_a_bad_task_is_noticed(change, problem):
    assert problem in " ".join(task_problems([GOOD | change]))


def test_a_job_that_is_set_twice_is_noticed():
    twin = GOOD | {"id": "twin", "entry_point": "twin"}
    assert any("twin: the job repeats" in problem for problem in set_problems([GOOD, twin]))
