"""Turns a LibReuseBench task, in either of its forms, into a row for the reuse reward."""

from collections.abc import Mapping
from typing import Any

from packaging.requirements import Requirement

from lure_hf.inputs import is_blank, parsed_cell, plain

BENCHMARK = "LibReuseBench"
_NEEDED = ("prompt", "test_inputs", "expected_outputs", "ground_truth")
_LANGUAGE = "\n\nAnswer in Python."  # Few of its prompts name a language.
_READ = (*_NEEDED, "task_id", "function_name")
# Each row's tests hold the benchmark's comparison, so that a file of answers stands alone.
_HEADER = """from collections.abc import Iterator, Mapping, Set
from math import inf, nan
from lure_hf.sandbox.matching import matches
def same(actual, expected):
    if callable(getattr(actual, "tolist", None)):
        actual = actual.tolist()
    if isinstance(expected, str):
        return isinstance(actual, str) and actual.split() == expected.split()
    if isinstance(expected, (int, float)) and not isinstance(expected, bool):
        return matches(actual, expected) or (
            abs(expected) < 1e308 and matches(actual, float(expected), 1e-3)
        )
    if not isinstance(expected, (list, tuple, set, dict)):
        return matches(actual, expected, 1e-3)
    if not isinstance(actual, (list, tuple, range, Iterator, Set, Mapping)):
        return matches(actual, expected, 1e-3)
    in_any_order = isinstance(expected, (set, dict)) or isinstance(actual, (Set, Mapping))
    left = list(actual.items() if isinstance(actual, Mapping) else actual)
    for wanted in expected.items() if isinstance(expected, dict) else expected:
        places = range(len(left) if in_any_order else min(len(left), 1))
        place = next((at for at in places if same(left[at], wanted)), None)
        if place is None:
            return False
        del left[place]
    return not left
"""
_RETURNS = "def test_{number}():\n    assert same({call}, (\n{expected}\n))\n"
_RAISES = """def test_{number}():
    try:
        {call}
    except Exception:
        return
    assert False, "no exception was raised"
"""


def is_libreusebench(row: Mapping[str, Any]) -> bool:
    return is_blank(row.get("tests")) and not is_blank(row.get("test_inputs"))


def from_libreusebench(row: Mapping[str, Any]) -> dict[str, Any]:
    if lacking := [name for name in _NEEDED if is_blank(row.get(name))]:
        raise ValueError(f"A LibReuseBench task needs {' and '.join(lacking)}.")
    inputs, outputs, truth = (_nested(row, name) for name in _NEEDED[1:])
    if len(inputs) != len(outputs):
        raise ValueError(f"It has {len(inputs)} test_inputs but {len(outputs)} expected_outputs.")
    by_hand, reusing = truth.get("gold_stdlib"), truth.get("gold_extlib")
    packages = [Requirement(x).name for x in plain(truth.get("gold_extlib_packages")) or ()]
    function = row.get("function_name")
    own = {x: cell for x, cell in row.items() if x not in _READ and not is_blank(cell)}
    return {
        "domain": "library" if reusing else "control",  # Unless it has a domain of its own.
        **own,
        "benchmark": BENCHMARK,
        "id": row.get("task_id"),
        "prompt": row["prompt"] + _LANGUAGE,
        "tests": (
            _function_tests(function, inputs, outputs)
            if function
            else {"inputs": inputs, "outputs": outputs, "strip": True}
        ),
        "entry_point": function,
        "solution": reusing or by_hand,
        "by_hand": by_hand,
        # An empty list marks a control, so a library task that names no package has none.
        "appropriate_libraries": (packages or None) if reusing else [],
    }


def _nested(row: Mapping[str, Any], name: str) -> Any:
    """A CSV file holds a list or a dict as text."""
    value, kind = parsed_cell(row[name]), dict if name == "ground_truth" else list
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")
    return value


def _function_tests(function: str, inputs: list[str], outputs: list[str]) -> str:
    tests = [
        (_RAISES if expected.strip() == "!raises" else _RETURNS).format(
            number=number, call=f"{function}(*{arguments.strip()})", expected=expected
        )
        for number, (arguments, expected) in enumerate(zip(inputs, outputs, strict=True), 1)
    ]
    return _HEADER + "".join(tests)
