"""Which libraries a process should have loaded before its code starts."""

import re
from collections.abc import Iterable

# Each rung holds those below it. A larger server is slower to fork, and each takes memory and
# seconds to start, so code gets the lowest rung that serves it and there are only a few.
_RUNGS: tuple[tuple[str, ...], ...] = (
    ("numpy", "numpy.random"),
    ("pandas",),
    (
        *("scipy", "scipy.stats", "scipy.signal", "scipy.optimize", "scipy.spatial"),
        *("matplotlib.pyplot", "seaborn", "networkx", "sympy", "nltk", "statsmodels.api"),
        "threadpoolctl",
        *("sklearn.cluster", "sklearn.ensemble", "sklearn.linear_model", "sklearn.preprocessing"),
    ),
    ("torch",),
)
_RUNG_OF = {name.partition(".")[0]: at for at, rung in enumerate(_RUNGS) for name in rung}
_HEAVY_IMPORT = re.compile(rf"(?:import |from |,) *({'|'.join(_RUNG_OF)})\b")


def heavy_imports(code: str) -> set[str]:
    """The heavy libraries that code seems to import. A wrong guess costs only time."""
    return set(_HEAVY_IMPORT.findall(code))


def preload_for(modules: Iterable[str]) -> tuple[str, ...]:
    used = set(modules)
    top = max((_RUNG_OF[name] for name in used & _RUNG_OF.keys()), default=-1)
    libraries = tuple(name for rung in _RUNGS[: top + 1] for name in rung)
    # On the high rungs they weigh next to nothing, and both sides can then share one server.
    if top >= _RUNG_OF["scipy"] or not used.isdisjoint(("pytest", "unittest")):
        return (*libraries, "pytest", "unittest.mock")
    return libraries
