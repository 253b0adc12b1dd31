"""What a row says that its answer may import."""

import marshal
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from lure_hf.analysis.parser import silence_warnings
from lure_hf.sandbox.plan import PROJECT_FOLDER
from lure_hf.sandbox.wire.objects import OWN_MODULES

MAX_PROJECT_CHARACTERS = 4_000_000


@dataclass(frozen=True, init=False)
class Project:
    """The libraries and the modules of its own that a project has. The default states nothing.

    Attributes:
        dependencies: The top-level import names that code may use beside the standard library.
            None allows whatever is installed.
        files: The path and the source of each of the project's modules, in order of path.

    >>> project = Project(["numpy"], {"shop/prices.py": "RATE = 2"})
    >>> project.modules, project.allows("json"), project.allows("pandas")
    (frozenset({'shop'}), True, False)
    """

    dependencies: tuple[str, ...] | None
    files: tuple[tuple[str, str], ...]

    def __init__(
        self,
        dependencies: Iterable[str] | None = None,
        files: Mapping[str, str] | Iterable[tuple[str, str]] = (),
    ) -> None:
        names = None if dependencies is None else tuple(sorted(set(map(_root, dependencies))))
        object.__setattr__(self, "dependencies", names)
        object.__setattr__(self, "files", tuple(sorted(dict(files).items())))
        if sum(len(source) for _, source in self.files) > MAX_PROJECT_CHARACTERS:
            raise ValueError(f"files holds over {MAX_PROJECT_CHARACTERS:,} characters of source.")
        if len(self.compiled) < len(self.files):
            raise ValueError("files gives one module twice, as in 'a.py' and 'a/__init__.py'.")

    @cached_property
    def compiled(self) -> dict[str, tuple[str, bytes]]:
        """The path and the marshalled code of each module, by its dotted name."""
        return dict(_compile(*file) for file in self.files)

    @cached_property
    def modules(self) -> frozenset[str]:
        """The top-level import names of the project's own files."""
        return frozenset(name.partition(".")[0] for name in self.compiled)

    @cached_property
    def allowed(self) -> frozenset[str] | None:
        """The top-level names open to code beside the standard library, or None for any."""
        return None if self.dependencies is None else self.modules.union(self.dependencies)

    def allows(self, module: str) -> bool:
        """Whether code in this project may import this module."""
        root = module.partition(".")[0]
        return self.allowed is None or root in self.allowed or root in sys.stdlib_module_names


def _root(name: str) -> str:
    if not all(map(str.isidentifier, name.split("."))):
        raise ValueError(
            f"dependencies holds {name!r}, which cannot be imported. Give import names with no "
            "versions, such as 'dateutil' for python-dateutil."
        )
    return name.partition(".")[0]


@lru_cache(maxsize=1024)  # A row comes again with each of its answers.
def _compile(path: str, source: str) -> tuple[str, tuple[str, bytes]]:
    parts = PurePosixPath(path.removesuffix(".py").removesuffix("/__init__")).parts
    if not (path.endswith(".py") and parts and all(map(str.isidentifier, parts))):
        raise ValueError(
            f"files holds {path!r}, which is not the path of a module inside the project, such as "
            "'shop/prices.py'."
        )
    if parts[0] in sys.stdlib_module_names or parts[0] in (*OWN_MODULES, "lure_hf"):
        raise ValueError(f"files holds {path!r}, but the name {parts[0]} is taken. Rename it.")
    file_name = f"{PROJECT_FOLDER}{PurePosixPath(path)}"
    silence_warnings(PROJECT_FOLDER)
    try:
        code = compile(source.removeprefix("\ufeff"), file_name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"In files, {path} is not valid Python: {error}.") from None
    return ".".join(parts), (file_name, marshal.dumps(code))
