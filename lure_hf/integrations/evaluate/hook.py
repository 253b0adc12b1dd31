"""Makes `evaluate.load("lure")` find our metric, whichever package is imported first.

evaluate has no plugins, so the function that resolves names is wrapped. wrapt has a post-import
hook, but wrapt alone takes longer to import than all of lure_hf.
"""

import sys
from collections.abc import Sequence
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from lure_hf.version import __version__

_LOADING = "evaluate.loading"


def register_with_evaluate() -> None:
    if _LOADING in sys.modules:
        _add_our_name(sys.modules[_LOADING])
    elif _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _add_our_name(loading: Any) -> None:
    # `load` looks the factory up on each call, so `combine` and `from evaluate import load` see it.
    factory = loading.evaluation_module_factory

    @wraps(factory)
    def find_module(path: str, *args: Any, **kwargs: Any) -> Any:
        if path == "lure":
            return loading.ImportableModule(f"{__package__}.metric", __version__)
        return factory(path, *args, **kwargs)

    loading.evaluation_module_factory = find_module


class _Finder:
    """Lets `evaluate.loading` import as usual, and then adds our name to it."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _LOADING:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_add(module: ModuleType) -> None:
                execute(module)
                _add_our_name(module)

            spec.loader.exec_module = execute_and_add  # type: ignore[method-assign]
        return spec
