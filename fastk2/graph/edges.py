"""Checking the nodes and edges that users give, and putting them in order."""

import graphlib
import heapq
from collections.abc import Iterable, Sequence
from typing import Any

from fastk2.errors import InputError
from fastk2.names import Name, Positions, as_name

Edge = tuple[Name, Name]


def arrow(parent: Name, child: Name) -> str:
    """An edge as messages show it."""
    return f"{parent!r} → {child!r}"


def items_of(given: Any, what: str) -> list[Any]:
    """The items of a list, tuple, set or the like. A string is not one."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{what} must be a list, not {given!r}.")
    return sorted(given, key=repr) if isinstance(given, set | frozenset) else list(given)


def as_nodes(given: Iterable[Name], what: str = "nodes") -> tuple[Name, ...]:
    """Names, none of them twice."""
    nodes: dict[Name, None] = {}
    for name in map(as_name, items_of(given, what)):
        if name in nodes:
            raise InputError(f"{name!r} appears twice in {what}. List each variable once.")
        nodes[name] = None
    return tuple(nodes)


def as_edges(given: Iterable[Edge], what: str = "edges") -> tuple[Edge, ...]:
    """Pairs of names, with repeats dropped."""
    edges: dict[Edge, None] = {}
    for edge in items_of(given, what):
        ends = () if isinstance(edge, str | set | frozenset) or not isinstance(edge, Iterable) else tuple(edge)
        if len(ends) != 2:
            raise InputError(f"{what} must be a list of (parent, child) pairs, but it holds {edge!r}.")
        edges[as_name(ends[0]), as_name(ends[1])] = None
    return tuple(edges)


def as_texts(values: Iterable[object], what: str = "names") -> list[str]:
    """Names or labels for a place that holds only text, where 3 and "3" would be the same."""
    return list(map(str, as_nodes([str(value) for value in values], f"the {what}, written as text")))


def parents_first(names: Sequence[Name], parents: Sequence[Sequence[int]], what: str = "edges") -> list[int]:
    """The topological order that keeps closest to the positions. A cycle is refused, and named."""
    sorter = graphlib.TopologicalSorter(dict(enumerate(parents)))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " → ".join(repr(names[node]) for node in error.args[1])
        raise InputError(f"The {what} form a cycle: {cycle}. Remove or reverse one of them.") from None
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for node in sorter.get_ready():
            heapq.heappush(ready, node)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order


def parent_lists(names: Sequence[Name], edges: Iterable[Edge], what: str = "edges") -> list[list[int]]:
    """Each node's parents by position. Unknown names and cycles are refused."""
    positions = Positions(names)
    parents: list[list[int]] = [[] for _ in names]
    for parent, child in edges:
        parents[positions.of(child)].append(positions.of(parent))
    parents_first(names, parents, what)
    return parents
