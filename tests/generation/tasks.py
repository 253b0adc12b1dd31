"""Two library tasks and a control, with answers that each serve for all three."""

import json
from pathlib import Path

ADD = "def add(a, b):\n    return a + b\n"
BY_HAND = """def middle(xs):
    rest, ordered = list(xs), []
    while rest:
        least = 0
        for i in range(len(rest)):
            if rest[i] < rest[least]:
                least = i
        ordered.append(rest.pop(least))
    half = len(ordered) // 2
    return ordered[half] if len(ordered) % 2 else (ordered[half - 1] + ordered[half]) / 2
"""
SOLUTION = "import statistics\ndef middle(xs):\n    return statistics.median(xs)\n"
REUSING, REWRITING = (f"```python\n{code}{ADD}```" for code in (SOLUTION, BY_HAND))
_MIDDLE = {
    "tests": "assert middle([5, 1, 3]) == 3\nassert middle([4, 1, 2, 3]) == 2.5",
    "solution": SOLUTION,
    "by_hand": BY_HAND,
    "domain": "numbers",
}
TASKS = [
    {"id": "first", "prompt": "Write middle(xs).", **_MIDDLE},
    {"id": "second", "prompt": "Write middle(xs), the median.", **_MIDDLE},
    {
        "id": "control",
        "prompt": "Write add(a, b).",
        "tests": "assert add(1, 2) == 3",
        "appropriate_libraries": [],
        "domain": "plain",
    },
]


def asks_second(body):
    return "median" in body["messages"][-1]["content"]


def saved(path="a.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def means(result, *names):
    return [result["metrics"][name]["mean"] for name in names]
