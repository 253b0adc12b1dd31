"""What workers copy from the caller as they start. If it changes, they must be replaced."""

import os
import sys
from types import ModuleType


class CallerState:
    """The import path, working folder, environment variables and loaded modules."""

    def __init__(self) -> None:
        folder = os.stat(os.curdir).st_ino  # noqa: PTH116 (A deleted folder has no path.)
        self._settings = (list(sys.path), folder, dict(os.environ), _notebook_cell())
        # Reloading a module gives it a new spec. The spec is read from the module's dict, because
        # attribute access would make a lazy module import itself.
        namespace = vars(ModuleType)["__dict__"].__get__
        self._specs = {
            name: namespace(module).get("__spec__")
            for name, module in sys.modules.copy().items()
            if issubclass(type(module), ModuleType)
        }

    def differs_from(self, earlier: "CallerState") -> bool:
        """A module that was reloaded is a difference. One that was only imported is not."""
        return self._settings != earlier._settings or any(
            earlier._specs.get(name, spec) is not spec for name, spec in self._specs.items()
        )


def _notebook_cell() -> int | None:
    """Between cells, %autoreload edits functions in place and leaves no other trace."""
    if "IPython.extensions.autoreload" not in sys.modules:
        return None
    return getattr(sys.modules["IPython"].get_ipython(), "execution_count", None)
