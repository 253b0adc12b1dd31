"""The real parts of namespaces that many projects share, from the names of those projects."""

import re
from itertools import accumulate

from lure_hf.libraries.member_tables import NAMESPACE, OPEN
from lure_hf.libraries.tables import DATA

from .graph import Graph, add_names, new_node


def _words_of_projects() -> list[list[str]]:
    """The words of every dotted import path in the index, and of its project's name."""
    rows = [line.split("\t") for line in (DATA / "projects.tsv").read_text("ascii").splitlines()]
    names = [name for key, _, paths in rows if "." in paths for name in (key, *paths.split())]
    return [re.split(r"[-_.]", name) for name in names]


def namespace(shared: dict[str, list[str]]) -> Graph:
    """`shared` maps a namespace, and those inside it, to parts that no project is named after."""
    graph = {"": new_node(OPEN)}
    projects = _words_of_projects()
    for path, unnamed_parts in sorted(shared.items()):
        parent, _, name = path.rpartition(".")
        graph[parent]["members"][name] = [path]
        node = graph[path] = new_node(NAMESPACE)
        prefix = path.split(".")
        for words in projects:
            if words[: len(prefix)] == prefix:
                # google-cloud-secret-manager could provide `secret_manager` or `secretmanager`.
                add_names(node, filter(str.isidentifier, accumulate(words[len(prefix) :])))
        add_names(node, unnamed_parts)
    return graph
