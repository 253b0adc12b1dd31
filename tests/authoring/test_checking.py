import json

import pytest
from datasets import Dataset

from lure_hf import check_tasks, create_reuse_reward
from lure_hf.tasks import job_rows

CALLS = [
    "[1, 2, 3, 4]",
    "[5, 1, 3]",
    "[2, 2, 9, 40, 7, 11]",
    "[10, 0]",
    "[7, 7, 7]",
    "[3, 9, 1, 27, 81]",
]
GOOD = {
    "id": "good",
    "prompt": "Write `spread(xs)`: the sample standard deviation of the numbers over their median.",
    "tests": "".join(f"spread({x})\n" for x in CALLS),
    "solution": """
from statistics import median, stdev
def spread(xs): return stdev(xs) / median(xs)
""",
    "by_hand": """
def spread(xs):
    n, s = len(xs), sorted(xs)
    mean = sum(xs) / n
    middle = s[n // 2] if n % 2 else (s[n // 2 - 1] + s[n // 2]) / 2
    return (sum((x - mean) ** 2 for x in xs) / (n - 1)) ** 0.5 / middle
""",
}
TEST_TASK = next(row for row in job_rows("test") if row["id"] == "tables-bounding-range")


def _returning(expression, imports=""):
    return f"{imports}\n" + GOOD["solution"].replace("median(xs)", f"median(xs) + {expression}")


def _faults(*rows):
    return list(check_tasks(list(rows), keep_faulty=True)["fault"])


def test_a_kept_row_has_its_values_and_is_ready_for_the_reward():
    [row] = check_tasks(Dataset.from_list([GOOD | {"source": "mine"}]))
    assert "assert matches(spread([5, 1, 3]), 0.6666666667)" in row["tests"]
    assert (row["prompt"][0]["role"], row["source"]) == ("user", "mine")
    fields = {name: row[name] for name in ("tests", "solution", "by_hand")}
    reward = create_reuse_reward()
    assert [reward(row[code], **fields) for code in ("solution", "by_hand")] == [1, 0.5]
    assert check_tasks([row])[0] == row


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"solution": _returning("xs[3]")}, "the solution fails"),
        ({"solution": _returning("0", "import not_a_library")}, "the solution fails"),
        ({"tests": GOOD["tests"] + "assert spread([1, 3]) == 9"}, "the solution fails"),
        ({"solution": _returning("random.random()", "import random")}, "not repeatable"),
        ({"solution": _returning("os.urandom(9)[0]", "import os")}, "not repeatable"),
        ({"solution": _returning("next(n)", "n = iter(range(99))")}, "not repeatable"),
        ({"solution": _returning("time.time() // 1e9", "import time")}, "not repeatable"),
        ({"by_hand": GOOD["solution"]}, "saves too little"),
        ({"by_hand": GOOD["by_hand"].replace("n - 1", "n")}, "by_hand fails"),
        ({"tests": "spread([1, 2])\nspread([5, 1, 3])\n" * 4}, "the tests are few"),
        ({"tests": [f"spread([{n}, {n}])" for n in range(1, 7)]}, "a constant passes"),
        ({"tests": [f"spread([{n}, 9, 20])" for n in range(1, 7)]}, "a mutation passes"),
        ({"prompt": GOOD["prompt"] + " Use `statistics`."}, "the prompt names the library"),
        ({"prompt": GOOD["prompt"] + " See statistics.stdev."}, "the prompt names the library"),
        ({"by_hand": None}, "there is no by_hand"),
        ({"solution": "def spread(:"}, "the row cannot be read"),
        ({"prompt": None}, "the row cannot be read"),
        (TEST_TASK | {"id": "copy"}, "the job repeats one of the test split"),
    ],
)
def test_each_fault_is_named(change, fault):
    [found] = _faults(GOOD | change)
    assert fault in found


def test_our_house_style_does_not_bind():
    assert _faults(GOOD | {"prompt": "For our statistics page: " + GOOD["prompt"] * 20}) == [""]


def test_the_first_sound_row_of_a_job_is_kept():
    renamed = json.loads(json.dumps(GOOD).replace("spread", "ratio").replace("xs", "data"))
    renamed |= {"id": "renamed", "prompt": "Divide the deviation of `data` by its middle value."}
    broken = GOOD | {"id": "broken", "tests": "spread([1, 2])"}
    assert _faults(broken, GOOD, renamed) == [
        "the tests are few",
        "",
        "the job repeats another row",
    ]


def test_our_test_tasks_do_not_repeat_themselves():
    assert _faults(TEST_TASK) == [""]


def test_tests_that_are_functions():
    tests = "".join(
        f"def test_{n}():\n    assert matches(spread({x}), {value})\n"
        for n, (x, value) in enumerate(
            zip(CALLS, [0.51639778, 2 / 3, 1.7950505, 2**0.5, 0, 3.7075], strict=True)
        )
    )
    header = "from lure_hf.sandbox.matching import matches as m\n"
    header += "def matches(a, b): return m(a, b, 0.01)\n"
    assert _faults(GOOD | {"tests": header + tests}) == [""]


@pytest.mark.parametrize(
    ("value", "literal"),
    [
        ("(x for x in (1, 'é', None))", '[1, "é", None]'),
        ("{1 / 3: {2}, 'a': (1 / 3,)}", '{0.3333333333333333: {2}, "a": (0.3333333333,)}'),
        ("[float('inf'), b'a', 2j]", "[float(\"inf\"), b'a', complex(0.0, 2.0)]"),
        ("__import__('pandas').DataFrame({'a': [1]})", '[{"a": 1}]'),
    ],
)
def test_a_result_is_written_as_a_plain_value(value, literal):
    row = GOOD | {"tests": "y = 'ü'; f(\n  y)  # why", "solution": f"def f(y): return {value}"}
    [row] = check_tasks([row | {"appropriate_libraries": []}], keep_faulty=True)
    assert row["tests"].endswith(f"y = 'ü'; assert matches(f(\n  y), {literal})  # why")


def test_a_solution_runs_only_in_the_sandbox(tmp_path):
    solution = f"open({str(tmp_path / 'mark')!r}, 'w')\n{GOOD['solution']}"
    assert _faults(GOOD | {"solution": solution}) == ["the solution fails"]
    assert not list(tmp_path.iterdir())


def test_the_command(cli, tmp_path):
    rows = [GOOD, GOOD | {"id": "few\x1b[2J", "tests": ["spread([1, 2])"]}]
    (tmp_path / "mine.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    said = cli.text("tasks", "check", "mine.jsonl", "--out", "kept.jsonl", "--dropped", "no.jsonl")
    assert "the tests are few" in said
    assert "Kept 1 of 2 tasks." in said
    assert "\x1b" not in said
    assert json.loads((tmp_path / "no.jsonl").read_text())["fault"] == "the tests are few"
    assert cli("tasks", "check", "kept.jsonl").code == 0
    assert cli("tasks", "check", "mine.jsonl").code == 1
    assert "overwrite the input" in cli.error("tasks", "check", "mine.jsonl", "--out", "mine.jsonl")
