"""Directed acyclic graphs over named variables."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from fastk2.errors import InputError
from fastk2.graph.display import Drawable
from fastk2.graph.edges import Edge, as_edges, as_nodes, parent_lists, parents_first
from fastk2.graph.knowledge import Knowledge, as_knowledge
from fastk2.graph.pattern import Pattern
from fastk2.graph.pdag import Pdag
from fastk2.names import Name, Positions
from fastk2.output import PathLike

if TYPE_CHECKING:
    from fastk2.network.network import Network


class Dag(Drawable):
    """A directed acyclic graph. It never changes, and equals any other with the same nodes and edges.

    >>> dag = Dag(["rain", "sprinkler", "wet"], [("rain", "wet"), ("sprinkler", "wet")])
    >>> dag.parents("wet")
    ['rain', 'sprinkler']
    """

    def __init__(self, nodes: Iterable[Name], edges: Iterable[Edge] = ()) -> None:
        self._names = as_nodes(nodes)
        self._parents: Sequence[Sequence[int]] = parent_lists(self._names, as_edges(edges))

    @classmethod
    def from_positions(cls, names: Sequence[Name], parents: Sequence[Sequence[int]]) -> "Dag":
        """The graph in which `names[i]` has the parents at `parents[i]`, which is neither checked nor copied."""
        dag = cls.__new__(cls)
        dag._names, dag._parents = tuple(names), parents
        return dag

    @property
    def nodes(self) -> list[Name]:
        """Every variable, isolated ones too."""
        return list(self._names)

    @property
    def edges(self) -> list[Edge]:
        """The (parent, child) pairs, by child and then by parent in the order of `nodes`."""
        names = self._names
        return [(names[p], name) for name, family in zip(names, self.parent_positions, strict=True) for p in family]

    @property
    def isolated(self) -> list[Name]:
        """The variables without any edge."""
        ends = zip(self._names, self.parent_positions, self.child_positions, strict=True)
        return [name for name, parents, children in ends if not parents and not children]

    @cached_property
    def parent_positions(self) -> tuple[tuple[int, ...], ...]:
        """For each node, its parents' positions in `nodes`, ascending."""
        return tuple([tuple(sorted(map(int, family))) if len(family) else () for family in self._parents])

    @cached_property
    def child_positions(self) -> tuple[tuple[int, ...], ...]:
        """For each node, its children's positions in `nodes`, ascending."""
        children: list[list[int]] = [[] for _ in self._names]
        for child, family in enumerate(self.parent_positions):
            for parent in family:
                children[parent].append(child)
        return tuple(map(tuple, children))

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self._names)

    def position(self, name: Name) -> int:
        """Where a variable is in `nodes`."""
        return self._positions.of(name)

    def parents(self, name: Name) -> list[Name]:
        """A variable's parents, in the order of `nodes`."""
        return [self._names[parent] for parent in self.parent_positions[self.position(name)]]

    def children(self, name: Name) -> list[Name]:
        """A variable's children, in the order of `nodes`."""
        return [self._names[child] for child in self.child_positions[self.position(name)]]

    def topological_order(self) -> list[Name]:
        """The variables with parents before children, and otherwise in the order of `nodes`."""
        return [self._names[node] for node in parents_first(self.parent_positions)]

    def cpdag(self, knowledge: Knowledge | None = None) -> Pdag:
        """The equivalence class: an edge is directed if all DAGs with the same independences agree on it.

        With `knowledge`, the directions that it forces are kept too, and so is all that follows from them.
        """
        allowed = None if knowledge is None else as_knowledge(knowledge).resolve(self._names)[0]
        return Pdag.from_pattern(self._names, Pattern.of_dag(self.parent_positions, allowed))

    def d_separated(
        self, x: Name | Iterable[Name], y: Name | Iterable[Name], given: Name | Iterable[Name] = ()
    ) -> bool:
        """Whether the graph claims that x and y are independent given `given`. Each is a name or a list of names."""
        starts, goals, blocked = (set(self._positions.of_all(names)) for names in (x, y, given))
        if shared := starts & goals | (starts | goals) & blocked:
            raise InputError(f"{self._names[min(shared)]!r} is in more than one of x, y and given. Name it once.")
        # Shachter's Bayes ball: a visit is a node, and whether the ball came to it from a parent.
        waiting = [(node, False) for node in starts]
        seen = set(waiting)
        while waiting:
            node, from_parent = waiting.pop()
            if node in goals:
                return False
            visits: set[tuple[int, bool]] = set()
            if node not in blocked:
                visits.update((child, True) for child in self.child_positions[node])
            if from_parent == (node in blocked):
                visits.update((parent, False) for parent in self.parent_positions[node])
            waiting += visits - seen
            seen |= visits
        return True

    def fit(
        self, data: Any, method: str = "bayes", *, prior: Any = None, seed: int = 0, threads: int | None = None
    ) -> "Network":
        """Estimate a table for each variable.

        `method` is "bayes", the posterior mean under the Dirichlet prior of the score `prior` ("bdeu" by default,
        "k2", `BDeu(ess=10)`, …), or "mle" for maximum likelihood. Missing cells are handled by EM, under `seed`.
        """
        from fastk2.network.fitting import fit

        return fit(self, data, method, prior, seed, threads)

    def edge_attributes(self) -> dict[Edge, dict[str, Any]]:
        """What files say of each edge besides its ends. A bootstrap's consensus has something to say."""
        return {edge: {} for edge in self.edges}

    def edge_lines(self) -> list[str]:
        """The graph as text: one line for each variable that has parents."""
        families = [(str(name), self.parents(name)) for name in self.topological_order()]
        width = max((len(name) for name, parents in families if parents), default=0)
        return [f"{name:>{width}} ← {', '.join(map(str, parents))}" for name, parents in families if parents]

    def save(self, path: PathLike) -> None:
        """Write .dot, .gv, .graphml, .csv, .txt (bnlearn's string) or .json, or a picture: .svg, .png or .pdf."""
        from fastk2.graph.files import write_graph

        write_graph(self, path)

    def to_networkx(self) -> Any:
        """The graph as a `networkx.DiGraph`."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self._names)
        graph.add_edges_from((*edge, attributes) for edge, attributes in self.edge_attributes().items())
        return graph

    @classmethod
    def from_networkx(cls, graph: Any) -> "Dag":
        """The nodes and edges of a directed networkx graph."""
        if not hasattr(graph, "is_directed") or not graph.is_directed():
            raise InputError(f"A Dag needs a directed graph, such as a networkx.DiGraph, not {type(graph).__name__}.")
        return cls(graph.nodes, graph.edges())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dag):
            return NotImplemented
        return set(self._names) == set(other._names) and set(self.edges) == set(other.edges)

    def __hash__(self) -> int:
        return hash((frozenset(self._names), frozenset(self.edges)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Dag.from_positions, (self._names, self.parent_positions)

    def __repr__(self) -> str:
        return f"Dag(nodes={self.nodes}, edges={self.edges})"


class HasDag(Protocol):
    """A result or a network."""

    @property
    def dag(self) -> Dag: ...


Graph: TypeAlias = Dag | HasDag | Iterable[Edge]


def as_dag(graph: Graph, nodes: Sequence[Name] | None = None) -> Dag:
    """A `Dag` from a `Dag`, anything with a `.dag`, a directed networkx graph or a list of edges.

    With `nodes`, the result has exactly these in this order, and a graph that names any other is refused.
    """
    given: Any = getattr(graph, "dag", graph)
    if hasattr(given, "is_directed"):
        given = Dag.from_networkx(given)
    if isinstance(given, Pdag):
        raise InputError("A partly directed graph will not do here. Pick a member of its class with .to_dag().")
    if not isinstance(given, Dag):
        edges = as_edges(given, "A graph that is not a Dag")
        return Dag(dict.fromkeys(end for edge in edges for end in edge) if nodes is None else nodes, edges)
    if nodes is None or tuple(nodes) == given._names:
        return given
    widened = Dag(nodes, given.edges)
    for name in given.isolated:
        widened.position(name)
    return widened
