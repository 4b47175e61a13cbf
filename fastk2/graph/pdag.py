"""Partly directed graphs."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from fastk2.errors import InputError
from fastk2.graph.display import Drawable
from fastk2.graph.edges import Edge, arrow, as_edges, as_nodes, parent_lists
from fastk2.graph.knowledge import Knowledge, as_knowledge
from fastk2.graph.pattern import Pattern
from fastk2.names import Name, Positions
from fastk2.output import PathLike

if TYPE_CHECKING:
    from fastk2.graph.dag import Dag


class Pdag(Drawable):
    """A graph with directed and undirected edges and no directed cycle, such as an equivalence class of DAGs."""

    def __init__(self, nodes: Iterable[Name], edges: Iterable[Edge] = (), undirected: Iterable[Edge] = ()) -> None:
        names = as_nodes(nodes)
        positions = Positions(names)
        directed = {(a, b) for b, family in enumerate(parent_lists(names, as_edges(edges))) for a in family}
        lines = {(positions.of(a), positions.of(b)) for a, b in as_edges(undirected, "undirected")}
        for a, b in sorted(lines):
            if a == b or (a, b) in directed or (b, a) in directed:
                fault = "joins a variable to itself" if a == b else "is among the directed edges too"
                raise InputError(f"The undirected edge {names[a]!r} − {names[b]!r} {fault}. Remove it.")
        self._names = names
        self._directed = sorted(directed)
        self._undirected = sorted({(min(line), max(line)) for line in lines})

    @classmethod
    def from_pattern(cls, names: Sequence[Name], pattern: Pattern) -> "Pdag":
        """Name the nodes of a pattern. Nothing is checked."""
        pdag = cls.__new__(cls)
        pdag._names, pdag._directed, pdag._undirected = tuple(names), pattern.directed(), pattern.undirected()
        return pdag

    @property
    def nodes(self) -> list[Name]:
        """Every variable, isolated ones too."""
        return list(self._names)

    @property
    def edges(self) -> list[Edge]:
        """The directed edges, as (parent, child)."""
        return [(self._names[a], self._names[b]) for a, b in self._directed]

    @property
    def undirected(self) -> list[Edge]:
        """The undirected edges, each once, with its ends in the order of `nodes`."""
        return [(self._names[a], self._names[b]) for a, b in self._undirected]

    def to_dag(self, knowledge: Knowledge | None = None) -> "Dag":
        """A DAG that keeps the directed edges, adds no collider and respects the knowledge.

        Raises InputError if there is none.
        """
        from fastk2.graph.dag import Dag

        pattern = Pattern(len(self._names), self._directed + self._undirected)
        for edge in self._directed:
            pattern.orient(*edge)
        if knowledge is not None:
            self._impose(as_knowledge(knowledge), pattern)
        parents = pattern.extension()
        if parents is None:
            raise _no_extension("every way to direct the undirected edges makes a cycle or a new collider")
        return Dag.from_positions(self._names, parents)

    def save(self, path: PathLike) -> None:
        """Write a picture: .svg, .png or .pdf. Graph files hold DAGs, so save `to_dag()` for those."""
        from fastk2.report.pictures import draw

        draw(self, path)

    def _impose(self, knowledge: Knowledge, pattern: Pattern) -> None:
        """Direct the edges of `pattern` that the knowledge allows only one way."""
        names = self._names
        allowed, required = knowledge.resolve(names)
        colliders = set(pattern.colliders())
        for a, b in np.argwhere(required).tolist():
            if b not in pattern.adjacent[a]:
                raise _no_extension(f"the graph lacks the required edge {arrow(names[a], names[b])}")
        for a, b in self._directed + self._undirected + [(b, a) for a, b in self._undirected]:
            if not allowed[a, b] and not (allowed[b, a] and pattern.orient(b, a)):
                raise _no_extension(f"the knowledge rules out {arrow(names[a], names[b])}, which cannot be reversed")
        for a, child, b in pattern.colliders():
            if (a, child, b) not in colliders:
                raise _no_extension(
                    f"the knowledge makes a new collider {arrow(names[a], names[child])} ← {names[b]!r}"
                )

    def _key(self) -> tuple[frozenset[object], ...]:
        return frozenset(self._names), frozenset(self.edges), frozenset(map(frozenset, self.undirected))

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Pdag) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Pdag(nodes={self.nodes}, edges={self.edges}, undirected={self.undirected})"


def _no_extension(cause: str) -> InputError:
    return InputError(f"No consistent extension to a DAG exists: {cause}. Change the graph or the knowledge.")
