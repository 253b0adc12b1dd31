import argparse
import ast
import csv
import dataclasses
import inspect
import pickle
import textwrap
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyflakes.checker import Checker

from lure_hf import create_syntax_reward
from lure_hf.rewards.flakes import find_flakes

reward = create_syntax_reward()


def fenced(*blocks):
    return "\n\nThen:\n\n".join(f"```python\n{block}\n```" for block in blocks)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (fenced("def add(a, b):\n    return a + b"), 1),
        ("def add(a, b):\n    return a + b", 1),
        (fenced("import os\nx = 1"), 0.75),
        (fenced("import os, re, sys\nx = 1"), 0.625),
        (fenced("print(missing)"), 0.75),
        (fenced("import os  # noqa\nx = 1"), 0.75),
        (fenced("x = 1\nreturn x"), 0.75),
        (fenced("def add(a, b)\n    return a + b"), 0),
        (fenced("def add(a, b)\n    return a + b", "x = 1"), 0),
        ("", 0),
        ("Sorry", 0),
        (fenced(""), 0),
        (fenced("pass"), 0),
        (fenced("# To do"), 0),
        (fenced('"""A docstring."""'), 0),
        ("<think>" + fenced("x = 1") + "</think>I cannot.", 0),
    ],
)
def test_scores(response, expected):
    assert reward(response) == expected


def test_a_later_block_may_use_what_an_earlier_one_defined():
    assert reward(fenced("import os\ndef f():\n    return 1", "print(f(), os.sep)")) == 1
    assert reward(fenced("print(f())", "def f():\n    return 1")) == 0.75


def test_feedback_and_evidence_name_the_line():
    response = fenced("x = 1", "y = 2\nimport os")
    explanation = reward.explain(response)
    assert explanation.feedback == "pyflakes: line 2: 'os' imported but unused."
    (evidence,) = explanation.components["clean"].evidence
    assert (evidence.block, evidence.lines) == (1, (2,))


def test_weights_and_pickling():
    strict = pickle.loads(pickle.dumps(create_syntax_reward(parses=0, clean=2)))
    assert (reward.max_reward, strict.max_reward, strict("import os")) == (1, 2, 1)


def test_the_environment_cannot_change_a_score(monkeypatch):
    monkeypatch.setenv("PYFLAKES_BUILTINS", "missing")
    assert reward("print(missing)") == 0.75


@pytest.mark.parametrize("module", [argparse, csv, dataclasses, textwrap])
def test_warnings_match_stock_pyflakes(module):
    code = inspect.getsource(module) + "\nimport unused\nprint(undefined)"
    stock = Checker(ast.parse(code)).messages
    expected = sorted((found.lineno, found.message % found.message_args) for found in stock)
    assert {"'unused' imported but unused", "undefined name 'undefined'"} <= {
        x for _, x in expected
    }
    assert [(x.line, x.text) for x in find_flakes([(code, ast.parse(code))])] == expected


@pytest.mark.parametrize(
    "code",
    [
        "a = 1\nx = " + " + ".join(["a"] * 900),
        "x: '\\0' = 1",
        "x: '\\ud800' = 1",
        "x: '1 is 1 or \"\\\\d\"' = 1",
        "x = {0x%s: 1, 0x%s: 2}" % ("f" * 9000, "f" * 9000),  # noqa: UP031
        "def f():\n    return 1\n" * 500,
        "def f(" + ", ".join(f"a{n}" for n in range(5000)) + ", a0): pass",
    ],
    ids=["long sum", "NUL", "surrogate", "parser warning", "huge key", "many warnings", "wide"],
)
def test_code_that_upsets_pyflakes_is_not_clean_and_does_not_raise(code):
    with warnings.catch_warnings(record=True) as caught:
        assert 0.5 <= reward(fenced(code)) < 1
    assert not caught


@given(st.text("ab=:()[]{}'\"%, \n*@"))
def test_any_text_scores_in_range(code):
    assert 0 <= reward(fenced(code)) <= 1
