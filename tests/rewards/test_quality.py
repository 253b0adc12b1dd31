import argparse
import ast
import inspect
import pickle

import numpy as np
import pytest
from radon.complexity import cc_visit_ast

from lure_hf import create_quality_reward
from lure_hf.rewards.complexity import highest_complexity

reward = create_quality_reward()
ADD = "```python\ndef add(a, b):\n    return a + b  # the operator\n```"


def branches(count, indent="    "):
    return "".join(f"{indent}if x == {n}:\n{indent}    print(x)\n" for n in range(count))


@pytest.mark.parametrize(("ifs", "expected"), [(1, 1), (4, 1), (5, 0.96), (14, 0.6), (40, 0)])
def test_simplicity_falls_with_complexity(ifs, expected):
    assert reward(f"def f(x):\n{branches(ifs)}") == pytest.approx(expected)


@pytest.mark.parametrize(
    "code",
    [
        "x = input()\n" + branches(14, ""),
        "class A:\n    def f(self, x):\n" + branches(14, " " * 8),
        "def f():\n    class A:\n        def g(self, x):\n" + branches(14, " " * 12),
        f"def f(x):\n{branches(14)}" + "def g(x):\n    return x + 1\n" * 20,
    ],
    ids=["top level", "method", "class in a function", "diluted by simple functions"],
)
def test_complexity_cannot_be_hidden(code):
    assert reward(code) == pytest.approx(0.6)


@pytest.mark.parametrize(
    "code",
    [
        "",
        "pass",
        "x = 1",
        "import numpy",
        "print('hi')",
        "def f(x): ...",
        "def f(x):\n    return None",
        "def f(x):\n    return x",
        "def f(x: int) -> int:\n    raise NotImplementedError(x)",
        "class A(Base):\n    pass",
        "def main():\n    pass\nif __name__ == '__main__':\n    main()",
        "def add(a, b)\n    return a + b",
    ],
)
def test_empty_trivial_or_broken_code_scores_nothing_however_it_is_explained(code):
    assert reward(f"The operator.\n```python\n{code}\n```", keywords=["operator"]) == 0


def test_complexity_matches_radon():
    tree, seen = ast.parse(inspect.getsource(argparse)), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            module = ast.Module([node], [])
            (function,) = cc_visit_ast(module)
            expected = max(found.complexity for found in (function, *function.closures))
            assert highest_complexity(module).paths == expected
            seen.add(expected)
    assert len(seen) > 10


def test_an_expression_too_long_for_radon_is_measured():
    assert reward("def f(a):\n    return " + " + ".join(["a"] * 900)) == 1


@pytest.mark.parametrize(
    ("prose", "keywords", "coverage"),
    [
        ("Changed the Operators.", ["operator"], 1),
        ("Changed the operator.", ["operator", "addition"], 0.5),
        ("An off by one error.", ["off-by-one"], 1),
        ("It is a plus now.", ["addition|plus"], 1),
        ("Now O(n).", ["O(n)"], 1),
        ("I reset it.", ["set"], 0),
        ("", ["operator", "add", "python"], 0),
        ("<think>operator</think>", ["operator"], 0),
        ("The operator.", np.array(["operator"]), 1),
        ("The operator.", "operator, sign", 0.5),
        ("The operator.", '["operator", "sign"]', 0.5),
        ("The base case.", "base case", 1),
    ],
)
def test_keywords_are_looked_for_in_the_prose_alone(prose, keywords, coverage):
    for response in (f"{prose}\n{ADD}", f"{prose}\n{ADD}\n\n{ADD}"):
        assert reward.components(response, keywords=keywords)["keyword_coverage"] == coverage
        assert reward(response, keywords=keywords) == 0.75 + 0.25 * coverage


@pytest.mark.parametrize("keywords", [None, [], "", float("nan")])
def test_a_row_without_keywords_can_score_the_maximum(keywords):
    assert reward(ADD, keywords=keywords) == reward.max_reward == 1


def test_feedback_does_not_name_a_missing_keyword():
    feedback = reward.explain(ADD, keywords=["subtraction"]).feedback
    assert "0 of 1" in feedback
    assert "subtraction" not in feedback


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="keyword_share must be from 0 to 1"):
        create_quality_reward(keyword_share=2)
    with pytest.raises(TypeError, match="keywords"):
        reward(ADD, keywords=3)


def test_it_pickles():
    copy = pickle.loads(pickle.dumps(create_quality_reward(keyword_share=0.5)))
    assert copy(ADD, keywords=["sign"]) == 0.5
