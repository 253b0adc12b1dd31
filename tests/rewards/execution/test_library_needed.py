import pytest

from lure_hf import create_test_reward

TESTS = ["assert total([1, 2]) == 3", "assert total([4, 5, 6]) == 15"]
REWARD = create_test_reward(library_needed=1.0)


def needed(body, head="import numpy as np"):
    values = REWARD.components(f"{head}\ndef total(xs):\n    {body}", tests=TESTS)
    assert values["tests_passed"] == 1
    return values["library_needed"]


@pytest.mark.parametrize(
    "body",
    [
        "return np.sum(xs)",
        "return int(np.array(xs).sum())",
        "return np.cumsum(xs).tolist()[-1]",
        "return np.ones(len(xs)) @ xs",
        "from numpy import add; return add.reduce(xs)",
    ],
)
def test_code_that_relies_on_a_library_needs_it(body):
    assert needed(body) is True


@pytest.mark.parametrize(
    "body",
    [
        "return sum(xs)",
        "np.zeros(1); return sum(xs)",
        "unused = np.array(xs).reshape(-1)[0] * 2; print(f'{unused:.2f}'); return sum(xs)",
        "a, b = np.zeros(2); return sum(xs)",
        "return sum(xs) + np.zeros(1)[0]",
        "return sum(xs) + int(np.zeros(1).sum())",
        "return int(np.int64(sum(xs)))",
        "return np.int64(sum(xs))",
        "return np.array([sum(xs)]).tolist()[0]",
        "return sum(np.array(xs))",
        "assert np.zeros(1).size == 1; return sum(xs)",
        "return None if isinstance(xs, np.ndarray) else sum(xs)",
        "with np.errstate(all='ignore'): return sum(xs)",
        "return np.vectorize(lambda x: x)(sum(xs))",
    ],
)
def test_pointless_use_is_not_needed(body):
    assert needed(body) is False


@pytest.mark.parametrize(
    "head",
    [
        "from numpy.linalg import *\nnorm([1])",
        "import numpy.linalg\nclass Odd(numpy.ndarray): size: numpy.ndarray | None",
        "import numpy\ntry: from not_installed import sum\nexcept ImportError: pass",
        "try: from numpy import nothing as sum\nexcept ImportError: pass",
        "from math import fsum as sum",
    ],
)
def test_no_way_of_importing_makes_a_library_needed(head):
    assert needed("return sum(xs)", head) is False


def test_the_set_up_code_keeps_its_real_libraries():
    setup = "import numpy as np\ndef helper(xs): return np.sum(xs)"
    answer = "import numpy as np\ndef total(xs): return helper(xs)"
    assert REWARD(answer, tests=TESTS, setup=setup) == 1


def test_it_takes_every_test_passing():
    values = REWARD.components("import numpy as np\ntotal = lambda xs: np.sum(xs[:2])", tests=TESTS)
    assert values == {"tests_passed": 0.5, "missing_library": False, "library_needed": False}


def test_it_is_measured_only_when_weighted():
    assert "library_needed" not in create_test_reward().components("x = 1", tests=TESTS)
    assert (create_test_reward().max_reward, REWARD.max_reward) == (1, 2)
