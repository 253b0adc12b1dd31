"""What the catalogue's expressions may call, besides the libraries."""

from collections.abc import Callable, Iterator
from datetime import date
from typing import Any

import networkx

from lure_hf.rewards.rewrites.guest.rewrite_probes import AnyOf, Bag

# Each word is an edge: two nodes, then its weight if it has one. No node is left without an edge,
# so that a list of edges says all there is to say.
_UNDIRECTED = (
    *("01 02 13 23 34", "01 12 20 34", "01 02 13 14 25", "01 23 45 35", "02 03 12 14 23 35 45 56"),
    *("03 13 24 25 45", "01 04 12 23 34", "01 02 03 12 13 24 45", "02 14 25 34", "03 12 13 24"),
)
_DIRECTED = (
    *("01 02 13 23", "01 12 20 23", "20 21 03 13 42", "01 10 23 34 42 12", "31 10 32 24 40"),
    *("02 12 34 43", "50 52 40 41 23 31", "10 21 32", "03 13 14 24 02", "01 12 23 31 04"),
)
# The weights of a graph all differ, so that it has one minimum spanning tree.
_WEIGHTED = (
    *("014 021 122 135 238", "017 029 123 136 242 341", "012 036 123 138 145 247 349"),
    *("019 022 124 131 238 343 257 455", "015 123 029", "031 028 132 124 147 243 049"),
)


def graphs(directed: bool) -> list[Any]:
    kind = networkx.DiGraph if directed else networkx.Graph
    return [_graph(kind(), text) for text in (_DIRECTED if directed else _UNDIRECTED)]


def weighted_graphs() -> list[Any]:
    return [_graph(networkx.Graph(), text) for text in _WEIGHTED]


def _graph(graph: Any, text: str) -> Any:
    listed = sorted(tuple(map(int, word)) for word in text.split())
    graph.add_nodes_from(range(1 + max(max(edge[:2]) for edge in listed)))
    if len(listed[0]) == 3:
        graph.add_weighted_edges_from(listed)
    else:
        graph.add_edges_from(
            listed if graph.is_directed() else sorted(sorted(edge) for edge in listed)
        )
    return graph


def graph_forms(graph: Any, *rest: int) -> Iterator[tuple[Any, ...]]:
    """The arguments for each usual way to pass a graph, followed by `rest`."""
    both_ways, size = graph.to_directed(), len(graph)
    weighted = networkx.is_weighted(graph)
    near = [{to: data.get("weight", 1) for to, data in graph.adj[x].items()} for x in graph]
    tables: list[Any] = [[[row.get(to, 0) for to in graph] for row in near]]
    if weighted:
        far = float("inf")
        tables.append([[near[x].get(to, 0 if to == x else far) for to in graph] for x in graph])
        pairs = [list(row.items()) for row in near]
        flipped = [[pair[::-1] for pair in row] for row in pairs]
        tables += [pairs, *(dict(enumerate(rows)) for rows in (near, pairs, flipped))]
        lists = [list(each.edges(data="weight")) for each in (graph, both_ways)]
        lists.append([(weight, a, b) for a, b, weight in lists[0]])
    else:
        rows = [list(row) for row in near]
        tables += [rows, dict(enumerate(rows)), dict(enumerate(map(set, rows)))]
        lists = [list(graph.edges), list(both_ways.edges)][: 1 if graph.is_directed() else 2]
    for shape in (*tables, *lists):
        yield shape, *rest
        yield size, shape, *rest
    for shape in lists:
        yield list(graph), shape, *rest


def edges(tree: Any) -> Bag:
    """Weighted edges, each either way round."""
    return Bag(AnyOf([(a, b, w), (b, a, w), (w, a, b)]) for a, b, w in tree.edges(data="weight"))


def dates(text: str) -> list[date]:
    return [date.fromisoformat(word) for word in text.split()]


def spellings(words: str) -> list[str]:
    """A number in words, with and without "and", hyphens and capitals."""
    found = {words, words.replace(" and ", " ")}
    found |= {each.replace("-", " ") for each in found}
    return sorted(found | {x.title() for x in found} | {x.capitalize() for x in found})


def succeeds(function: Callable[[str], object], text: str) -> bool:
    try:
        function(text)
    except ValueError:
        return False
    return True
