"""Run the catalogue's library functions on their probes, and store the results."""

import argparse
import copy
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from numbers import Integral
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from networkx import NetworkXNoPath

from lure_hf.rewards.rewrites.catalogue import entries, read_catalogue
from lure_hf.rewards.rewrites.guest.rewrite_probes import (
    STORE,
    AnyOf,
    Bag,
    NoneOf,
    Prober,
    read_groups,
)
from scripts.rewrites import helpers

_MODULES = "difflib networkx numpy pandas shapely statistics sympy textwrap"
_NAMES: dict[str, Any] = {name: import_module(name) for name in _MODULES.split()}
_NAMES |= vars(helpers) | {"NoneOf": NoneOf}


def main() -> None:
    argparse.ArgumentParser(prog="python -m scripts.rewrites", description=__doc__).parse_args()
    groups = read_catalogue()["groups"]
    lines = [line for name, group in groups.items() for line in _lines(name, group)]
    STORE.write_text("\n".join(lines) + "\n", "utf-8")
    if confused := list(_confusions(groups)):
        sys.exit("\n".join(["Add a probe, or put the more demanding group first:", *confused]))


def _confusions(groups: dict[str, Any]) -> Iterator[str]:
    """Try each library function as if it were an answer's, against all the groups' probes."""
    stored = read_groups(STORE.read_text("utf-8"))
    warnings.simplefilter("ignore")
    for position, group in enumerate(groups.values()):
        count = len(group["arguments"].split(", "))
        for name, call, function in _calls(group):
            made = eval(f"lambda {group['arguments']}: {call}", _NAMES | {"f": function})
            found = Prober().identify(made, count, count, stored[:position])
            if found and found.rpartition(".")[2] not in entries()[name].calls:
                yield f"{name}: {call} is taken for {found}"


def _calls(group: dict[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for name, calls in group["entries"].items():
        function = resolve_name(name)
        if isinstance(function, ModuleType):  # A function may share its module's name.
            function = getattr(function, name.rpartition(".")[2])
        for call in [calls] if isinstance(calls, str) else calls:
            yield name, call, function


def _lines(title: str, group: dict[str, Any]) -> Iterator[str]:
    names = group["arguments"].split(", ")
    probes = [
        dict(zip(names, probe if len(names) > 1 else [probe], strict=True))
        for probe in eval(group["probes"], dict(_NAMES))
    ]
    yield f"# {title}"
    for form in group.get("forms", [group["arguments"] + ","]):
        # A form that starts `*graph_forms(` stands for several.
        several = f"[{form}]" if re.match(r"\*\w+\(", form) else f"[({form})]"
        for arguments in zip(*(eval(several, _NAMES | x) for x in probes), strict=True):
            yield f"form {list(arguments)!r}"
    for name, call, function in _calls(group):
        results = [_result(call, {"f": function, **copy.deepcopy(x)}) for x in probes]
        if len(set(results)) < 2 or 2 * results.count("None") > len(results):
            sys.exit(f"{name}: {call} says too little on the probes of {title}: {results}")
        yield f"{name} [{', '.join(results)}]"


def _result(call: str, names: dict[str, Any]) -> str:
    try:
        return _literal(eval(call, _NAMES | names))
    except (ValueError, NetworkXNoPath):  # The probe is outside of its domain.
        return "None"


def _literal(value: Any) -> str:
    if value is ...:
        return "..."
    if value is None or isinstance(value, bool | str | bytes):
        return repr(value.decode("latin-1") if isinstance(value, bytes) else value)
    if hasattr(value, "tolist"):
        return _literal(value.tolist())
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_literal(k)}: {_literal(v)}' for k, v in value.items())}}}"
    if isinstance(value, set):
        value = Bag(sorted(value))
    if isinstance(value, Iterable):
        items = f"[{', '.join(map(_literal, value))}]"
        is_marked = isinstance(value, Bag | AnyOf | NoneOf)
        return f"{type(value).__name__}({items})" if is_marked else items
    if isinstance(value, Integral):
        return str(int(value))
    # Ten digits are the same on every machine.
    return f"({value:.10g})" if isinstance(value, complex) else repr(float(f"{float(value):.10g}"))


if __name__ == "__main__":
    main()
