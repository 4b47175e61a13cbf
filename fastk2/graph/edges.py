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


def parents_first(parents: Sequence[Sequence[int]]) -> list[int]:
    """The topological order that keeps closest to the positions. It lacks the nodes on and below a cycle."""
    children: list[list[int]] = [[] for _ in parents]
    for child, family in enumerate(parents):
        for parent in family:
            children[parent].append(child)
    awaited = [len(family) for family in parents]
    order, ready = [], [node for node, count in enumerate(awaited) if not count]
    while ready:
        order.append(heapq.heappop(ready))
        for child in children[order[-1]]:
            awaited[child] -= 1
            if not awaited[child]:
                heapq.heappush(ready, child)
    return order


def check_acyclic(names: Sequence[Name], parents: Sequence[Sequence[int]], what: str = "edges") -> None:
    """Refuse a cycle, and name it."""
    if len(parents_first(parents)) < len(parents):
        try:
            graphlib.TopologicalSorter(dict(enumerate(parents))).prepare()
        except graphlib.CycleError as error:
            cycle = " → ".join(repr(names[node]) for node in error.args[1])
            raise InputError(f"The {what} form a cycle: {cycle}. Remove or reverse one of them.") from None


def parent_lists(names: Sequence[Name], edges: Iterable[Edge], what: str = "edges") -> list[list[int]]:
    """Each node's parents by position. Unknown names and cycles are refused."""
    positions = Positions(names)
    parents: list[list[int]] = [[] for _ in names]
    for parent, child in edges:
        parents[positions.of(child)].append(positions.of(parent))
    check_acyclic(names, parents, what)
    return parents
