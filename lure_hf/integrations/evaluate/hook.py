"""Makes `evaluate.load("lure")` find our metric, whichever package is imported first.

evaluate has no plugins, so the function that resolves names is wrapped. wrapt has a post-import
hook, but wrapt alone takes longer to import than all of lure_hf.
"""

import sys
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from lure_hf.version import __version__

_LOADING = "evaluate.loading"


def register_with_evaluate() -> None:
    if _LOADING in sys.modules:
        _add_our_name(sys.modules[_LOADING])
    elif _Loader not in sys.meta_path:
        sys.meta_path.insert(0, _Loader)


def _add_our_name(loading: Any) -> None:
    # `load` looks the factory up on each call, so `combine` and `from evaluate import load` see it.
    factory = loading.evaluation_module_factory

    @wraps(factory)
    def find_module(path: str, *args: Any, **kwargs: Any) -> Any:
        if path == "lure":
            return loading.ImportableModule(f"{__package__}.metric", __version__)
        return factory(path, *args, **kwargs)

    loading.evaluation_module_factory = find_module


class _Loader(SourceFileLoader):
    """Imports `evaluate.loading` as usual, and then adds our name to it. It is its own finder."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _add_our_name(module)

    @classmethod
    def find_spec(cls, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _LOADING else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = cls(name, spec.origin)
        return spec
