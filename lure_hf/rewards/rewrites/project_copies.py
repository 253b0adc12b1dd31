"""Finds the new functions that behave like one that the project already has."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from lure_hf.analysis.nodes import find_nodes, last_name
from lure_hf.parsing.repository import module_of
from lure_hf.parsing.syntax import parse
from lure_hf.sandbox import Limits, Project, Sandbox, read_suite

_LIMITS = Limits(cpu_seconds=20, wall_seconds=20, disk_mb=1)
_IS_TEST = re.compile(r"(?:^|/)(?:tests?/|tests?[_.]|conftest\.)|_test\.py$").search
_MOST_EXAMPLES = 8


def find_originals(
    new: list[tuple[str, str]], files: Mapping[str, str], sandbox: Sandbox
) -> list[str | None]:
    """For each path and function, its original as `module:name`, "" for none, or None on failure."""
    modules = {}
    for path, text in files.items():
        with suppress(ValueError):  # It cannot be imported.
            if path.endswith(".py") and not _IS_TEST(path):
                name = module_of(path, files)
                Project(files={_path_of(name, path): text})
                modules[name] = _path_of(name, path), text
    names = [f"{module_of(path, files)}:{function}" for path, function in new]
    known = [f"{x}:{y}" for x in modules for y in re.findall(r"(?m)^def (\w+)", modules[x][1])]
    originals = [x for x in known if x not in names and "__main__" not in x]
    inputs = json.dumps([originals, _examples(files, {x.partition(":")[2] for x in known})])
    driver = (
        f"import json, project_probes\noriginals, examples = json.loads({inputs!r})\n"
        "examples = {name: list(map(tuple, calls)) for name, calls in examples.items()}\n"
        "def probe(name): project_probes.probe(name, originals, examples)"
    )
    sandbox = replace(sandbox, limits=_LIMITS, project=Project(files=modules.values()))
    report = sandbox.run(driver, read_suite([f"assert probe({x!r}) is None" for x in names]))
    return ["" if x.passed else x.detail if x.detail in originals else None for x in report.results]


def _path_of(module: str, path: str) -> str:
    return module.replace(".", "/") + ("/__init__.py" if path.endswith("/__init__.py") else ".py")


def _examples(files: Mapping[str, str], functions: set[str]) -> dict[str, list[list[str]]]:
    """The arguments, as source text, with which tests and docstrings call each function."""
    found: dict[str, list[list[str]]] = defaultdict(list)
    for path, text in files.items():
        shown = re.findall(r">>> (.*(?:\n *\.\.\. .*)*)", text)
        pieces = [text] if _IS_TEST(path) else [re.sub(r"\n *\.\.\. ", "\n", x) for x in shown]
        values: dict[str, ast.expr] = {}
        for tree in (x for x in map(parse, pieces) if not isinstance(x, str)):
            for node in sorted(find_nodes(tree, ast.Assign, ast.Call), key=lambda x: x.lineno):
                if isinstance(node, ast.Assign):
                    values[last_name(node.targets[0])] = node.value
                elif (name := last_name(node.func)) in functions:
                    given = [values.get(getattr(x, "id", "?"), x) for x in node.args]
                    if len(found[name]) < _MOST_EXAMPLES:
                        found[name].append(list(map(ast.unparse, given + node.keywords)))
    return found
