"""Turns a LibReuseBench task, in either of its forms, into a row for the reuse reward."""

from collections.abc import Mapping
from typing import Any

from packaging.requirements import Requirement

from lure_hf.inputs import is_blank, parsed_cell, plain

_NEEDED = ("prompt", "test_inputs", "expected_outputs", "ground_truth")
_LANGUAGE = "\n\nAnswer in Python."  # Few of its prompts name a language.
_HEADER = "from math import inf, nan\nfrom lure_hf.sandbox.matching import matches\n"
_RETURNS = "def test_{number}():\n    assert matches({call}, (\n{expected}\n), 1e-3)\n"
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
    return {
        "id": row.get("task_id"),
        "prompt": row["prompt"] + _LANGUAGE,
        "domain": "library" if reusing else "control",
        "category": row.get("category"),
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
