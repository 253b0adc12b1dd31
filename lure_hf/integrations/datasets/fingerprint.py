"""What keeps datasets from reusing cached scores after the scorer has changed.

datasets hashes a mapped callable's pickle, which holds an imported class as its name alone.
"""

import io
import pickle
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any
from uuid import uuid4

from lure_hf import libraries
from lure_hf.rewards.base import Reward
from lure_hf.version import IMPORTED_AT, __version__

PACKAGE = Path(__file__).parents[2]


def scorer_state(reward: Reward) -> tuple[str, ...]:
    """Everything but the reward's own options that its scores depend on."""
    finder = _OutsideCodeFinder(io.BytesIO())
    finder.dump(reward)
    digest = _package_digest()
    if finder.found or digest is None:
        # Nothing shows what code is running, or what it imports, so its scores are never reused.
        return (uuid4().hex,)
    return (__version__, libraries.index_version(), digest, sys.version, *_installed())


def _package_digest() -> str | None:
    """Our code and index, as installs from git change while the version number stays.

    None if they changed under this process, as after an upgrade in a live notebook.
    """
    files = sorted(x for x in PACKAGE.rglob("*") if x.is_file() and x.parent.name != "__pycache__")
    if any(file.stat().st_mtime > IMPORTED_AT for file in files):
        return None
    return _digest(tuple(files))


@cache
def _digest(files: tuple[Path, ...]) -> str:
    return sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _installed() -> list[str]:
    """Linters' versions move some scores, and tests pass or fail by what can be imported."""
    return sorted({x.name for folder in sys.path for x in Path(folder).glob("*.dist-info")})


class _OutsideCodeFinder(pickle.Pickler):
    """Walks an object for classes and functions that are neither ours nor Python's."""

    found = False

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            package = str(obj.__module__).partition(".")[0]
            if package != PACKAGE.name and package not in sys.stdlib_module_names:
                self.found = True
        # Once there is an answer, the rest need not pickle.
        return (int, ()) if self.found and obj is not int else NotImplemented
