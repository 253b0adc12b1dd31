"""Imports libraries in a fork server, and adapts the few that need what confined code lacks."""

import _thread
import io
import math
import signal
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from lure_hf.sandbox.guest.dependencies import note_preloaded_libraries
from lure_hf.sandbox.guest.first_use import prepare_loaded_libraries
from lure_hf.sandbox.guest.randomness import replace_entropy, seed_entropy
from lure_hf.sandbox.wire.arrays import unpatched

_SECONDS_TO_IMPORT = 120
_MARKER = "_lure_hf_marker"


def preload(modules: list[str], confined: bool) -> list[str]:
    """Import the modules. Returns the names of all that this adds to `sys.modules`.

    It raises, or ends the process, if they cannot be imported ahead of the code that wants them.
    """
    signal.alarm(_SECONDS_TO_IMPORT)
    # The new modules will follow this one. To look at the older ones would copy megabytes of pages.
    sys.modules[_MARKER] = ModuleType(_MARKER)
    replace_entropy()
    for path in modules:
        seed_entropy(path)  # Some libraries make a generator as they are imported.
        package, _, name = path.rpartition(".")
        # As `from package import name` does, this keeps a function that is named like its module.
        __import__(package or name, fromlist=[name] if package else [])
        if package:
            _load_lazy_members(sys.modules.get(path))
    prepare_loaded_libraries()
    _adapt(confined)
    if threading := sys.modules.get("threading"):
        for thread in threading.enumerate():
            if thread is not threading.current_thread():
                thread.join(1)
    if _thread._count():
        raise RuntimeError("A fork would lack the library's threads")
    added = list(takewhile(_MARKER.__ne__, reversed(sys.modules)))
    sys.modules.pop(_MARKER, None)
    note_preloaded_libraries(added)
    signal.alarm(0)
    return added


def _load_lazy_members(module: Any) -> None:
    """Some subpackages, such as scikit-image's, import each function when it is first used."""
    if "__getattr__" in getattr(module, "__dict__", ()):
        for name in getattr(module, "__all__", ()):
            with suppress(Exception):
                getattr(module, name)


def _adapt(confined: bool) -> None:
    loaded: dict[str, Any] = sys.modules
    if "numpy" in loaded:
        import_module("numpy.random")  # So that it can be seeded before the code runs.
        math.nan = loaded["numpy"].nan  # type: ignore[misc]  # See `Objects.encode_nan`.
    for name in ("numpy", "pandas"):
        if name in loaded:
            unpatched(name)
    if "threadpoolctl" in loaded and sys.platform == "linux":
        # scikit-learn's KMeans has it read this file, which only a server can open.
        maps = Path("/proc/self/maps").read_text()
        loaded["threadpoolctl"].open = lambda path, mode="r", **_: (
            io.BytesIO(maps.encode()) if "b" in mode else io.StringIO(maps)
        )
    if confined and "multiprocessing.context" in loaded:
        # multiprocessing's thread pool needs a lock, and confined code cannot make one in /dev/shm.
        context = loaded["multiprocessing.context"].BaseContext
        context.Lock = lambda self: import_module("threading").Lock()
