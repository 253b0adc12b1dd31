"""Writes each test's expected value, from what the task's own solution returns."""

import ast
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Set
from numbers import Integral
from pathlib import Path
from typing import Any

_TESTS = re.compile(
    r"^\[([^\]\n]+)\]\n(?:(?!^\[[\w-]+\]\nsplit).)*?^tests = '''\n(.*?)^'''", re.M | re.S
)


def fill(path: Path, again: bool) -> None:
    """Turn bare calls into assertions. With `again`, recompute the existing assertions too."""
    text = path.read_text("utf-8")
    tasks = tomllib.loads(text)

    def filled(found: re.Match[str]) -> str:
        lines = _test_lines(found[1], tasks[found[1]], again)
        return found[0][: found.start(2) - found.start()] + "".join(lines) + "'''"

    path.write_text(_TESTS.sub(filled, text), "utf-8")


def _test_lines(name: str, task: dict[str, Any], again: bool) -> Iterator[str]:
    namespace: dict[str, Any] = {}
    for line in filter(None, task["tests"].split("\n")):
        try:
            statement: Any = ast.parse(line).body[0]
            is_bare = not line.startswith("assert ")
            if is_bare or again:
                call = statement if is_bare else statement.test.args[0]
                source = ast.get_source_segment(line, call) or ""
                if not namespace:  # These are the project's own solutions, so they need no sandbox.
                    exec(f"{task.get('setup', '')}\n{task['solution']}", namespace)
                tolerance = f", {task['tolerance']}" if "tolerance" in task else ""
                line = f"assert matches({source}, {_literal(eval(source, namespace))}{tolerance})"
        except Exception as error:
            print(f"{name}: {line[:80]} raised {error!r}")
        yield line + "\n"


def _literal(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        text = repr(str(value))
        # Three single quotes in a row would end the file's string.
        return f'"{text[1:-1]}"' if '"' not in value else text.replace("\\'", "\\x27")
    if value is None or isinstance(value, bool | bytes):
        return repr(value).replace("\\'", "\\x27")
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(map(_literal, value))) + "}" if value else "set()"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, complex):
        return f"complex({_literal(value.real)}, {_literal(value.imag)})"
    number = float(value)
    if not math.isfinite(number):
        return f'float("{number}")'
    return repr(float(f"{number:.10g}") if abs(number) > 1e-13 else 0.0)
