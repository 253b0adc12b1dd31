"""Keeps datasets from reusing cached scores after the scorer has changed.

datasets caches a `map` by the hash of its function's pickle. That holds an imported class or module
as its name alone, so we add what the scores depend on to the pickles of the annotator and of the
`lure_hf` module.
"""

import io
import os
import pickle
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from lure_hf import libraries
from lure_hf.rewards.base import Reward
from lure_hf.version import IMPORTED_AT, __version__

PACKAGE = Path(__file__).parents[1]
_SANDBOX = "lure_hf.sandbox"


class HashedPackage(ModuleType):
    """The class of the `lure_hf` module, for a function such as `lambda x: lure_hf.annotate(x)`."""

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,), {"_scorer_state": scorer_state(None)}


def scorer_state(reward: Reward | None) -> tuple[str, ...]:
    """Everything but the reward's own options that its scores depend on."""
    finder = _OutsideCodeFinder(io.BytesIO())
    finder.dump(reward)
    digest = _package_digest()
    if finder.found or digest is None:
        # We cannot tell when such code changes, so a random state stops its scores being reused.
        return (os.urandom(16).hex(),)
    return (__version__, libraries.index_version(), digest, sys.version, *_installed())


def _package_digest() -> str | None:
    """A hash of our files, because an install from git can change without a new version number.

    None if they changed under this process, as after an upgrade in a live notebook.
    """
    files = sorted(
        f"{folder}/{name}"
        for folder, _, names in os.walk(PACKAGE)
        if not folder.endswith("__pycache__")
        for name in names
    )
    # An installer that links files from its cache keeps their old mtime.
    if any(max(x.st_mtime, x.st_ctime) > IMPORTED_AT for x in map(os.stat, files)):
        return None
    return _digest(tuple(files))


@cache
def _digest(files: tuple[str, ...]) -> str:
    from hashlib import sha256  # Slow to import.

    return sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()


def _installed() -> list[str]:
    """Our dependencies' versions, such as the linters', move some scores."""
    return sorted({x.name for folder in sys.path for x in Path(folder).glob("*.dist-info")})


class _OutsideCodeFinder(pickle.Pickler):
    """Pickles an object to see whether it holds a sandbox, or code that is not ours or Python's."""

    found = False

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            module = str(obj.__module__)
            package = module.partition(".")[0]
            is_known = package == "lure_hf" or package in sys.stdlib_module_names
            if not is_known or module.startswith(_SANDBOX):
                self.found = True
        # After a find, every object is pickled as `int()`, as the user's own may not pickle.
        return (int, ()) if self.found and obj is not int else NotImplemented
