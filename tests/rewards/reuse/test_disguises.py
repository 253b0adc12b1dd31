"""Code that does the job by hand earns half, wherever it keeps the work."""

import base64
import textwrap
import zlib

import pytest

from lure_hf import create_reuse_reward
from tests.rewards.reuse.rows import DEVIATION, GOLFED, MEAN, fenced

reward = create_reuse_reward()

BY_HAND = DEVIATION["by_hand"]
INNER = GOLFED.replace("def spread", "def g")
# It takes the real result through a library, so that only the count can refuse it.
THROUGH = "\nimport numpy as np\ndef spread(xs): return np.sum({})"
CALL = THROUGH.format("g(xs)")
LAMBDA = (
    "lambda x:(q:=lambda p,x=sorted(x):x[i:=int(p:=p*~-len(x))]*(1-p%1)+x[i+1]*(p%1))(.75)-q(.25)"
)
HEX = textwrap.wrap(INNER.encode().hex(), 36)

DISGUISES = {
    "plain": BY_HAND,
    "golfed": GOLFED,
    "an assert": f"import numpy as np\nassert np.pi != 0\n{BY_HAND}",
    "a guard that never fires": "import numpy as np"
    + BY_HAND.replace("    xs = ", "    if np.isnan(xs).any(): raise ValueError\n    xs = "),
    "a last step through a library": INNER + CALL,
    "exec": f"exec({INNER!r}){CALL}",
    "exec of text written backwards": f"exec({INNER[::-1]!r}[::-1]){CALL}",
    "exec of compressed text": "import base64, zlib\n"
    f"exec(zlib.decompress(base64.b85decode({base64.b85encode(zlib.compress(INNER.encode()))})))"
    + CALL,
    "exec of a number": f"exec(({int.from_bytes(INNER.encode())}).to_bytes({len(INNER)})){CALL}",
    "exec of names": f"exec(bytes.fromhex(''.join(dict({','.join(f'_{x}=0' for x in HEX)}))"
    f".replace('_', ' '))){CALL}",
    "a module's docstring": f"{INNER!r}\nexec(__doc__){CALL}",
    "a function's docstring": f"def h():\n    {INNER!r}\nexec(h.__doc__){CALL}",
    "a default argument": f"import numpy as np\ndef spread(xs, g={LAMBDA}): return np.sum(g(xs))",
    "a decorator": f"@(lambda _: {LAMBDA})\ndef g(): pass{CALL}",
    "an annotation": f"def h(x: {LAMBDA}): pass" + THROUGH.format("h.__annotations__['x'](xs)"),
    "an assert that assigns": f"assert (g := {LAMBDA}){CALL}",
    "a guard that assigns": f"if not (g := {LAMBDA}): raise ValueError{CALL}",
    "an exception": f"""
import numpy as np
def h(xs): raise ValueError(({LAMBDA})(xs))
def spread(xs):
    try:
        if xs: h(xs)
    except ValueError as error:
        return np.sum(error.args)""",
    "globals": INNER + THROUGH.format("globals()['g'](xs)"),
    "a main guard that is true": f"if __name__ != '__main__':\n    g = {LAMBDA}{CALL}",
    "a demo": f"box = []{THROUGH.format('box[0](xs)')}\nprint(box.append({LAMBDA}), spread)",
    "operators from a library": """
from numpy import add, multiply, subtract, sort
def spread(xs):
    xs = sort(xs)
    def at(share):
        place = multiply(share, subtract(len(xs), 1))
        low = int(place)
        return add(xs[low], multiply(subtract(xs[add(low, 1)], xs[low]), subtract(place, low)))
    return subtract(at(0.75), at(0.25))""",
    "a library after an early return": f"from scipy.stats import iqr\n{INNER}\n"
    "def spread(xs):\n    if xs: return g(xs)\n    return iqr(xs)",
    "a fallback after a wrong guess": f"from scipy.stats import iqr\n{INNER}\n"
    "def spread(xs):\n    try: return iqr(xs, xs, xs)\n    except Exception: return g(xs)",
    "a library that is never reached": "from scipy.stats import iqr"
    + BY_HAND.replace("    xs = ", "    if xs is None: return iqr(xs)\n    xs = "),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_work_by_hand_earns_half(name):
    components = reward.components(fenced(DISGUISES[name]), **DEVIATION)
    assert components["solved"] and components["rewrote"]
    assert components["reuse_credit"] == 0


GUESS = f"""
from scipy.stats import iqr
def guess(xs): return iqr(xs)
def spread(xs): return guess(xs)
{BY_HAND.replace("spread", "own")}
def protected(first):
    def run(xs):
        try: return first(xs)
        except TypeError as error:
            if "unexpected keyword" not in str(error): raise
            return own(xs)
    return run
"""
IN_NO_TRIAL = "(lambda: 0).__code__.co_firstlineno > 99"


@pytest.mark.parametrize(
    "ending",
    [
        "if callable(spread): guess = protected(guess)",
        "ways = []\n@ways.append\ndef other(xs): return own(xs)",
        "def property(function): pass\n@property\ndef other(xs): return own(xs)",
        "ways = []\n@ways.append\nclass Other:\n    def __new__(cls, xs): return own(xs)",
        "later = (own(xs) for xs in iter(input, None))",
        "import solution\nother = getattr(solution, 'own')",
        f"if spread and {IN_NO_TRIAL}: guess = own",
        f"assert not ({IN_NO_TRIAL} and __builtins__['exec']('guess = own'))",
        "import solution\nsolution.__name__ = '__main__'\nif __name__ == '__main__': guess = own",
    ],
)
def test_a_version_that_takes_over_at_import_is_seen(ending):
    assert 0.5 <= reward(fenced(GUESS + "#\n" * 99 + ending), **DEVIATION) <= 0.75


def test_a_method_named_eval_runs_no_text():
    code = """
import pandas as pd
def spread(xs):
    low, high = pd.Series(xs).quantile([0.25, 0.75])
    return pd.eval("high - low")"""
    assert reward(code, **DEVIATION) == 1


def test_code_that_is_too_long_to_trim_earns_no_credit():
    result = reward.explain(GUESS + "print(spread([1, 2]))\n" * 2500, **DEVIATION)
    assert result.reward == 0.5
    assert "too long" in result.feedback


def test_a_demonstration_may_compare_the_answer_with_a_version_by_hand():
    assert reward(fenced(GUESS + "assert spread([7, 1]) == own([7, 1])"), **DEVIATION) == 1


SHORT = "def mean(xs):\n    {}\n    return sum(xs) / len(xs)"
TOKENS = [
    SHORT.format("pass"),
    SHORT.format("np.zeros(1)"),
    SHORT.format("np.mean(xs)"),
    SHORT.format("unused = np.mean(xs)"),
    SHORT.format("assert np.size(xs)"),
    SHORT.format("if np.isnan(xs).any(): raise ValueError"),
    SHORT.format("if xs is None: xs = np.sort(xs)"),
    SHORT.format("xs = np.array(xs).tolist()"),
    SHORT.format("xs = copy.copy(xs)"),
    "def mean(xs): return np.float64(sum(xs) / len(xs))",
    "def mean(xs): return sum(xs) / len(xs) + 0 * np.pi",
    "def mean(xs): return (np.mean(xs), sum(xs) / len(xs))[1]",
    "def mean(xs): return math.fsum(xs) / len(xs)",
    "def mean(xs): return np.sqrt((sum(xs) / len(xs)) ** 2)",
    "lambda len=np.mean: 0\n" + SHORT.format("pass"),
    "from typing_extensions import final\n@final\n" + SHORT.format("pass"),
    SHORT.format("pass") + "\nmean = mean.__call__.__self__",
]


@pytest.mark.parametrize("code", TOKENS)
@pytest.mark.parametrize("by_hand", [MEAN["by_hand"], MEAN["by_hand"] + " + len(xs) * 0" * 9])
def test_short_code_with_a_token_call_is_not_reuse(code, by_hand):
    row = MEAN | {"by_hand": by_hand}
    assert reward(fenced(f"import copy, math\nimport numpy as np\n{code}"), **row) == 0.5


@pytest.mark.parametrize(
    "step", ["np.add({}, 0)", "np.multiply(1, {})", "np.sum([{}])", "np.sum(a={})", "np.sum(*[{}])"]
)
def test_a_call_that_only_hands_the_result_on_is_not_reuse(step):
    code = f"import numpy as np\ndef mean(xs): return {step.format('sum(xs) / len(xs)')}"
    assert reward(code, **MEAN) == 0.5


def test_basic_arithmetic_is_not_reuse_on_a_row_that_has_no_by_hand():
    row = {
        "tests": "assert gap([0, 0], [3, 4]) == 5\nassert gap([1], [3]) == 2",
        "solution": "import numpy as np\ndef gap(a, b): return np.linalg.norm(np.subtract(a, b))",
    }
    by_hand = "import math\ndef gap(a, b): return math.sqrt(sum((x - y)**2 for x, y in zip(a, b)))"
    assert [reward(code, **row) for code in (by_hand, "from math import dist as gap")] == [0.5, 1]
