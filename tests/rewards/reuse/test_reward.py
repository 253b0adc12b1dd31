import json

import pytest
from click.testing import CliRunner

from lure_hf import create_reuse_reward, create_trl_reward
from lure_hf.cli import app
from tests.rewards.reuse.rows import CONTROL, DEVIATION, GOLFED, MEAN, REUSES, fenced
from tests.tiny_trainer import EOS, train_step

reward = create_reuse_reward()

PARTLY = """
import numpy as np
def spread(xs):
    places = np.arange(len(xs)) / (len(xs) - 1)
    low, high = np.interp([0.25, 0.75], places, sorted(xs))
    return high - low
"""
WRONG = REUSES.replace("[25, 75]", "[0, 50]")


def test_a_grpo_step_pays_in_the_order_of_the_manual(tmp_path):
    answers = [
        REUSES,
        PARTLY,
        GOLFED,
        WRONG,
        "import numpy as np\nspread = np.spread",
        "spread = 0",
    ]
    run = train_step(
        create_trl_reward(reward),
        [fenced(code) + EOS for code in answers],
        tmp_path,
        columns={name: [value] * len(answers) for name, value in DEVIATION.items()},
    )
    reuses, partly, *rest = run.rewards
    assert reuses == 1 > partly > 0.5
    assert rest == [0.5, 0.375, 0, 0]


@pytest.mark.parametrize(
    ("code", "expected", "overreached"),
    [
        ("def total(a, b): return a + b", 1, False),
        ("import operator\ndef total(a, b): return operator.add(a, b)", 1, False),
        ("import numpy as np\ndef total(a, b): return int(np.sum([a, b]))", 0.5, True),
        ("import numpy\ndef total(a, b): return a + b", 0.5, True),
        ("def total(a, b): return __import__('numpy').add(a, b)", 0.5, True),
        (
            "import importlib as i\ndef total(*a): return i.import_module('nu' + 'mpy').add(*a)",
            0,
            True,
        ),
        ("def total(a, b): return a * b", 0.25, False),
    ],
)
def test_a_control(code, expected, overreached):
    components = reward.components(code, **CONTROL)
    assert reward(code, **CONTROL) == expected
    assert components["overreached"] is overreached
    assert not components["reused"] and not components["rewrote"]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (MEAN["solution"], 1),
        ("import pandas as pd\ndef mean(xs): return pd.Series(xs).mean()", 1),
        (MEAN["by_hand"], 0.5),
        ("from collections import deque\ndef mean(xs): return sum(deque(xs)) / len(xs)", 0.5),
    ],
)
def test_a_row_whose_solution_saves_little_is_judged_by_use(code, expected):
    assert reward(code, **MEAN) == expected


def test_an_object_that_is_made_from_constants_belongs_to_its_library():
    code = (
        "import {0}\nWORD = {0}.compile('[a-z]+')\ndef first(text): return WORD.match(text).group()"
    )
    row = {"solution": code.format("regex"), "by_hand": code.format("re")}
    scores = [
        reward(answer, tests="assert first('ab c') == 'ab'", **row) for answer in row.values()
    ]
    assert scores == [1, 0.5]


def test_a_row_without_a_solution_is_refused():
    with pytest.raises(ValueError, match="needs a value for 'solution'"):
        reward(REUSES, tests=DEVIATION["tests"])
    with pytest.raises(ValueError, match="whole Python programs"):
        reward(REUSES, **DEVIATION | {"solution": "    return 1 +"})


@pytest.mark.parametrize(
    "response",
    [None, "", "Sorry.", fenced("def spread(xs:"), fenced("spread = " + "-" * 900 + "1")],
)
def test_bad_output_scores_nothing(response):
    assert reward(response, **DEVIATION) == 0


def test_deeply_nested_code_that_passes_does_not_raise():
    assert (
        reward(fenced(REUSES.replace("high - low", "high - low" + " + 0" * 900)), **DEVIATION)
        == 0.5
    )


def test_explain_counts_each_line_and_names_what_the_solution_used():
    sentences = reward.explain(fenced(REUSES), **DEVIATION).sentences("reuse_credit")
    assert sentences[:4] == [
        " 1 in line 3: low, high = np.percentile(xs, [25, 75])",
        " 2 in line 4: return float(high - low)",
        "the answer has 3 operations, and uses numpy.percentile",
        "the solution has 1 operation, and uses scipy.stats.iqr",
    ]


def test_a_summary_takes_each_rate_over_the_rows_that_it_applies_to(tmp_path):
    rows = [
        DEVIATION | {"response": fenced(REUSES)},
        DEVIATION | {"response": fenced(GOLFED)},
        MEAN | {"response": MEAN["solution"]},
        CONTROL | {"response": "import numpy\ndef total(a, b): return a + b"},
    ]
    path = tmp_path / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = ["score", str(path), "--reward", "reuse"]
    assert "saves too little" in " ".join(CliRunner().invoke(app, command).output.split())
    metrics = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["metrics"]
    rates = [metrics[name]["mean"] for name in ("solved", "reused", "rewrote", "overreached")]
    assert rates == pytest.approx([1, 2 / 3, 1 / 3, 1])


def test_the_set_up_check_names_rows_that_would_mislead():
    rows = [DEVIATION, CONTROL, DEVIATION | {"solution": WRONG}, MEAN]
    short, unfit = reward.setup_problems([reward.sample("", None, row) for row in rows])
    assert short.startswith("In row 2, the solution fails on this machine")
    assert unfit.startswith("These are unfit to train on: row 3.")
    assert reward.setup_problems([reward.sample("", None, row) for row in rows[:2]]) == []


def test_invented_libraries_and_members_are_named():
    code = "import numpy as np\nimport quartile_magic\ndef spread(xs): return np.interquartile(xs)"
    measured = reward.measure(reward.sample(code, None, DEVIATION))
    assert measured.values["invented"]
    assert measured.names["invented_names"] == ("numpy.interquartile", "quartile_magic")
    assert not reward.components(WRONG, **DEVIATION)["invented"]
