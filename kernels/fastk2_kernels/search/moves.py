"""The moves between graphs: add, delete or reverse one edge. A reversal is a deletion and an addition at once."""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.jit import inline, integer, step
from fastk2_kernels.search.families import ADDS, CHILD, DROPS, N_PARENTS, PARENTS, UNKNOWN, Families, follow, miss


class Graph(NamedTuple):
    family: Ints
    """Each variable's family."""
    ancestors: Longs
    """Variables × words: bit a of row v says whether a path leads from a to v."""
    promise: Floats
    """At least what each variable's best legal move gains."""
    stale: Ints
    """Scratch, one a variable, left zeroed."""
    stack: Ints
    """Scratch, one a variable."""


class Move(NamedTuple):
    child: int
    own: int
    """One of the moves of the child's family."""
    back: int
    """For a reversal, the move that adds the child to its parent's family. Otherwise UNKNOWN."""


@inline
def is_ancestor(graph: Graph, ancestor: int, variable: int) -> bool:
    return bool(graph.ancestors[np.uint32(variable), np.uint32(ancestor) >> 6] >> (ancestor & 63) & 1)


@inline
def _parents_of(cache: Families, family: int) -> slice:
    start = cache.table[np.uint32(family), PARENTS]
    return slice(start, start + cache.table[np.uint32(family), N_PARENTS])


@step
def can_reverse(cache: Families, graph: Graph, parent: int, child: int) -> bool:
    """Whether the edge is the only path from its parent to its child."""
    detour = False
    for other in cache.parents[_parents_of(cache, graph.family[child])]:
        detour |= is_ancestor(graph, parent, other)
    return not detour


@step
def find_addition(cache: Families, family: int, parent: int, least: float) -> int:
    """The family's move that adds `parent`, if it is listed and scores above `least`."""
    for move in range(cache.table[family, ADDS], cache.table[family, ADDS + 1]):
        if cache.move_score[move] <= least:
            break
        if cache.move_parent[move] == parent:
            return move
    return UNKNOWN


@step
def is_ready(cache: Families, family: int, move: int, misses: Ints) -> bool:
    """Whether all moves are scored for a family, or for the one that its `move` leads to. If not, ask for them."""
    target = family if move == UNKNOWN else follow(cache, family, move)
    ready = True
    for wanted in ADDS, DROPS:
        if target == UNKNOWN or cache.table[target, wanted] < 0:
            miss(misses, family, move, wanted)
            ready = False
    return ready


@step
def make_move(cache: Families, graph: Graph, move: Move, misses: Ints) -> bool:
    """Make a legal move, unless the cache lacks a family that it leads to."""
    family, parent = integer(graph.family[move.child]), integer(cache.move_parent[move.own])
    ready = is_ready(cache, family, move.own, misses)
    if move.back != UNKNOWN:
        ready &= is_ready(cache, graph.family[parent], move.back, misses)
    if ready:
        _follow(cache, graph, family, move.own)
        if move.back != UNKNOWN:
            _follow(cache, graph, graph.family[parent], move.back)
    return ready


@step
def _follow(cache: Families, graph: Graph, family: int, move: int) -> None:
    child = integer(cache.table[family, CHILD])
    graph.family[child] = follow(cache, family, move)
    drops = cache.table[graph.family[child], N_PARENTS] < cache.table[family, N_PARENTS]
    for variable in range(len(graph.family)):
        graph.stale[variable] = is_ancestor(graph, child, variable)
    for variable in range(len(graph.family) if drops else 0):  # with a path gone, its start may take new parents
        graph.promise[variable] = np.inf if is_ancestor(graph, variable, child) else graph.promise[variable]
    graph.stale[child], graph.promise[child] = 1, np.inf
    find_ancestors(cache, graph, child)


@step
def find_ancestors(cache: Families, graph: Graph, changed: int) -> None:
    """Find anew the ancestors of the stale variables, parents first. Reversing an edge from `changed` may gain more."""
    ancestors, stale, stack = graph.ancestors, graph.stale, graph.stack
    for first in range(len(stale)):
        stack[0], height = first, stale[first]
        while height:
            variable, waits_for = stack[height - 1], UNKNOWN
            parents = cache.parents[_parents_of(cache, graph.family[variable])]
            for parent in parents:
                if stale[parent]:
                    waits_for = parent
            if waits_for != UNKNOWN:
                stack[height] = waits_for
                height += 1
                continue
            own = ancestors[np.uint32(variable)]
            for word in range(len(own)):
                own[word] = 0
            for parent in parents:
                theirs = ancestors[np.uint32(parent)]
                for word in range(len(own)):
                    own[word] |= theirs[word]
                own[np.uint32(parent) >> 6] |= 1 << (parent & 63)
                if parent == changed:
                    graph.promise[variable] = np.inf
            stale[variable] = 0
            height -= 1
