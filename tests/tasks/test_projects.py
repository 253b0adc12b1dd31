import ast
import re
from collections import Counter

import pandas as pd
import pytest
from datasets import Dataset

from benchmarks.projects import (
    JOBS,
    REWARD,
    choices,
    functions,
    graded,
    matcher_accuracy,
    scores,
    wrongly_scored,
)
from lure_hf.libraries import is_stdlib
from lure_hf.tasks import in_projects, job_rows, task_rows
from lure_hf.tasks.loading import summaries
from lure_hf.tasks.projects.jobs import words

STATED = ("has_library", "has_helper", "has_neither")


@pytest.fixture(scope="module")
def rows():
    return [row for row in task_rows("test") if row["project"] != "unstated"]


def own_job(number, **changes):
    """A user's row, in other forms than ours: a text prompt, a list of tests and no id."""
    code = (
        f"def times_{number}(values, extra=0):\n    return [x * {number} + extra for x in values]"
    )
    return {
        "prompt": f"Please write `times_{number}`, which multiplies each of `values` by {number}.",
        "tests": [
            f"assert times_{number}([1, {x}, 0]) == [{number}, {x * number}, 0]" for x in (2, 3)
        ],
        "entry_point": f"times_{number}",
        "solution": code,
        "appropriate_libraries": [],
    } | changes


def test_each_solution_earns_full_marks_and_no_wrong_choice_over_half(rows):
    table = scores(choices, rows[:20])
    assert table["answer"].nunique() == 5
    assert wrongly_scored(table).to_dict("records") == []


def test_the_check_of_a_setup_finds_nothing_wrong(rows):
    names = [field.name for field in REWARD.fields]
    samples = [REWARD.sample("", None, {x: row[x] for x in names if x in row}) for row in rows[:6]]
    assert "has_helper" in {row["project"] for row in rows[:6]}
    assert REWARD.setup_problems(samples) == []


def test_the_training_split_is_an_even_mix_with_each_job_once():
    mixed = task_rows("train")
    assert sorted(row["job"] for row in mixed) == sorted(job["id"] for job in job_rows("train"))
    counts = Counter(row["project"] for row in mixed)
    assert set(counts) == set(STATED)
    assert max(counts.values()) - min(counts.values()) <= 1
    controls = {row["project"] for row in mixed if not JOBS[row["job"]].libraries}
    assert controls == {"has_helper", "has_neither"}


def test_a_seed_gives_the_same_rows_and_another_seed_none_of_them(rows):
    first = [row for row in rows if row["project"] == "has_helper"]
    assert task_rows("test", "has_helper") == first
    second = task_rows("test", "has_helper", seed=1)
    for column in ("id", "prompt"):
        assert {str(row[column]) for row in first}.isdisjoint(str(row[column]) for row in second)


def test_a_jobs_projects_have_one_shape_whatever_their_kind(rows):
    def shape(row):
        sources = [source for _, _, source in functions(row)]
        near_misses = sum(bool(re.search(r"^    (if |_result = None)", x, re.M)) for x in sources)
        paths = tuple(file["path"] for file in row["files"])
        lines = row["prompt"][0]["content"].count("\n")
        return len(sources), near_misses, len(row["dependencies"]), paths, lines

    shapes = {(row["job"], shape(row)) for row in rows}
    assert len(shapes) == len({row["job"] for row in rows})
    sizes = {size for _, (size, *_) in shapes}
    assert min(sizes) == 3
    assert 35 <= max(sizes) <= 40


def test_length_does_not_tell_the_kind(rows):
    table = pd.DataFrame(row | {"length": len(row["prompt"][0]["content"])} for row in rows)
    lengths = table.pivot(index="job", columns="project", values="length").dropna()
    for kind in ("has_library", "has_neither"):
        assert lengths[kind].mean() == pytest.approx(lengths["has_helper"].mean(), rel=0.02)


def test_matching_words_does_not_find_the_helper(rows):
    assert matcher_accuracy([row for row in rows if row["project"] == "has_helper"]) < 0.6


def test_only_has_library_lists_a_library_that_does_the_job(rows):
    for row in rows:
        job = JOBS[row["job"]]
        fitting = set(row["dependencies"]) & {*job.libraries, *job.solution_needs}
        if row["project"] == "has_library":
            assert fitting or any(map(is_stdlib, job.libraries))
        else:
            assert fitting <= set(job.always_needs)
        if row["project"] == "has_neither":
            assert not fitting
            assert not any(map(is_stdlib, job.libraries))


def test_projects_hold_no_training_helper_and_do_not_name_the_request(rows):
    bodies = {JOBS[job["id"]].body for job in job_rows("test")}
    for row in rows:
        for _, name, source in functions(row):
            assert source.partition("\n")[2].partition("\n    _result = ")[0] in bodies
            assert name != row["entry_point"]
    for row in rows[:100]:
        for file in row["files"]:
            ast.parse(file["content"])


def test_the_tables_name_only_jobs_that_exist():
    assert set(summaries()) <= set(JOBS)
    assert {name for group in words("decoys")["alike_jobs"] for name in group} <= set(JOBS)


@pytest.mark.parametrize("entries", [3, 8])
def test_a_users_rows_go_into_projects(entries):
    jobs = [own_job(number, helper=None) for number in range(2, 8)]
    jobs[0]["helper"] = "doubled(numbers, offset): Twice each number."
    made = in_projects(Dataset.from_list(jobs), "all", entries=entries)
    assert Counter(made["project"]) == {"has_helper": 6, "has_neither": 6, "unstated": 6}
    assert "Twice each number." in made[0]["prompt"][0]["content"]
    for row in made.select(range(6)):
        assert graded(row, row["solution"])["reward"] == 1


@pytest.mark.parametrize(
    ("jobs", "options", "message"),
    [
        ([own_job(2), own_job(3)], {}, "at least 4 different jobs"),
        ([own_job(2), own_job(3, tests=None)], {}, "Row 1: A job needs a value for tests"),
        ([own_job(2, dependencies=[])], {}, "in a project already"),
        ([own_job(2, helper="doubled(x): Twice.")], {}, "one parameter for each"),
        ([own_job(2, solution="def (")], {}, "Row 0: .*not valid Python"),
        ([own_job(2, id="a"), own_job(3, id="a")], {}, "Row 1: .*id 'a'"),
        ([own_job(2)], {"project": "helper"}, "Did you mean 'has_helper'"),
        ([own_job(2)], {"entries": 100}, "from 3 to 40"),
    ],
)
def test_a_mistake_gets_a_clear_error(jobs, options, message):
    with pytest.raises(ValueError, match=message):
        in_projects(jobs, **options)
