"""The Python files of the project that a patch belongs to."""

import os
import re
import tomllib
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from lure_hf.libraries import is_real_library
from lure_hf.libraries.tables import project_key

Folder = str | os.PathLike[str]
_MOST_FILES = 20_000
_FOR_DEVELOPERS = re.compile(r"(?:^|/)(?:(?:test|doc|example|benchmark|script)s?[/_.]|conftest)")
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
        self.modules = sorted(scripts.union({"src"}, (name[0] for name in names)))

    @cached_property
    def dependencies(self) -> set[str]:
        """The `project_key` of each package that it lists, and of each name that it imports."""
        names = self.files.get("requirements.txt", "").splitlines()
        with suppress(tomllib.TOMLDecodeError):
            settings = tomllib.loads(self.files.get("pyproject.toml", ""))
            names += settings.get("project", {}).get("dependencies", [])
            names += settings.get("tool", {}).get("poetry", {}).get("dependencies", {})
        for path, text in self.files.items():
            if not _FOR_DEVELOPERS.search(path):
                names += re.findall(r"(?m)^(?:from|import) (\w+)", text)
        return {project_key(re.split(r"[^\w.-]", name.strip())[0]) for name in names}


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
        is_wanted = path.suffix == ".py" or path.name in ("pyproject.toml", "requirements.txt")
        if path.name.startswith(".") or path.is_symlink() or not (is_wanted or path.is_dir()):
            continue
        slash = "/" * path.is_dir()
        if any(x.match_file(path.relative_to(base).as_posix() + slash) for base, x in rules):
            continue
        if path.is_file():
            yield path
        elif slash and not any(path.name == x or (path / x).exists() for x in _NOT_THE_PROJECT):
            yield from _walk(path, rules)
