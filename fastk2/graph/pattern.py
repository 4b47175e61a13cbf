"""A partly directed graph on positions, with Meek's rules: the working form behind `Pdag`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int]


class Pattern:
    """A skeleton whose edges get their directions one by one. It never holds a directed cycle.

    For each node, `parents` and `children` are the ends of its directed edges, `neighbours` those of its
    undirected ones, and `adjacent` all of them.
    """

    def __init__(self, size: int, skeleton: Iterable[Pair]) -> None:
        self.adjacent: list[set[int]] = [set() for _ in range(size)]
        for a, b in skeleton:
            self.adjacent[a].add(b)
            self.adjacent[b].add(a)
        self.neighbours = [others.copy() for others in self.adjacent]
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]

    @classmethod
    def of_dag(cls, parents: Sequence[Sequence[int]], allowed: NDArray[np.bool_] | None = None) -> "Pattern":
        """The equivalence class of a DAG. An edge whose reverse is not `allowed[parent, child]` keeps its direction."""
        pattern = cls(len(parents), ((parent, child) for child, family in enumerate(parents) for parent in family))
        for child, family in enumerate(parents):
            for parent in family:
                in_collider = len(family) > 1 and len(pattern.adjacent[parent].intersection(family)) < len(family) - 1
                if in_collider or (allowed is not None and not allowed[child, parent]):
                    pattern._direct(parent, child)
        pattern.propagate()
        return pattern

    def directed(self) -> list[Pair]:
        """The directed edges as (parent, child), sorted."""
        return [(parent, child) for parent, children in enumerate(self.children) for child in sorted(children)]

    def undirected(self) -> list[Pair]:
        """The undirected edges as (lower, higher), sorted."""
        return [(a, b) for a, others in enumerate(self.neighbours) for b in sorted(others) if a < b]

    def colliders(self) -> Iterator[tuple[int, int, int]]:
        """Every a → child ← b whose ends are not adjacent, with a < b."""
        for child, family in enumerate(self.parents):
            for a in sorted(family):
                yield from ((a, child, b) for b in sorted(family - self.adjacent[a]) if a < b)

    def orient(self, parent: int, child: int) -> bool:
        """Direct an undirected edge, unless that would close a cycle. Returns whether parent → child now holds."""
        if child in self.neighbours[parent] and not self._reaches(child, parent):
            self._direct(parent, child)
        return child in self.children[parent]

    def remove(self, a: int, b: int) -> None:
        """Take an undirected edge out of the skeleton."""
        for ends in self.adjacent, self.neighbours:
            ends[a].remove(b)
            ends[b].remove(a)

    def propagate(self) -> None:
        """Direct every edge that Meek's rules imply. Where they conflict, the first implication stands."""
        waiting = [node for node in reversed(range(len(self.neighbours))) if self.neighbours[node]]
        while waiting:
            a = waiting.pop()
            for b in sorted(self.neighbours[a]):
                if self._implied(a, b) and self.orient(a, b):
                    # A rule that mentions the new edge directs an edge out of one of these nodes.
                    waiting += sorted({a, b, *self.neighbours[a], *self.neighbours[b]})

    def extension(self) -> list[list[int]] | None:
        """The parents of a DAG with these directions and no new collider, if there is one (Dor and Tarsi 1992)."""
        parents: list[list[int]] = [[] for _ in self.adjacent]
        left = set(range(len(parents)))
        waiting = sorted(left)
        while waiting:
            node = waiting.pop()
            if node not in left or self.children[node] & left:
                continue
            family = self.adjacent[node] & left
            if all(family - self.adjacent[other] == {other} for other in self.neighbours[node] & left):
                parents[node] = sorted(family)
                left.remove(node)
                waiting += parents[node]
        return None if left else parents

    def _direct(self, parent: int, child: int) -> None:
        self.neighbours[parent].remove(child)
        self.neighbours[child].remove(parent)
        self.parents[child].add(parent)
        self.children[parent].add(child)

    def _implied(self, a: int, b: int) -> bool:
        """Whether one of the four rules of Meek (1995) turns a − b into a → b."""
        if not self.parents[a] <= self.adjacent[b] or self.children[a] & self.parents[b]:
            return True
        between = self.neighbours[a] & self.parents[b]
        return any(len(between - self.adjacent[c]) > 1 for c in between) or any(
            (self.parents[d] & self.neighbours[a]) - self.adjacent[b] for d in self.parents[b] & self.adjacent[a]
        )

    def _reaches(self, start: int, goal: int) -> bool:
        seen, waiting = {start}, [start]
        while waiting and goal not in seen:
            fresh = self.children[waiting.pop()] - seen
            seen |= fresh
            waiting += fresh
        return goal in seen
