"""A library's modules and classes, merged over its releases, and the file that they become."""

import gzip
from collections.abc import Iterable
from typing import TypedDict

from lure_hf.libraries.member_tables import CALLABLE, CLASS, OPEN

from .probe import ANYTHING, FUNCTION, VALUE

_NOT_NODES = {FUNCTION, VALUE, ANYTHING}


class Node(TypedDict):
    """A module or class. Each member maps to what it has been, such as nodes or `VALUE`."""

    flags: str
    bases: list[str]
    members: dict[str, list[str]]
    exported: list[str]


# Nodes by name: "numpy.linalg", "pathlib:Path", and "" for the node of top-level modules.
Graph = dict[str, Node]


def new_node(flags: str = "") -> Node:
    return Node(flags=flags, bases=[], members={}, exported=[])


def merge(graph: Graph, release: Graph) -> None:
    for name, other in release.items():
        node = graph.setdefault(name, new_node())
        node["flags"] += other["flags"]
        node["bases"] += other["bases"]
        node["exported"] += other["exported"]
        for member, targets in other["members"].items():
            node["members"].setdefault(member, []).extend(targets)


def add_names(node: Node, names: Iterable[str]) -> None:
    """Adds members of which only the name is known, where the node lacks them."""
    for name in names:
        if name not in node["members"]:
            node["members"][name] = [VALUE if CLASS in node["flags"] else ANYTHING]
            node["exported"].append(name)


def add_path(graph: Graph, path: str) -> None:
    """Makes a dotted path real. One that ends in `.*` is given every member."""
    nodes = [graph[""]]
    for part in path.split("."):
        for node in nodes:
            if part == "*":
                node["flags"] += OPEN
            elif not any(part in graph[base]["members"] for base in node["bases"]):
                add_names(node, [part])
        targets = {target for node in nodes for target in node["members"].get(part, ())}
        nodes = [graph[target] for target in targets - _NOT_NODES]


def encode(graph: Graph) -> bytes:
    """The file that `lure_hf.libraries.member_tables` describes, of the nodes that paths reach."""
    graph = graph | {FUNCTION: new_node(CALLABLE)}
    order = [""]
    numbers = {"": 0}

    def number(name: str) -> str:
        if name not in numbers:
            numbers[name] = len(order)
            order.append(name)
        return str(numbers[name])

    def reference(targets: set[str]) -> str:
        nodes = sorted(targets - _NOT_NODES)
        modules = [name for name in nodes if CLASS not in graph[name]["flags"]]
        if ANYTHING in targets or (modules and VALUE in targets):
            return ":"
        if not modules and len(nodes) < len(targets):
            return ""
        # `scipy.fft` has been both a function and a module, so it is a module that can be called.
        if 0 < len(modules) < len(targets):
            nodes.append(FUNCTION)
        return ":" + ",".join(map(number, nodes))

    rows = []
    for name in order:
        node = graph[name]
        ancestors = _ancestors(graph, name)
        inherited: dict[str, set[str]] = {}
        for base in ancestors:
            for member, targets in graph[base]["members"].items():
                inherited.setdefault(member, set()).update(targets)
        exported = set(node["members"] if CLASS in node["flags"] else node["exported"])
        cells: tuple[list[str], list[str]] = [], []
        for member, targets in sorted(node["members"].items()):
            if set(targets) != inherited.get(member):
                cells[member not in exported].append(member + reference(set(targets)))
        implied = {further for base in ancestors for further in _ancestors(graph, base)}
        bases = ",".join(map(number, sorted(ancestors - implied)))
        rows.append("\t".join(["".join(sorted(set(node["flags"]))), bases, *map(" ".join, cells)]))
    return gzip.compress("\n".join(rows).encode(), mtime=0)


def _ancestors(graph: Graph, name: str) -> set[str]:
    """The bases that have members to hand down."""
    return {base for base in graph[name]["bases"] if graph[base]["members"]}


def break_cycles(graph: Graph) -> None:
    """Drops a base that inherits from its own subclass, as happens when releases swap the two."""
    done: set[str] = set()

    def visit(name: str, subclasses: frozenset[str]) -> None:
        if name not in done:
            node = graph[name]
            for base in subclasses.intersection(node["bases"]):
                add_names(node, list(graph[base]["members"]))
            node["bases"] = sorted(set(node["bases"]) - subclasses)
            for base in node["bases"]:
                visit(base, subclasses | {base})
            done.add(name)

    for name in sorted(graph):
        visit(name, frozenset([name]))
