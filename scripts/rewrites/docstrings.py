"""Picks the functions that a model redoes from their docstrings, and prints them under new names.

From each package it takes 20 public top-level functions with no decorator, a docstring of at least
80 characters, one to three required arguments, and 3 to 15 lines after the docstring. They are the
first in the order of the SHA-256 of their dotted names.
"""

import ast
import re
from collections.abc import Iterator
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("humanfriendly", "more_itertools", "pydash")


def folder_of(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin, f"Install {package}."
    return Path(spec.origin).parent


def chosen() -> Iterator[tuple[str, ast.FunctionDef]]:
    for package in PACKAGES:
        folder, found = folder_of(package), {}
        for path in folder.rglob("*.py"):
            module = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
            for node in ast.parse(path.read_bytes()).body:
                if isinstance(node, ast.FunctionDef) and _is_small(node):
                    found[f"{module.removesuffix('.__init__')}.{node.name}"] = node
        yield from sorted(found.items(), key=lambda x: sha256(x[0].encode()).digest())[:20]


def _is_small(node: ast.FunctionDef) -> bool:
    if node.name.startswith("_") or node.decorator_list or len(ast.get_docstring(node) or "") < 80:
        return False
    required = len(node.args.posonlyargs + node.args.args) - len(node.args.defaults)
    return 1 <= required <= 3 and 3 <= (node.end_lineno or 0) - (node.body[0].end_lineno or 0) <= 15


if __name__ == "__main__":
    for number, (_, function) in enumerate(chosen(), 1):
        function.body = function.body[:1]
        # A name such as `first` is also a word, so it is replaced only where it is code.
        text = re.sub(rf"\b{function.name}(?=[(`])", f"job_{number}", ast.unparse(function))
        print(f"=== {number}\n{text}\n")
