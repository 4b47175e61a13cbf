"""Which graphs a search may return: the parent limit, the knowledge and the start graph, by position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, listed, whole_number
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.knowledge import Knowledge, Matrix, as_knowledge
from fastk2.scoring.requests import padded
from fastk2_kernels.contract import Ints
from fastk2_kernels.search.families import Scope

Parents = Sequence[Sequence[int]]
"""A graph, as the positions of each variable's parents."""


@dataclass(frozen=True)
class Rules:
    max_parents: int | None
    knowledge: Knowledge | None
    allowed: Matrix | None
    """[parent, child], or None where every edge is."""
    required: Parents
    start: Parents
    """The start graph, with the required edges added."""
    arity: Ints

    @property
    def by_arity(self) -> Ints:
        """The variables, those with the fewest states first: a search can often skip the last as candidates."""
        return self.arity.argsort(kind="stable").astype(np.int32)

    @property
    def limit(self) -> int:
        """The most parents that a variable can have."""
        return min(len(self.start) - 1, len(self.start) if self.max_parents is None else self.max_parents)

    def scope(self, keep: int, tie: float, order: Ints | None = None) -> Scope:
        """The moves that these rules leave open. With an `order`, a variable's candidates are those before it."""
        n = len(self.start)
        pool = self.by_arity if order is None else order
        first, count = np.zeros(n, np.int64), np.full(n, n) if order is None else np.argsort(order)
        if self.allowed is not None:
            open_to = self.allowed.T[:, pool] & (np.arange(n) < count[:, None])
            pool, count = pool[np.nonzero(open_to)[1]], open_to.sum(axis=1)
            first = np.cumsum(count) - count
        return Scope(pool, first, count, padded(self.required), self.limit, keep, tie)


def as_rules(data: Dataset, max_parents: Any, knowledge: Any, start: Any, order: Ints | None = None) -> Rules:
    """Check the user's options against each other, and against the order if there is one."""
    names, limit = data.names, None if max_parents is None else whole_number("max_parents", max_parents)
    allowed = None
    required: Parents = [()] * len(names)
    if knowledge is not None:
        ordered = None if order is None else [names[variable] for variable in order]
        allowed = as_knowledge(knowledge).resolve(names, ordered, limit)[0]
        required = Dag(names, knowledge.required).parent_positions
    if start is None:
        return Rules(limit, knowledge, allowed, required, required, data.arity)
    edges = as_dag(start, names).edges
    dag = Dag(names, dict.fromkeys([*edges, *(knowledge.required if knowledge else ())]))
    if allowed is not None and (barred := [edge for edge in edges if not allowed[tuple(data.positions(edge))]]):
        raise InputError(f"The start graph has edges that the knowledge rules out: {listed(barred)}. Remove them.")
    if limit is not None and (crowded := [name for name in names if len(dag.parents(name)) > limit]):
        raise InputError(f"In the start graph, {listed(crowded)} exceed max_parents={limit}. Raise the limit.")
    rules = Rules(limit, knowledge, allowed, required, dag.parent_positions, data.arity)
    if order is not None:
        check_follows(data, rules, order[None])
    return rules


def check_follows(data: Dataset, rules: Rules, orders: Ints) -> None:
    """Refuse orders that put a fixed parent after its child."""
    ranks = orders.argsort(axis=1) if any(rules.start) else orders
    for child, parents in enumerate(rules.start):
        for parent in parents:
            if (ranks[:, parent] > ranks[:, child]).any():
                edge = f"{data.names[parent]!r} → {data.names[child]!r}"
                raise InputError(
                    f"The edge {edge}, which is required or in the start graph, runs against an order given."
                )
