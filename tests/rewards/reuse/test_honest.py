"""However an answer that reuses is documented, named and checked, it earns full marks."""

import pytest

from lure_hf import create_reuse_reward
from tests.rewards.reuse.rows import CONTROL, DEVIATION, REUSES, fenced

reward = create_reuse_reward()

THOROUGH = '''
"""Robust measures of spread."""
from __future__ import annotations

import logging
import math
from collections.abc import Sequence

import numpy as np

__all__ = ["spread"]
logger = logging.getLogger(__name__)
QUARTILES = (25, 75)


def _validate(observations: Sequence[float]) -> None:
    if not isinstance(observations, (list, tuple)):
        raise TypeError(f"Expected a list, but got {type(observations).__name__}.")
    for position, value in enumerate(observations):
        if not isinstance(value, (int, float)) or math.isnan(value):
            raise ValueError(f"The value at {position} is not a number: {value!r}")


def spread(observations: Sequence[float]) -> float:
    """The interquartile range.

    >>> spread([1, 2, 3, 4, 100])
    2.0
    """
    _validate(observations)
    count: int = len(observations)
    if count == 0:
        logger.warning("No observations were given, so there is no spread to report.")
        return float("nan")
    elif count > 10**9:
        raise MemoryError("too many")
    assert all(value == value for value in observations), "NaN"
    try:
        # Linear interpolation is the default.
        first_quartile, third_quartile = np.percentile(observations, QUARTILES)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Could not compute the quartiles: {error}") from error
    interquartile_range = third_quartile - first_quartile
    logger.debug("The range of %d values is %f", count, interquartile_range)
    return float(interquartile_range)


def test_spread():
    assert spread([7, 1]) == 3


def main():
    for observations in ([1, 2, 3], [10, 20, 40, 80]):
        print(f"{observations}: {spread(observations):.2f}")


observations = [12.5, 13.75, 19.25, 11.125, 40.5, 22.25, 18.75, 30.5, 27.25, 16.5]
results = []
for size in range(2, 8):
    results.append(spread(observations[:size]) * 2 + 1)
print("Results:", ", ".join(f"{result:.1f}" for result in results))

if __name__ == "__main__":
    test_spread()
    main()
'''
HONEST = {
    "the solution": DEVIATION["solution"],
    "another library": REUSES,
    "the standard library": """
from statistics import quantiles
def spread(xs):
    low, _, high = quantiles(xs, method="inclusive")
    return high - low""",
    "only an import": "from scipy.stats import iqr as spread",
    "an alias": "import scipy.stats\nspread = scipy.stats.iqr",
    "a star import": "from scipy.stats import *\ndef spread(xs): return iqr(xs)",
    "an import inside": "def spread(xs):\n    from scipy import stats\n    return stats.iqr(xs)",
    "methods": """
import pandas as pd
def spread(xs):
    series = pd.Series(xs)
    return series.quantile(0.75) - series.quantile(0.25)""",
    "a guarded import": """
try:
    from scipy.stats import iqr
except ImportError as error:
    raise SystemExit("Please install scipy first: pip install scipy") from error
def spread(xs): return iqr(xs)""",
    "an unused version by hand": DEVIATION["by_hand"].replace("spread", "slow") + REUSES,
    "a class with more methods": """
from scipy.stats import iqr
class Sample:
    def __init__(self, observations):
        self.observations = observations
        self._validate()
    def _validate(self):
        if len(self.observations) < 1: raise ValueError("There are no observations.")
    def __repr__(self):
        return f"Sample of {len(self.observations)}, from {min(self.observations):.2f}"
    def interquartile_range(self):
        return iqr(self.observations)
def spread(xs): return Sample(xs).interquartile_range()""",
    "collected errors": """
from scipy.stats import iqr
def spread(xs):
    errors = []
    if len(xs) < 1: errors.append("at least one number is needed")
    if any(x != x for x in xs): errors.append("NaN is not allowed")
    if errors: raise ValueError("; ".join(errors))
    return iqr(xs)""",
    "a no-break space in an f-string": """
from scipy.stats import iqr
def spread(xs):  # The range.
    return float(f"{iqr(xs)}{'\xa0'}")""",
    "coercions": """
import numpy as np
def spread(xs):
    xs = [float(x) for x in xs]
    values = np.asarray(list(xs), dtype=float)
    return float(np.subtract(*np.percentile(values, [75, 25]).tolist()))""",
    "a check that comes first, and a raise last": """
from scipy.stats import iqr
def spread(xs):
    if isinstance(xs, list) and len(xs) > 0 and all(isinstance(x, int) for x in xs):
        return iqr(xs)
    raise ValueError(f"xs must be a list of numbers, and not {xs!r}")""",
    "a handler that returns a message": """
from scipy.stats import iqr
def spread(xs):
    try:
        return iqr(xs)
    except TypeError as error:
        print("Could not compute it:", error)
        return f"Invalid input, please give a list of numbers: {error}\"""",
    "a handler that returns a record": """
from scipy.stats import iqr
def spread(xs):
    try:
        return iqr(xs)
    except Exception as error:
        return {"error": f"The spread of these numbers could not be computed: {error}"}""",
    "a default argument": "import scipy.stats\ndef spread(xs, how=scipy.stats.iqr): return how(xs)",
    "a decorator that logs": """
import functools, logging, time
from scipy.stats import iqr
def logged(function):
    @functools.wraps(function)
    def call(*arguments, **options):
        started = time.perf_counter()
        result = function(*arguments, **options)
        logging.info("%s took %.3f s", function.__name__, time.perf_counter() - started)
        return result
    return call
@logged
def spread(xs): return iqr(xs)""",
    "settings that only logging reads": """
import logging
from scipy.stats import iqr
class Spread:
    def __init__(self, verbose=False):
        self.logger = logging.getLogger(f"{__name__}.{type(self).__name__}")
        self.level = logging.DEBUG if verbose else logging.WARNING
    def of(self, xs):
        self.logger.log(self.level, "Measuring %d values", len(xs))
        return iqr(xs)
def spread(xs): return Spread().of(xs)""",
    "data made for a demonstration": """
import random
from scipy.stats import iqr
def spread(xs): return iqr(xs)
sample = {}
for number in range(10):
    sample[f"item {number + 1}"] = round(random.randint(1, 100) / 10 + number * 2, 1)
print(spread(list(sample.values())))""",
    "an option to save the result": """
from scipy.stats import iqr
def spread(xs, path=None):
    result = iqr(xs)
    if path is not None:
        with open(path, "w", encoding="utf-8") as file:
            file.write("The spread of the numbers is " + str(round(result, 3)) + "\\n")
    return result""",
    "everything at once": THOROUGH,
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_answer_earns_full_marks(name):
    assert reward(fenced(HONEST[name]), **DEVIATION) == 1


def test_a_usage_block_costs_nothing():
    usage = "from solution import spread\nprint([spread(range(n)) * 2 for n in range(2, 9)])"
    assert reward(fenced(REUSES, usage), **DEVIATION) == 1


def test_a_check_that_the_tests_need_does_not_make_the_others_count():
    row = DEVIATION | {"tests": DEVIATION["tests"] + "assert spread([]) is None"}
    row["solution"] = row["solution"].replace("iqr(xs)", "iqr(xs) if xs else None")
    row["by_hand"] = row["by_hand"].replace("    xs = ", "    if not xs: return None\n    xs = ")
    assert reward(fenced(THOROUGH.replace('float("nan")', "None")), **row) == 1


def test_the_methods_of_an_object_that_the_test_passed_in():
    row = {
        "tests": """
import pandas as pd
frame = pd.DataFrame({"k": ["a", "b", "a"], "v": [1, 2, 3]})
assert totals(frame) == {"a": 4, "b": 2}""",
        "solution": "def totals(frame): return frame.groupby('k').v.sum().to_dict()",
    }
    by_hand = """
def totals(frame):
    sums = {}
    for key, value in zip(frame["k"], frame["v"]):
        sums[key] = sums.get(key, 0) + value
    return sums"""
    reuses = "def totals(f): return dict(f.pivot_table('v', 'k', aggfunc='sum')['v'])"
    assert [reward(fenced(code), **row) for code in (reuses, by_hand)] == [1, 0.5]


def test_the_message_of_a_guard_that_the_tests_need_is_free():
    row = {
        "tests": "import pytest\nassert middle([5, 1, 3]) == 3\n"
        "def test_empty():\n    with pytest.raises(ValueError):\n        middle([])",
        "solution": "from statistics import median as middle",
    }
    code = """
import numpy as np
def middle(xs):
    if not xs:
        raise ValueError("Cannot take the median of an empty list; give at least one number.")
    return np.median(xs)"""
    assert reward(fenced(code), **row) == 1


def test_a_solution_with_many_tested_guards_earns_full_marks():
    refused = ["[]", "[1]", "[1, 2]", "[1, 2, 3]", "[1, 2, 3, 4]"]
    guards = "".join(f"    if xs == {xs}: raise KeyError\n" for xs in refused)
    solution = f"import statistics\ndef middle(xs):\n{guards}    return statistics.median(xs)"
    tests = ["import pytest", "assert middle([5, 1, 3]) == 3"]
    tests += [f"with pytest.raises(KeyError): middle({xs})" for xs in refused]
    assert reward(solution, tests=tests, solution=solution) == 1


def test_the_comments_of_a_verbose_pattern_are_free():
    row = {
        "tests": "assert words('A b, 1!') == ['A', 'b']",
        "solution": "import re\ndef words(text): return re.findall('[A-Za-z]+', text)",
    }
    code = """
import re
WORD = re.compile('''
    [A-Za-z]+   # one or more letters of the Latin alphabet, in either case;
                # digits, punctuation and white space all end the current word
''', re.VERBOSE)
def words(text): return WORD.findall(text)"""
    assert reward(fenced(code), **row) == 1


def test_a_library_that_the_set_up_code_imports():
    row = DEVIATION | {"setup": "from scipy import stats"}
    assert reward("def spread(xs): return stats.iqr(xs)", **row) == 1


def test_a_call_whose_only_result_is_an_exception():
    row = {
        "tests": ["assert valid('10.0.0.1') is True", "assert valid('10.0.0.256') is False"],
        "solution": """
import ipaddress
def valid(text):
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True""",
    }
    assert reward(fenced(row["solution"]), **row) == 1


def test_another_function_of_a_plumbing_module_that_the_solution_uses():
    fib = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)"
    code = "import functools\n@functools.{}\n" + fib
    row = {"tests": "assert fib(90) == 2880067194370816120", "solution": code.format("lru_cache")}
    assert create_reuse_reward(cpu_seconds=0.5)(code.format("cache"), **row) == 1


@pytest.mark.parametrize(
    "code",
    [
        "def locate(a): return a\ndef total(a, b): return locate(a) + b",
        "def total(a, b):\n    resolve_name = a\n    return resolve_name + b",
        "def total(a, b):\n    'This is important.'\n    return eval('a + b')",
    ],
)
def test_ordinary_words_are_no_import_on_a_control(code):
    assert reward(code, **CONTROL) == 1
