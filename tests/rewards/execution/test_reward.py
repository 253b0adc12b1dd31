import json
import pickle
import warnings

import numpy as np
import pytest

from lure_hf import create_test_reward
from lure_hf.rewards.execution import MissingLibraryWarning
from lure_hf.rows import RowReader

REWARD = create_test_reward()
TESTS = ["assert add(2, 2) == 4", "assert add(1, 2) == 3"]
RIGHT, FLAWED = "def add(a, b): return a + b", "def add(a, b): return a * b"


def fenced(*blocks):
    return "\n\nThen:\n\n".join(f"```python\n{block}\n```" for block in blocks)


def measure(response, **fields):
    return REWARD.measure(REWARD.sample(response, None, {"tests": TESTS, **fields}))


@pytest.mark.parametrize(
    ("response", "share", "block"),
    [
        (RIGHT, 1, 0),
        (fenced(RIGHT, FLAWED), 0.5, 1),
        (fenced(FLAWED, RIGHT, "print(add(1, 2))"), 1, 1),
        (fenced(RIGHT, "from my_module import add\nprint(add(1, 2))"), 1, 0),
        (fenced("from operator import add", "print(add(1, 2))"), 1, 0),
        (fenced(RIGHT, "def add(a, b:"), 1, 0),
        (fenced(RIGHT + "\nif __name__ == '__main__':\n    add(input(), input())"), 1, 0),
        (f"<think>{fenced(RIGHT)}</think>{fenced(FLAWED)}", 0.5, 0),
        ([{"role": "assistant", "content": fenced(RIGHT)}], 1, 0),
    ],
)
def test_the_last_block_that_defines_the_tested_names_runs(response, share, block):
    measurement = measure(response)
    assert (measurement.values["tests_passed"], measurement.block) == (share, block)


def test_the_code_that_runs_holds_what_it_needs_from_other_blocks():
    earlier = (
        "from __future__ import annotations\nimport functools, os\nimport json\nTABLE = {}\n"
        "TABLE['zero'] = 0\nprint(input())\ndef unused(): pass\n"
        "@functools.cache\ndef plus(a: Absent, b): return a + b + TABLE['zero']"
    )
    blocks = ("def plus(a, b): return 0", earlier, "def add(a, b): return same(plus(a, b))")
    response = fenced(*blocks, "def same(x): return x\nprint(add(1, 2))")
    run = REWARD.run(REWARD.sample(response, None, {"tests": TESTS}))
    assert (run.report.share, run.block) == (1, 2)
    assert [word for word in ("json", "input", "unused", "return 0") if word in run.code] == []


def test_the_tested_names_may_be_in_separate_blocks():
    response = fenced("def up(x): return x + 1", "def down(x): return x - 1")
    assert REWARD(response, tests="assert down(up(1)) == 1") == 1


@pytest.mark.parametrize(
    ("response", "feedback"),
    [
        ("I cannot.", "code is missing"),
        (fenced("def add(a, b:"), "not valid Python. SyntaxError"),
        (fenced("def plus(a, b): return a + b"), "the code does not define add."),
        (fenced("1 / 0\n" + RIGHT), "while loading, the code raised ZeroDivisionError on line 1"),
        (fenced(RIGHT + "\nreturn"), "raised SyntaxError"),
        (fenced("import made_up_library_xyz\n" + RIGHT), "raised ModuleNotFoundError"),
        (fenced("def add(a, b): raise ValueError('\\x1b[2J\\ud800')"), "(\\x1b[2J\\ud800)"),
    ],
)
def test_bad_answers_score_nothing_and_say_why(response, feedback):
    measurement = measure(response)
    assert measurement.values == {"tests_passed": 0, "missing_library": False}
    assert feedback in measurement.feedback


@pytest.mark.parametrize(
    "tests", ["\n".join(TESTS), np.array(TESTS), json.dumps(TESTS), repr(TESTS), [*TESTS, None, ""]]
)
def test_tests_are_read_as_tables_hold_them(tests):
    assert REWARD(FLAWED, tests=tests, entry_point=float("nan"), setup=[]) == 0.5


def test_a_real_library_that_is_not_installed_is_reported_once():
    in_one_case = "def add(a, b):\n    if a == 1: import cartopy\n    return a + b"
    with pytest.warns(MissingLibraryWarning, match="(?i)pip install cartopy"):
        assert measure(in_one_case).values == {"tests_passed": 0, "missing_library": True}
    with warnings.catch_warnings(action="error"):
        assert measure(f"import cartopy.crs\n{RIGHT}").values["missing_library"] is True
    assert measure(in_one_case).names == {"missing_libraries": ("cartopy",)}
    with_fallback = f"try: import cartopy\nexcept ImportError: pass\n{RIGHT}"
    assert measure(with_fallback).values == {"tests_passed": 1, "missing_library": False}


GUARDED = "try: import cupy\nexcept ImportError: "
USES = "def add(a, b): return cupy.add(a, b)"


@pytest.mark.filterwarnings("ignore::lure_hf.rewards.execution.MissingLibraryWarning")
@pytest.mark.parametrize(
    ("code", "missing"),
    [
        (f"{GUARDED}pass\ndef add(a, b): return 0", ()),
        (f"{GUARDED}pass\ndef add(a, b): return undefined", ()),
        (f"{GUARDED}import numpy as cupy\ndef add(a, b): return cupy.subtract(a, b)", ()),
        (f"import cupy\n{FLAWED}", ()),
        (f"from cupy.linalg import norm\ndef unused(x): return norm(x)\n{FLAWED}", ()),
        ("import cupy\ndef add(a, b): return cupy.add(a, b) if a == 1 else 0", ()),
        (f"import cupy, made_up_library_xyz\n{USES}", ()),
        (f"import cupy, cartopy\n{USES}", ("cupy",)),
        (f"{GUARDED}pass\n{USES}", ("cupy",)),
        (f"{GUARDED}cupy = None\n{USES}", ("cupy",)),
        (f"{GUARDED}raise RuntimeError('Install CuPy')\n{USES}", ("cupy",)),
        ("from cupy import add", ("cupy",)),
        ("from cupy import *", ("cupy",)),
        ("import cupy\n@cupy.fuse()\ndef add(a, b): return a + b", ("cupy",)),
        (
            "import cupy\ndef add(a, b):\n    try: return cupy.add(a, b)\n    except: pass",
            ("cupy",),
        ),
    ],
)
def test_a_library_is_missing_only_where_that_caused_the_failure(code, missing):
    assert measure(code).names == {"missing_libraries": missing}


def test_a_librarys_data_is_found_in_library_paths_or_else_counted_as_missing(tmp_path):
    pytest.importorskip("nltk")
    words = tmp_path / "nltk_data/corpora/stopwords/english"
    words.parent.mkdir(parents=True)
    words.write_text("the\n")
    code = "from nltk.corpus import stopwords\ndef f(): return stopwords.words('english')"
    tests = "assert f() == ['the']"
    assert create_test_reward(library_paths=[tmp_path / "nltk_data"])(code, tests=tests) == 1
    with pytest.warns(MissingLibraryWarning, match="library_paths"):
        assert measure(code, tests=tests).names == {"missing_libraries": ("nltk_data",)}


def test_setup_problems_name_missing_libraries_and_broken_tests():
    fields = {
        "tests": [TESTS, "import not_installed\nassert f()"],
        "appropriate_libraries": [["NumPy", "python-dateutil>=2", "json", "Cartopy"], None],
    }
    libraries, tests = REWARD.setup_problems(samples_of(["", ""], **fields))
    assert "are not installed: Cartopy." in libraries
    assert tests.startswith("Row 1: The import on line 1")


def test_the_users_mistakes_raise_even_with_no_code_to_run():
    with pytest.raises(ValueError, match="needs a value for 'tests'"):
        REWARD(RIGHT)
    with pytest.raises(TypeError, match="tests must be Python code"):
        REWARD(RIGHT, tests=[{"input": 1, "output": 2}])
    with pytest.raises(ValueError, match="not_installed"):
        REWARD("I cannot.", tests="import not_installed\nassert f()")
    with pytest.raises(ValueError, match="Row 1: The tests must be valid Python"):
        samples_of(["", ""], tests=[TESTS, "assert ("])


@pytest.mark.parametrize(
    "options",
    [
        {"cpu_seconds": 0},
        {"memory_mb": "1G"},
        {"confined": "no"},
        {"missing_library": True},
        {"library_paths": ["no such folder"]},
    ],
)
def test_options_are_checked_at_once(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        create_test_reward(**options)


def samples_of(responses, **fields):
    batch = {"response": responses, **fields}
    return RowReader(REWARD, batch, {}).samples(batch)


def test_a_pickled_reward_measures_a_batch_in_order():
    reward = pickle.loads(pickle.dumps(REWARD))
    samples = samples_of([RIGHT, "", FLAWED] * 3, tests=[TESTS] * 9)
    assert list(map(reward.score, reward.measure_batch(samples))) == [1, 0, 0.5] * 3


def test_explain_lists_each_test():
    sentences = REWARD.explain(FLAWED, tests=TESTS).sentences("tests_passed")
    assert sentences == [
        "test 1: passed",
        "test 2: gave a wrong result. Call: add(1, 2). Expected: 3. Got: 2.",
    ]


@pytest.mark.parametrize(
    ("code", "tests", "shown"),
    [
        (
            FLAWED,
            "for a, c in [(2, 4), (5, 7)]: assert c == add(a, b=2)",
            "add(5, b=2). Expected: 7.",
        ),
        (
            FLAWED,
            "def test():\n    x = add(5, 2)\n    assert x == 7",
            "(5, 2). Expected: 7. Got: 10.",
        ),
        (FLAWED, "n = 7\nassert add(5, 2) <= n", "Expected: add(5, 2) <= n, where n = 7. Got: 10."),
        (
            "import numpy\ndef add(a, b): return numpy.array([a])",
            "from lure_hf.sandbox.matching import matches\nassert matches(add(5, 2), [7])",
            "Call: add(5, 2). Expected: [7]. Got: array([5]).",
        ),
        (
            "class Sums:\n    def add(self, xs): return xs.pop()",
            "import unittest\nclass T(unittest.TestCase):\n"
            "    def test(self): self.assertEqual(Sums().add([5, 2]), 7)",
            "Call: add([5, 2]). Expected: 7. Got: 2.",
        ),
        ("def add(a, b): return {}[a]", "assert add(5, 2) == 7", "7. Got: raised KeyError(5)."),
        ("import os\ndef add(a, b): os._exit(0)", "assert add(5, 2) == 7", "add(5, 2) == 7"),
        ("print(10)", {"inputs": ["5 2"], "outputs": ["7"]}, "'5 2'. Expected: '7'. Got: '10\\n'."),
    ],
)
def test_a_person_sees_what_was_expected_and_the_model_does_not(code, tests, shown):
    explanation = REWARD.explain(code, tests=tests)
    assert shown in explanation.sentences("tests_passed")[0]
    assert "7" not in explanation.feedback
