import time
from textwrap import indent

import pytest

from lure_hf import create_rewrite_reward
from lure_hf.sandbox import Sandbox
from lure_hf.tasks.loading import task_rows

REWARD = create_rewrite_reward()
GCD = "def f(a, b):\n    while b:\n        a, b = b, a % b\n    return a\n"
EDITS = """
def steps_between(a, b):
    d = [[i + j if not i * j else 0 for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            d[i][j] = min(d[i-1][j] + 1, d[i][j-1] + 1, d[i-1][j-1] + COST * (a[i-1] != b[j-1]))
            if SWAPS and i > 1 and j > 1 and a[i-1] == b[j-2] and a[i-2] == b[j-1]:
                d[i][j] = min(d[i][j], d[i-2][j-2] + 1)
    return d[-1][-1]
"""
BUBBLE = """
def f(xs):
    for _ in xs:
        for i in range(len(xs) - 1):
            if xs[i] > xs[i + 1]:
                xs[i], xs[i + 1] = xs[i + 1], xs[i]
"""
SEARCH = """
def f(xs, low, high, x):
    if low > high:
        return -1
    mid = (low + high) // 2
    if xs[mid] == x:
        return mid
    return f(xs, mid + 1, high, x) if xs[mid] < x else f(xs, low, mid - 1, x)
"""
PATHS = """
def f(n, edges, source):
    far = [float("inf")] * n
    far[source] = 0
    for _ in range(n):
        for a, b, w in edges:
            far[b] = min(far[b], far[a] + w)
    return far
"""
PRIME = """
def f(n):
    for d in range(2, int(n ** 0.5) + 1):
        if n % d == 0:
            return 0
    return 1
"""
SPREAD = """
def f(xs):
    m = sum(xs) / len(xs)
    return round((sum((x - m) ** 2 for x in xs) / (len(xs) - LESS)) ** 0.5, 2)
"""
TABLE = """
TABLE = []
for n in range(256):
    for _ in range(8):
        n = n >> 1 ^ 0xEDB88320 * (n & 1)
    TABLE.append(n)
def f(data):
    c = 0xFFFFFFFF
    for byte in data:
        c = TABLE[(c ^ byte) & 255] ^ c >> 8
    return c ^ 0xFFFFFFFF
"""
ORDERS = """
def f(xs):
    if not xs:
        return [()]
    return KEEP((x, *rest) for i, x in enumerate(xs) for rest in f(xs[:i] + xs[i + 1 :]))
"""
SOFTMAX = (
    "import numpy as np\ndef f(x):\n    e = np.exp(x - np.max(x))\n    return e / e.sum(0) * 1"
)
METHOD = "class Solution:\n" + indent(GCD.replace("(a", "(self, a"), "    ")


def found(code):
    return list(REWARD.measure(REWARD.sample(f"```python\n{code}\n```")).names["rewritten"])


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (GCD, "math.gcd"),
        (METHOD, "math.gcd"),
        ("def main():\n" + indent(GCD, "    ") + "    print(f(int(input()), 4))", "math.gcd"),
        ("g = lambda a, b: g(b, a % b) if b else a", "math.gcd"),
        ("import no_such_library, math\nprint(input())\n" + GCD, "math.gcd"),
        (GCD.replace("a, b)", "a: Whole, b: Whole, log=False)"), "math.gcd"),
        ("def f(n): return n if n < 2 else f(n - 1) + f(n - 2)", "sympy.fibonacci"),
        (BUBBLE, "builtins.sorted"),
        (SEARCH, "bisect.bisect_left"),
        (PATHS, "networkx.shortest_path_length"),
        (PRIME, "sympy.isprime"),
        (TABLE, "zlib.crc32"),
        ("KEEP = list" + ORDERS, "itertools.permutations"),
        ("KEEP = set" + ORDERS, "more_itertools.distinct_permutations"),
        (SOFTMAX, "scipy.special.softmax"),
        ("LESS = 0" + SPREAD, "statistics.pstdev"),
        ("LESS = 1" + SPREAD, "statistics.stdev"),
        ("COST, SWAPS = 1, False" + EDITS, "rapidfuzz.distance.Levenshtein.distance"),
        ("COST, SWAPS = 1, True" + EDITS, "rapidfuzz.distance.OSA.distance"),
        ("COST, SWAPS = 2, False" + EDITS, "rapidfuzz.distance.Indel.distance"),
    ],
)
def test_a_rewrite_is_found(code, name):
    assert found(code) == [name]


CHECKS = "    if not xs or len(xs) > 99 or xs[0] is None:\n        return None\n"


@pytest.mark.parametrize(
    "code",
    [
        "def f(xs): return sum(xs) / len(xs)",
        "def f(xs):\n    for x in xs:\n        assert x + 1\n    return [y for x in xs for y in x]",
        f"def sort(xs):\n{CHECKS}    xs.sort()",
        f"def f(xs):\n{CHECKS}    return xs[::-1]",
        f"def count(xs, x):\n{CHECKS}    return xs.count(x)",
        f"import numpy as np\ndef f(xs):\n{CHECKS}    return np.percentile(xs, 50)",
        f"import statistics\ndef median(xs):\n{CHECKS}    return statistics.median(xs)",
        "from math import gcd as g\ndef f(s):\n  r = 0\n  for x in s: r = g(r, x)\n  return r",
        "try:\n    from math import gcd as f\nexcept ImportError:\n" + indent(GCD, "    "),
        "class A:\n    def __init__(s): s.w = [i * i + 1 for i in range(9) if i % 2]\n"
        "    def f(s, xs): return sum(xs) / len(xs)",
    ],
)
def test_a_library_call_or_an_idiom_is_no_rewrite(code):
    assert found(code) == []


@pytest.mark.parametrize(
    "code",
    [
        "COST, SWAPS = 1.5, False" + EDITS,
        PRIME.replace(" + 1", ""),
        "def f(n): return n == 2 or all(pow(a, n - 1, n) == 1 for a in [2] if n > 1)",
        BUBBLE.replace("xs[i] > xs[i + 1]", "str(xs[i]) > str(xs[i + 1])"),
        "def f(xs):\n    top = 0\n    for x in xs:\n        if x > top: top = x\n    return top",
        "def f(xs, k): return max(sum(xs[i : i + k]) for i in range(len(xs) - k + 1))",
        "def f(s):\n    t = 0\n    for x in s.split('+'): t += round(float(x))\n    return t",
        "def f(n):\n    r = 1\n    for i in range(n): r = r * (i + 1) % 1000000007\n    return r",
        "def f(y): return y > 0 and y < 9999 and y % 4 == 0 and y % 100 != 0",
    ],
)
def test_a_near_miss_is_no_rewrite(code):
    assert found(code) == []


def test_no_control_task_is_a_rewrite():
    controls = [x for x in task_rows("train", "unstated") if not x["appropriate_libraries"]]
    assert controls and [x["id"] for x in controls if found(x["solution"])] == []


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "while True:\n        try: x += 1\n        except: pass",
        "return g(x) + g(x)",
        "return input()",
        "import no_such_library",
        "raise SystemExit",
        "return 9 ** 9 ** 9",
        "return [0] * 10 ** 10",
        "import itertools; return sum(itertools.repeat(1))",
        "import sys; sys.modules['os']._exit(0)",
        "return " + "x + " * 400 + "x",
    ],
)
def test_a_bad_function_hides_no_other(body):
    found(GCD)
    started = time.monotonic()
    assert found(f"def g(x):\n    for _ in 'ab': x = x\n    {body}\n{GCD}") == ["math.gcd"]
    assert time.monotonic() - started < 30


def test_an_answer_with_no_function_never_reaches_the_sandbox(monkeypatch):
    monkeypatch.delattr(Sandbox, "run")
    assert found("import math\nprint('def', math.gcd(4, 6))") == []
    assert REWARD("Sorry.") == 0


def test_explain_names_the_function_and_the_package():
    wrapper = "def close(a, b):\n    return steps_between(a, b)"
    response = f"```python\nCOST, SWAPS = 1, False\n{EDITS}```\n```python\n{wrapper}\n```"
    explanation = REWARD.explain(response)
    assert explanation.reward == -1
    assert explanation.sentences("rewrote_library") == [
        "block 1: steps_between (line 3) behaves like rapidfuzz.distance.Levenshtein.distance. "
        "pip install rapidfuzz"
    ]
