"""What a worker took from the caller when it started. Once that changes, its scores may differ."""

import os
import sys
from types import ModuleType


class Surroundings:
    def __init__(self) -> None:
        self._settings = (list(sys.path), _folder(), dict(os.environ), _notebook_cell())
        # Reloading a module gives it a new spec. Plain attribute access would wake a lazy one.
        namespace = vars(ModuleType)["__dict__"].__get__
        self._specs = {
            name: namespace(module).get("__spec__")
            for name, module in sys.modules.copy().items()
            if issubclass(type(module), ModuleType)
        }

    def differ_from(self, earlier: "Surroundings") -> bool:
        was = earlier._specs.get
        return self._settings != earlier._settings or any(
            was(name, spec) is not spec for name, spec in self._specs.items()
        )


def _folder() -> int:
    return os.stat(os.curdir).st_ino  # noqa: PTH116 (A deleted folder has no path.)


def _notebook_cell() -> int | None:
    """Between cells, %autoreload edits functions in place and leaves no other trace."""
    if "IPython.extensions.autoreload" not in sys.modules:
        return None
    return getattr(sys.modules["IPython"].get_ipython(), "execution_count", None)
