"""The row fields that hold tests and projects, in the forms that tables give them."""

from collections.abc import Mapping
from typing import Any

from lure_hf.inputs import checked_switch, is_blank, parsed_cell, plain, text_list
from lure_hf.sandbox import Project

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


def clean_dependencies(value: object) -> tuple[str, ...] | None:
    """Import names. An empty list is kept: it leaves the answer only the standard library."""
    return Project(text_list(value, "dependencies")).dependencies


def clean_files(value: object) -> dict[str, str]:
    """A dict from path to source, also from a list of {"path": ..., "content": ...}."""
    files = parsed_cell(value)
    if isinstance(files, Mapping) and files.keys() == {"path", "content"}:
        # Older releases of datasets hold a list of structs as a struct of lists.
        pairs = list(zip(plain(files["path"]), plain(files["content"]), strict=True))
    elif isinstance(files, Mapping):
        # Arrow gives each row's struct the paths of every row, with None for those that it lacks.
        pairs = [(path, source) for path, source in files.items() if plain(source) is not None]
    elif isinstance(files, list | tuple):
        pairs = [_path_and_source(file) for file in files]
    else:
        pairs = [(None, None)]
    if not all(isinstance(text, str) for pair in pairs for text in pair):
        raise TypeError(
            'files must be a dict from path to source, or a list of {"path": ..., "content": ...}, '
            f"not {value!r:.80}."
        )
    if len(dict(pairs)) < len(pairs):
        raise ValueError("files gives one path twice.")
    return dict(pairs)


def _path_and_source(file: object) -> tuple[Any, Any]:
    match file:
        # The second form is an entry of an Arrow map.
        case {"path": path, "content": source} | [path, source]:
            return path, source
    return None, None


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
