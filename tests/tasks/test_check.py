"""The packaged reuse tasks pass their check, and the check notices a bad task."""

import pytest

from lure_hf.tasks.loading import FILES, read_file
from scripts.tasks.check import set_problems, task_problems

ROWS = [row for path in FILES for row in read_file(path)]
GOOD = next(row for row in ROWS if row["id"] == "dates-days-between")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_a_task(row):
    assert task_problems(row) == []


def test_the_set():
    assert list(set_problems(ROWS)) == []


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"solution": GOOD["solution"].replace(".days", ".days + 1")}, "solution scores 0"),
        ({"by_hand": GOOD["solution"]}, "by_hand scores 1"),
        ({"tests": "\n".join(GOOD["tests"].split("\n")[:5])}, "fewer than 8 tests"),
        ({"prompt": [{"content": "Use a library."}]}, "the prompt says 'library'"),
        ({"by_hand": GOOD["by_hand"] + "    return 1 + 2 * 3 - 4\n" * 9}, "changes pass its tests"),
    ],
)
def test_a_bad_task_is_noticed(change, problem):
    assert problem in " ".join(task_problems(GOOD | change))


def test_a_job_in_both_splits_is_noticed():
    twin = GOOD | {"id": "twin", "entry_point": "twin", "split": "test"}
    assert any("both splits" in problem for problem in set_problems([GOOD, twin]))
