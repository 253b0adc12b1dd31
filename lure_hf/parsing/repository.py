"""The Python files of the project that a patch belongs to."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from lure_hf.libraries import is_real_library

Folder = str | os.PathLike[str]
_MOST_FILES = 20_000
_DECLARES_DEPENDENCIES = re.compile(r"pyproject\.toml|requirements[\w.-]*\.txt")
_NOT_THE_PROJECT = ("site-packages", "node_modules", "pyvenv.cfg", "conda-meta")


class Repository:
    """A copy in memory, made once, of a folder's Python files and its lists of dependencies.

    Whatever may hold a secret is left out: hidden files, symbolic links, and what git ignores.
    """

    def __init__(self, folder: Folder) -> None:
        root = Path(folder).expanduser()
        if not root.is_dir():
            raise ValueError(f"repository is {str(folder)!r}, which is not a folder.")
        self.files: dict[str, str] = {}
        for path in _walk(root, []):
            if len(self.files) == _MOST_FILES:
                raise ValueError(f"repository holds over {_MOST_FILES:,} Python files.")
            self.files[path.relative_to(root).as_posix()] = path.read_text("utf-8-sig", "replace")
        names = [module_of(x, self.files).split(".") for x in self.files if x.endswith(".py")]
        # A script can import the file beside it, but `examples/flask.py` does not hide Flask.
        scripts = {x[-1] for x in names if f"{x[0]}/__init__.py" not in self.files}
        scripts = {name for name in scripts if not is_real_library(name, "popular")}
        self.modules = frozenset(scripts.union({"src"}, (name[0] for name in names)))


def module_of(path: str, files: Container[str] = ()) -> str:
    """The dotted name of a file, which starts at its outermost package, or else below `src`."""
    parts = path.removesuffix(".py").split("/")
    packages = (n for n in range(len(parts)) if "/".join([*parts[: n + 1], "__init__.py"]) in files)
    start = next(packages, parts[0] in ("src", "lib") and len(parts) > 1)
    return ".".join(parts[start:]).removesuffix(".__init__")


def _walk(folder: Path, rules: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    for file in filter(Path.is_file, [folder / ".gitignore", folder / ".git/info/exclude"]):
        lines = file.read_text("utf-8", "replace").splitlines()
        rules = [*rules, (folder, GitIgnoreSpec.from_lines(lines))]
    for path in sorted(folder.iterdir()):
        is_wanted = path.suffix == ".py" or _DECLARES_DEPENDENCIES.fullmatch(path.name)
        if path.name.startswith(".") or path.is_symlink() or not (is_wanted or path.is_dir()):
            continue
        slash = "/" * path.is_dir()
        if any(x.match_file(path.relative_to(base).as_posix() + slash) for base, x in rules):
            continue
        if path.is_file():
            yield path
        elif slash and not any(path.name == x or (path / x).exists() for x in _NOT_THE_PROJECT):
            yield from _walk(path, rules)
