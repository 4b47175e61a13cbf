"""What the user knows about the graph before seeing the data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastk2.errors import InputError, listed
from fastk2.graph.edges import Edge, arrow, as_edges, as_nodes, items_of, parent_lists
from fastk2.names import Name, Positions

Matrix = NDArray[np.bool_]


@dataclass(frozen=True, init=False)
class Knowledge:
    """Edges that must, may and must not appear. Every edge is (parent, child).

    `allowed`, where given, lists the only edges that may appear besides the required ones. No edge runs from a later
    tier to an earlier one, and a variable in no tier is free. Knowledge that contradicts itself is refused.

    >>> knowledge = Knowledge(required=[("smoke", "cancer")], tiers=[["age", "sex"], ["smoke", "cancer"]])
    """

    required: tuple[Edge, ...]
    forbidden: tuple[Edge, ...]
    allowed: tuple[Edge, ...] | None
    tiers: tuple[tuple[Name, ...], ...]

    def __init__(
        self,
        required: Iterable[Edge] | None = None,
        forbidden: Iterable[Edge] | None = None,
        allowed: Iterable[Edge] | None = None,
        tiers: Iterable[Iterable[Name]] | None = None,
    ) -> None:
        vars(self).update(
            required=() if required is None else as_edges(required, "required"),
            forbidden=() if forbidden is None else as_edges(forbidden, "forbidden"),
            allowed=None if allowed is None else as_edges(allowed, "allowed"),
            tiers=() if tiers is None else tuple(as_nodes(tier, "a tier") for tier in items_of(tiers, "tiers")),
        )
        as_nodes([name for tier in self.tiers for name in tier], "tiers")
        forbidden = set(self.forbidden)
        _refuse([edge for edge in self.required if edge in forbidden], "are forbidden too")
        _refuse(self._required_against(self.tiers), "run from a later tier to an earlier one")
        parent_lists(
            list(dict.fromkeys(end for edge in self.required for end in edge)), self.required, "required edges"
        )

    def resolve(
        self, names: Sequence[Name], order: Sequence[Name] | None = None, max_parents: int | None = None
    ) -> tuple[Matrix, Matrix]:
        """The matrices (allowed, required), indexed [parent, child] by position in `names`.

        A required edge is allowed, and its reverse is not. `order` (of names) and `max_parents` are only checked
        against the knowledge: they are not part of the matrices.
        """
        positions = Positions(names)

        def matrix(edges: Iterable[Edge]) -> Matrix:
            marked = np.zeros((len(names), len(names)), dtype=np.bool_)
            for parent, child in edges:
                marked[positions.of(parent), positions.of(child)] = True
            return marked

        required = matrix(self.required)
        allowed = ~(matrix(self.forbidden) | required.T)
        if self.allowed is not None:
            allowed &= matrix(self.allowed) | required
        earlier: list[int] = []
        for tier in self.tiers:
            members = [positions.of(name) for name in tier]
            allowed[np.ix_(members, earlier)] = False
            earlier += members
        np.fill_diagonal(allowed, False)

        if order is not None:
            _refuse(self._required_against([[name] for name in order]), "run against the order")
            self._check_tiers_follow(order)
        if max_parents is not None and self.required and required.sum(axis=0).max() > max_parents:
            crowded = names[int(required.sum(axis=0).argmax())]
            _refuse([edge for edge in self.required if edge[1] == crowded], f"exceed max_parents={max_parents}")
        return allowed, required

    def _required_against(self, tiers: Sequence[Sequence[Name]]) -> list[Edge]:
        rank = {name: level for level, tier in enumerate(tiers) for name in tier}
        return [(a, b) for a, b in self.required if a in rank and b in rank and rank[a] > rank[b]]

    def _check_tiers_follow(self, order: Sequence[Name]) -> None:
        rank = {name: level for level, tier in enumerate(self.tiers) for name in tier}
        tiered = [name for name in order if name in rank]
        for first, second in pairwise(tiered):
            if rank[first] > rank[second]:
                raise InputError(
                    f"The order puts {first!r} before {second!r}, but the tiers put it after, "
                    f"so no edge could join {listed([first, second])}. Change the order or the tiers."
                )


def as_knowledge(knowledge: object) -> Knowledge:
    """The user's `knowledge` argument, where None means none."""
    if knowledge is None:
        return Knowledge()
    if not isinstance(knowledge, Knowledge):
        raise InputError(f"knowledge must be a Knowledge(required=…, forbidden=…, …), not {knowledge!r}.")
    return knowledge


def _refuse(required: Sequence[Edge], fault: str) -> None:
    if required:
        edges = ", ".join(arrow(*edge) for edge in required)
        raise InputError(f"These required edges {fault}: {edges}. Drop one of the two demands.")
