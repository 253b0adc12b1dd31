"""The table of members: what it costs, and how often it is right about installed libraries.

Nothing here shares code with the table's build, and the installed releases need not be its own.
"""

import ast
import contextlib
import importlib
import inspect
import io
import pkgutil
import random
import re
import string
import time
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

from benchmarks.harness import Result, best_seconds, read_answers, read_rows
from lure_hf.libraries.member_tables import MEMBERS, MemberTable
from lure_hf.libraries.members import first_unknown

LIBRARIES = (
    "numpy pandas scipy sklearn matplotlib seaborn statsmodels sympy networkx skimage PIL nltk "
    "requests httpx bs4 lxml yaml dateutil jinja2 openpyxl psutil shapely rich cryptography toolz"
)
DottedPath = tuple[str, ...]
_NOT_FOR_USERS = re.compile(r"_.*|tests?|conftest|setup|book|app")


def public_modules(name: str) -> Iterator[tuple[str, ModuleType]]:
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit):  # It needs an optional dependency, or is a script.
        return
    yield name, module
    for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if not _NOT_FOR_USERS.fullmatch(child.name):
            yield from public_modules(f"{name}.{child.name}")


def public_callables(library: str) -> dict[DottedPath, object]:
    """The library's own functions, classes and methods at any depth, each with what holds it."""
    found: dict[DottedPath, object] = {}

    def add(path: DottedPath, owner: object) -> None:
        for name in dir(owner):
            with contextlib.suppress(Exception):
                value = None if name.startswith("_") else getattr(owner, name)
                home = getattr(value, "__module__", None) or library
                if callable(value) and home.partition(".")[0] == library:
                    found[*path, name] = owner
                    if inspect.isclass(value) and inspect.ismodule(owner):
                        add((*path, name), value)

    for name, module in public_modules(library):
        add(tuple(name.split(".")), module)
    return found


def misspell(name: str, rng: random.Random) -> str:
    """A slip of the fingers, or of the memory."""
    at = rng.randrange(len(name))
    before, letter, after = name[:at], name[at], name[at + 1 :]
    return rng.choice(
        [
            before + after,
            before + letter * 2 + after,
            before + after[:1] + letter + after[1:],
            before + rng.choice(string.ascii_lowercase) + after,
            name.removesuffix("s") if name.endswith("s") else name + "s",
            name.replace("_", "") if "_" in name else name[0].swapcase() + name[1:],
            rng.choice(["get_", "to_", "make_"]) + name,
        ]
    )


def misspellings(callables: dict[DottedPath, object], count: int) -> list[DottedPath]:
    rng = random.Random(20270102)
    paths = []
    for path in rng.choices(sorted(callables), k=count):
        name = misspell(path[-1], rng)
        if name[:1].isalpha() and not hasattr(callables[path], name):
            paths.append((*path[:-1], name))
    return paths


def paths_in(code: str | bytes) -> set[DottedPath]:
    """What the code imports, and the attributes that it takes from names that nothing rebinds."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError:
        return set()
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                root = alias.name.partition(".")[0]
                imported[alias.asname or root] = alias.name if alias.asname else root
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    imported.pop("*", None)
    paths = set(imported.values())
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            imported.pop(node.id, None)
        elif isinstance(node, ast.arg):
            imported.pop(node.arg, None)
    for node in nodes:
        attributes = ""
        while isinstance(node, ast.Attribute):
            attributes, node = f".{node.attr}{attributes}", node.value
        if isinstance(node, ast.Name) and node.id in imported:
            paths.add(imported[node.id] + attributes)
    return {tuple(path.split(".")) for path in paths}


def _exists(path: DottedPath) -> bool:
    with contextlib.suppress(Exception):
        pkgutil.resolve_name(".".join(path))
        return True
    return False


def paths_in_sources(libraries: list[str]) -> set[DottedPath]:
    """The working paths into these libraries that their own source and tests are written with."""
    folders = [Path(importlib.import_module(name).__path__[0]) for name in libraries]
    files = (file for folder in folders for file in folder.rglob("*.py"))
    paths = {path for file in files for path in paths_in(file.read_bytes())}
    for_users = (path for path in paths if not any(map(_NOT_FOR_USERS.fullmatch, path)))
    return {path for path in for_users if path[0] in libraries and _exists(path)}


def _refused(work: str, paths: Iterable[DottedPath]) -> Result:
    verdicts = [first_unknown(path) is not None for path in paths]
    measured = f"{sum(verdicts):,} of {len(verdicts):,}, {sum(verdicts) / len(verdicts):.2%}"
    return Result(f"Members: {work} refused", measured)


def _costs() -> Iterator[Result]:
    size = sum(file.stat().st_size for file in MEMBERS.iterdir())
    yield Result("Members: size in the wheel", f"{size / 1e6:.1f} MB")
    largest = max(MEMBERS.glob("*.gz"), key=lambda file: file.stat().st_size)
    (seconds,) = best_seconds(lambda: MemberTable(largest)[":1"], clock=time.process_time)
    yield Result(f"Members: loading the largest, {largest.stem}", f"{seconds * 1e3:.1f} ms")
    paths = [("numpy", "linalg", "solve")] * 100_000
    (seconds,) = best_seconds(lambda: list(map(first_unknown, paths)), clock=time.process_time)
    yield Result("Members: judging a path", f"{seconds / len(paths) * 1e6:.1f} µs")


def run(data: Path) -> list[Result]:
    costs = list(_costs())
    libraries = LIBRARIES.split()
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        callables = [public_callables(library) for library in libraries]
        misspelt = [path for found in callables for path in misspellings(found, 400)]
        in_sources = paths_in_sources(libraries)
        solutions = read_answers(data, "reference_solutions")
        solutions += [row["solution"] for row in read_rows(data, "bigcodebench")]
        in_solutions = set().union(*map(paths_in, solutions))
    return [
        *costs,
        _refused("real callables", (path for found in callables for path in found)),
        _refused("paths in the libraries' own code", in_sources),
        _refused("paths in reference solutions", in_solutions),
        _refused("misspellings", misspelt),
    ]
