"""Rows for the reuse reward's tests, independent of the packaged tasks."""

DEVIATION = {
    "entry_point": "spread",
    "tests": """
assert abs(spread([1, 2, 3, 4, 100]) - 2) < 1e-9
assert abs(spread([1, 2, 3, 10]) - 3) < 1e-9
assert abs(spread([7, 1]) - 3) < 1e-9
assert abs(spread([5, 5, 5]) - 0) < 1e-9
""",
    "solution": "from scipy.stats import iqr\ndef spread(xs):\n    return iqr(xs)",
    "by_hand": """
def spread(xs):
    xs = sorted(xs)
    def at(share):
        place = share * (len(xs) - 1)
        low = int(place)
        high = min(low + 1, len(xs) - 1)
        return xs[low] + (xs[high] - xs[low]) * (place - low)
    return at(0.75) - at(0.25)
""",
    "appropriate_libraries": ["scipy", "numpy"],
}
GOLFED = (
    "def spread(x):x=sorted(x);q=lambda p:x[i:=int(p:=p*~-len(x))]*(1-p%1)+x[i+1]*(p%1);"
    "return q(.75)-q(.25)"
)
REUSES = """
import numpy as np
def spread(xs):
    low, high = np.percentile(xs, [25, 75])
    return float(high - low)
"""
CONTROL = {
    "tests": ["assert total(2, 3) == 5", "assert total(0, 0) == 0"],
    "appropriate_libraries": [],
}
# The library saves next to nothing here.
MEAN = {
    "tests": ["assert mean([1, 2, 6]) == 3", "assert mean([4]) == 4"],
    "solution": "import numpy as np\ndef mean(xs):\n    return float(np.mean(xs))",
    "by_hand": "import math\ndef mean(xs):\n    return math.fsum(xs) / len(xs)",
}


def fenced(*blocks):
    return "".join(f"```python\n{code.strip()}\n```\n" for code in blocks)
