"""Which nodes of an undirected graph stay connected when any one is removed, from one depth-first search."""

import bisect
from collections.abc import Sequence


class Cuts:
    """A subtree is cut off by its parent unless one of its edges leads above that (Hopcroft and Tarjan 1973)."""

    def __init__(self, neighbours: Sequence[set[int]]) -> None:
        self._neighbours, n = neighbours, len(neighbours)
        self._number, self._tree = [-1] * n, [-1] * n
        self._subtrees: list[list[int]] = [[] for _ in range(n)]
        """For each node, where the numbers of the subtrees that it cuts off start and end."""
        count, highest = 0, [0] * n
        for root in range(n):
            path = [(root, iter(neighbours[root]))] if self._number[root] < 0 else []
            while path:
                node, others = path[-1]
                if self._number[node] < 0:
                    self._number[node], self._tree[node], highest[node], count = count, root, count, count + 1
                for other in others:
                    if self._number[other] < 0:
                        path.append((other, iter(neighbours[other])))
                        break
                    highest[node] = min(highest[node], self._number[other])
                else:
                    path.pop()
                    parent = path[-1][0] if path else node
                    highest[parent] = min(highest[parent], highest[node])
                    if path and highest[node] >= self._number[parent]:
                        self._subtrees[parent] += self._number[node], count

    def towards(self, start: int, end: int) -> list[int]:
        """The neighbours of `start` that lie inside some path from it to `end`."""
        if self._tree[start] != self._tree[end]:
            return []
        part = self._part(start, end)
        return [node for node in self._neighbours[start] if node != end and self._part(start, node) == part]

    def _part(self, removed: int, node: int) -> int:
        place = bisect.bisect(self._subtrees[removed], self._number[node])
        return place if place % 2 else 0
