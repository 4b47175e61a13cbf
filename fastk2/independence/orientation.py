"""From a skeleton and its separating sets to a DAG: the knowledge, then colliders, then Meek's rules."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fastk2.graph.pattern import Pair, Pattern
from fastk2.independence.tester import Question
from fastk2.scoring.requests import expansions
from fastk2.search.job import Job
from fastk2_kernels.contract import Floats, Ints
from fastk2_kernels.independence.subsets import Flags

Triple = tuple[int, int, int]
"""x − z − y, where x and y are not adjacent."""

Separator = Callable[[int, int], Sequence[int] | None]


class Orientation:
    """Directs a skeleton's edges. Where tests conflict, the surer one wins, and the earlier in `order` after that.

    The pattern's nodes are places in `order`, so that its own tie rules do not see the order of the columns.
    """

    def __init__(self, job: Job, adjacent: Flags, order: Ints) -> None:
        self.job, self._variables = job, order.tolist()
        self._places: list[int] = order.argsort().tolist()
        first, second = (ends.tolist() for ends in np.triu(adjacent[order][:, order]).nonzero())
        self._pattern = Pattern(len(order), zip(first, second, strict=True))
        self.conflicts = 0
        """How many colliders or edges had to give way."""
        self.consistent = True
        """Whether some DAG has the directions found, and no other collider."""
        if job.rules.allowed is not None:
            self._obey(job.rules.allowed[order][:, order])

    def _obey(self, allowed: Flags) -> None:
        pattern, places = self._pattern, self._places
        for child, parents in enumerate(self.job.rules.required):
            for parent in parents:
                pattern.orient(places[parent], places[child])
        for a, b in pattern.undirected():
            if allowed[a, b] != allowed[b, a] and not pattern.orient(*((a, b) if allowed[a, b] else (b, a))):
                pattern.remove(a, b)  # its one allowed direction would close a cycle
                self.conflicts += 1

    def triples(self) -> Iterator[Triple]:
        adjacent, variables = self._pattern.adjacent, self._variables
        for z, around in enumerate(adjacent):
            for x, y in itertools.combinations(sorted(around), 2):
                if y not in adjacent[x]:
                    yield variables[x], variables[z], variables[y]

    def point_at_colliders(self, separator: Separator, evidence: Callable[[list[Question]], Floats]) -> None:
        """z is a collider if a set without it separates x and y, and they depend on each other once z is added.

        The second test costs little, and guards against pairs that a weak dependence let pass as separated.
        """
        triples, asked = list[Triple](), list[Question]()
        for x, z, y in self.triples():
            if (given := separator(x, y)) is not None and z not in given:
                triples.append((x, z, y))
                asked.append((x, y, [*given, z]))
        found = np.nan_to_num(evidence(asked), nan=1e-9, neginf=0).astype(np.float32)
        self.point_at([triples[i] for i in (-found).argsort(kind="stable")[: np.count_nonzero(found > 0)].tolist()])

    def point_at(self, colliders: Sequence[Triple]) -> None:
        pattern, places = self._pattern, self._places
        for x, z, y in ((places[x], places[z], places[y]) for x, z, y in colliders):
            against = x in pattern.children[z] or y in pattern.children[z]
            self.conflicts += against or not (pattern.orient(x, z) and pattern.orient(y, z))

    def finish(self, by_score: bool = False) -> list[list[int]]:
        """Each variable's parents in a DAG. `by_score` lets the score choose the directions that remain open."""
        pattern = self._pattern
        pattern.propagate()
        parents = pattern.extension()
        self.consistent = parents is not None
        if parents is None or by_score:
            while lines := pattern.undirected():
                a, b = self._preferred(lines) if by_score else lines[0]
                if not pattern.orient(a, b):
                    pattern.orient(b, a)
                pattern.propagate()
            parents = [sorted(family) for family in pattern.parents]
        return [[self._variables[parent] for parent in parents[place]] for place in self._places]

    def _preferred(self, lines: list[Pair]) -> Pair:
        """The direction that the score likes best against its reverse."""
        arrows, variables = [*lines, *((b, a) for a, b in lines)], self._variables
        families = [(b, [*self._pattern.parents[b], *added]) for a, b in arrows for added in ((), (a,))]
        engine = self.job.engine(0)
        scores = engine.scores(expansions([(variables[b], [variables[a] for a in family]) for b, family in families]))
        gains = scores[1::2] - scores[::2]
        lead = gains - np.roll(gains, len(lines))
        return arrows[int(np.argmax(lead >= lead.max() - engine.tie))]
