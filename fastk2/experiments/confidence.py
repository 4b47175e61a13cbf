"""The result of a bootstrap: each edge's strength and direction, and the consensus."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Self

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, whole_number
from fastk2.graph.consensus import Consensus, EdgeStrength, Orientation
from fastk2.graph.dag import Dag
from fastk2.graph.edges import Edge
from fastk2.graph.pattern import Pair, Pattern
from fastk2.names import Name
from fastk2.scoring.splits import resampled
from fastk2.search.result import Result
from fastk2.search.rules import Rules
from fastk2_kernels.contract import Ints

DECIDED = 0.6
"""The data leaves a direction open unless this share of the replicates points one way."""


@dataclass
class Votes:
    """What some replicates say, by position."""

    replicates: int = 0
    halves: Counter[Pair] = field(default_factory=Counter)
    """For each (parent, child): 2 from a replicate that points this way, and 1 from one that leaves it undirected."""

    @classmethod
    def of_arrows(cls, replicates: int, arrows: Counter[Pair]) -> Self:
        return cls(replicates, Counter({edge: 2 * count for edge, count in arrows.items()}))

    @classmethod
    def of_class(cls, directed: Iterable[Pair], undirected: Iterable[Pair]) -> Self:
        both_ways = [edge for a, b in undirected for edge in ((a, b), (b, a))]
        return cls(1, Counter({**dict.fromkeys(directed, 2), **dict.fromkeys(both_ways, 1)}))

    def __iadd__(self, other: "Votes") -> Self:
        self.replicates += other.replicates
        self.halves.update(other.halves)
        return self

    def __add__(self, other: "Votes") -> "Votes":
        return Votes(self.replicates, self.halves.copy()).__iadd__(other)

    def strength(self, a: int, b: int) -> float:
        return (self.halves[a, b] + self.halves[b, a]) / (2 * max(self.replicates, 1))

    def direction(self, a: int, b: int) -> float:
        return self.halves[a, b] / max(self.halves[a, b] + self.halves[b, a], 1)

    def edges(self, threshold: float = 0.0) -> list[Pair]:
        """Each pair of at least this strength, pointing as most replicates have it. The strongest come first."""
        halves, least = self.halves, int(threshold * self.replicates)  # of the halves that point the commoner way
        leaning = [(a, b) for (a, b), own in halves.items() if own >= least and (own, b) > (halves.get((b, a), 0), a)]
        strong = [edge for edge in leaning if self.strength(*edge) >= threshold]
        return sorted(strong, key=lambda edge: (-self.strength(*edge), -self.direction(*edge), edge))

    def threshold(self, given: object) -> float:
        """The least strength of an edge: a number, or "auto" for Scutari and Nagarajan's (2013) estimate.

        That brings the distribution of all pairs' strengths closest, in the L1 norm, to one of only 0s and 1s. The
        constant that is closest to a rising function on [0, 1] is its value at ½, so that is where the cut falls.
        """
        if given == "auto":
            return min((strength for edge in self.halves if (strength := self.strength(*edge)) > 0.5), default=1.0)
        if isinstance(given, bool) or not isinstance(given, Real) or not 0 <= float(given) <= 1:
            raise InputError(f"threshold must be 'auto' or a number from 0 to 1, not {given!r}.")
        return float(given)

    def consensus(self, rules: Rules, threshold: float) -> list[list[int]]:
        """Each variable's parents. An edge gives way to stronger ones if it would close a cycle or pass the limit.

        Open directions are settled last, with Meek's rules in between, so that they make no needless collider.
        """
        required = [(parent, child) for child, family in enumerate(rules.required) for parent in family]
        edges = list(dict.fromkeys([*required, *self.edges(threshold)]))
        pattern = Pattern(len(rules.start), edges)
        for edge in edges:
            decided = edge in required or self.direction(*edge) >= DECIDED
            if decided and (len(pattern.parents[edge[1]]) >= rules.limit or not pattern.orient(*edge)):
                pattern.remove(*edge)
        for a, b in edges:
            if b in pattern.neighbours[a]:
                pattern.propagate()
                if len(pattern.parents[b]) >= rules.limit or not pattern.orient(a, b):
                    pattern.orient(b, a)
        rank = {frozenset(edge): place for place, edge in enumerate(edges)}
        return [
            sorted(family, key=lambda parent: rank[frozenset((parent, child))])[: rules.limit]
            for child, family in enumerate(pattern.parents)
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Confidence(Result):
    """How often each edge came back. `dag` is the consensus at `threshold`, and `score` is on all the data."""

    dag: Consensus
    votes: Votes
    rules: Rules
    order: Ints | None
    threshold: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "dag", self._with_strengths(self.dag))

    @property
    def n(self) -> int:
        """The number of replicates that finished."""
        return self.votes.replicates

    def strength(self, a: Name, b: Name) -> float:
        """The share of the replicates that join a and b."""
        return self.votes.strength(self.dag.position(a), self.dag.position(b))

    def direction(self, a: Name, b: Name) -> float:
        """The share of those whose equivalence class points a → b. An undirected edge counts half."""
        return self.votes.direction(self.dag.position(a), self.dag.position(b))

    def assumed(self, a: Name, b: Name) -> bool:
        """Whether the order or the knowledge allows an edge between a and b one way only."""
        i, j, allowed = self.dag.position(a), self.dag.position(b), self.rules.allowed
        return self.order is not None or (allowed is not None and bool(allowed[i, j] != allowed[j, i]))

    def table(self) -> list[EdgeStrength]:
        """Every pair that some replicate joins, strongest first. `pandas.DataFrame` takes it as it is."""
        names = self.data.names
        return [self.edge(names[a], names[b]) for a, b in self.votes.edges()]

    def edge(self, parent: Name, child: Name) -> EdgeStrength:
        """All that is known of one edge."""
        direction = self.direction(parent, child)
        decided: Orientation = "decided" if max(direction, 1 - direction) >= DECIDED else "open"
        orientation: Orientation = "assumed" if self.assumed(parent, child) else decided
        return EdgeStrength(parent, child, self.strength(parent, child), direction, orientation)

    def consensus(self, threshold: float | Literal["auto"] = 0.5) -> Consensus:
        """The edges that are at least this strong, as a `Dag` with its strengths. In a cycle the weakest gives way."""
        if (least := self.votes.threshold(threshold)) == self.threshold:
            return self.dag
        parents = self.votes.consensus(self.rules, least)
        return self._with_strengths(Dag.from_positions(self.data.names, parents))

    def _with_strengths(self, dag: Dag) -> Consensus:
        return Consensus(dag.nodes, [self.edge(*edge) for edge in dag.edges])

    @cached_property
    def open_edges(self) -> list[Edge]:
        return [edge for edge in self.dag.edges if self.edge(*edge).orientation == "open"]

    def edge_lines(self) -> list[str]:
        return self.dag.edge_lines()

    def resample(self, replicate: int) -> Dataset:
        """The rows that one replicate learned from."""
        return resampled(self.data, self.options["resample"], self.seed, whole_number("replicate", replicate))

    def extras(self) -> dict[str, Any]:
        return {"replicates": self.n, "threshold": self.threshold, "strengths": [row._asdict() for row in self.table()]}

    def details(self) -> list[str]:
        rows, method = [self.edge(*edge) for edge in self.dag.edges], self.options["method"]
        lines = [f"The consensus of {self.n:,} replicates of {method}: edges of strength {self.threshold:.3g} or more."]
        if assumed := sum(row.orientation == "assumed" for row in rows):
            lines.append(f"The direction of {assumed:,} of them is assumed, from the order or the knowledge.")
        return lines
