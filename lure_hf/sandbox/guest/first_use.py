"""Does in a fork server the slow work that some libraries put off until they are first used.

Each submission would otherwise repeat it, at 5 to 300 ms a time. None of it may change what code
computes. So it must not load a submodule that code would have had to import for itself.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from operator import attrgetter
from typing import Any


def _compile_patterns(bs4: Any) -> None:
    bs4.BeautifulSoup("<p>&amp;</p>", "html.parser").select("p.a > b[c], i:nth-child(1)")


def _import_matrices(_: Any) -> None:
    import_module("scipy")


def _import_subpackages(*names: str) -> Callable[[Any], object]:
    """One server then suits most code that uses the package, in place of one for each subpackage.

    Reading an attribute imports a subpackage only in releases that would do the same for the code.
    """
    return lambda package: attrgetter(*names)(package)


def _find_plugins(validation: Any) -> None:
    validation.check_array([[0.0]])


def _read_units(pint: Any) -> None:
    """Builds the default registry, and an unused one for the first call of `UnitRegistry()`."""
    pint.Quantity(1, "m")
    unused, metaclass = [pint.UnitRegistry()], type(pint.UnitRegistry)
    build = metaclass.__call__

    def take_or_build(kind: type, *arguments: Any, **options: Any) -> Any:
        if unused and kind is pint.UnitRegistry and not (arguments or options):
            return unused.pop()
        return build(kind, *arguments, **options)

    metaclass.__call__ = take_or_build


_not_yet_done: dict[str, Callable[[Any], object]] = {
    "bs4": _compile_patterns,
    "datetime": lambda _: import_module("_strptime"),
    "networkx": _import_matrices,
    "pandas": lambda pandas: pandas.Series(["a"]),  # It loads parts of pyarrow.
    "pint": _read_units,
    "scipy": _import_subpackages("signal", "stats"),
    "sklearn": _import_subpackages("metrics", "preprocessing"),
    "sklearn.utils.validation": _find_plugins,
}


def prepare_loaded_libraries() -> None:
    for module in sorted(_not_yet_done.keys() & sys.modules.keys()):
        with suppress(Exception):  # If a release differs, its first use is merely slow.
            _not_yet_done.pop(module)(sys.modules[module])
