"""The row fields that hold tests, in the forms that data sets and typed cells give them."""

from collections.abc import Mapping
from typing import Any

from lure_hf.inputs import checked_switch, is_blank, parsed_cell, plain

_PLURALS = {"input": "inputs", "output": "outputs"}


def clean_tests(value: object) -> str | tuple[str, ...] | dict[str, Any]:
    """Python code, or a program's "inputs" and "outputs"."""
    value = parsed_cell(value)  # No test is a bare list or mapping, so such text is a typed cell.
    if isinstance(value, list | tuple) and value and all(isinstance(x, Mapping) for x in value):
        # One mapping for each case, as LiveCodeBench has them.
        keys = {key for case in value for key in case}
        value = {_PLURALS.get(key, key): [case.get(key) for case in value] for key in keys}
    return _program_cases(value) if isinstance(value, Mapping) else _code("tests", value)


def clean_setup(value: object) -> str:
    code = _code("setup", value)
    return code if isinstance(code, str) else "\n".join(code)


def clean_entry_point(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"entry_point must be a function's name, not {value!r}.")
    return value.strip()


def _code(field: str, value: object) -> str | tuple[str, ...]:
    value = parsed_cell(value)
    if isinstance(value, str):
        return value
    pieces: list[Any] = (
        [plain(piece) for piece in value] if isinstance(value, list | tuple) else [value]
    )
    for piece in pieces:
        if not isinstance(piece, str | None):
            raise TypeError(
                f"{field} must be Python code, as a string or a list of strings, not "
                f"{type(piece).__name__}. Write each case as a line such as 'assert f(1) == 2'."
            )
    return tuple(piece for piece in pieces if not is_blank(piece))


def _program_cases(cases: Mapping[Any, Any]) -> dict[str, Any]:
    if "inputs" not in cases or "outputs" not in cases:
        raise TypeError(
            'tests must be Python code, or a program\'s {"inputs": [...], "outputs": [...]}, '
            f"not a mapping with the keys {sorted(map(str, cases))}."
        )
    kinds = plain(cases.get("testtype")) or ()
    if not is_blank(plain(cases.get("fn_name"))) or any(kind != "stdin" for kind in kinds):
        raise TypeError(
            "These tests' inputs are a function's arguments, not a program's standard input. "
            "Write each case as a line such as 'assert f(1) == 2'."
        )
    texts = {key: _texts(key, plain(cases[key])) for key in ("inputs", "outputs")}
    return {**texts, "strip": checked_switch("strip", plain(cases.get("strip")) or False)}


def _texts(key: str, cases: object) -> tuple[str, ...]:
    """Each case's text. APPS gives some as lists of lines."""
    if not isinstance(cases, list | tuple):
        raise TypeError(f'The tests\' "{key}" must be a list of strings, not {cases!r:.80}.')
    texts = []
    for case in map(plain, cases):
        lines = case if isinstance(case, list | tuple) else [case]
        if not all(isinstance(line, str) for line in lines):
            raise TypeError(
                f'tests must be Python code, or have strings as their "{key}", not {case!r:.80}.'
            )
        texts.append("\n".join(lines))
    return tuple(texts)
