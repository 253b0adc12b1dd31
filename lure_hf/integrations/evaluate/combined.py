"""Hands each metric in `evaluate.combine` the arguments that are meant for it.

Left alone, its `add` and `add_batch` silently drop every optional input, such as `stop_reasons`,
and its `compute` gives every argument to every metric. Combinations without ours are untouched.
"""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

from evaluate import CombinedEvaluations


def route_arguments_in_combine(ours: type[Any]) -> None:
    for name in ("add", "add_batch", "compute"):
        setattr(CombinedEvaluations, name, _routed(getattr(CombinedEvaluations, name), ours))


def _routed(original: Callable[..., Any], ours: type[Any]) -> Callable[..., Any]:
    parameters = signature(original)
    first, second = list(parameters.parameters)[1:3]  # Predictions and references.

    @wraps(original)
    def call(combined: Any, *args: Any, **kwargs: Any) -> Any:
        modules = combined.evaluation_modules
        if not any(isinstance(module, ours) for module in modules):
            return original(combined, *args, **kwargs)
        bound = parameters.bind(combined, *args, **kwargs).arguments
        common = {first: bound.get(first), second: bound.get(second)}
        extra = {name: value for name, value in kwargs.items() if name not in common}
        names = _arguments_of_each(modules, extra, ours, computing=original.__name__ == "compute")
        results = {}
        # Ours go first, so that rows which we refuse reach no other metric.
        for at in sorted(range(len(modules)), key=lambda at: not isinstance(modules[at], ours)):
            method = getattr(modules[at], original.__name__)
            results[at] = method(**common, **{name: extra[name] for name in names[at]})
        if None in results.values():  # Rows were only added, or this is not process 0.
            return None
        return combined._merge_results([results[at] for at in range(len(modules))])

    return call


def _arguments_of_each(
    modules: list[Any], extra: dict[str, Any], ours: type[Any], computing: bool
) -> list[set[str]]:
    """The names that each module gets. One that none declares goes to all, so ours refuses it."""
    names = []
    for module in modules:
        if isinstance(module, ours):
            names.append(module.takes(extra))
        else:
            options = signature(module._compute).parameters if computing else {}
            names.append(extra.keys() & {*module._feature_names(), *options})
    unclaimed = extra.keys() - set().union(*names)
    return [share | unclaimed for share in names]
