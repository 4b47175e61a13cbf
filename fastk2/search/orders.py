"""Orders of the variables: the user's, random ones, and a rough one from the data."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset, as_dataset
from fastk2.errors import InputError, listed
from fastk2.names import Name
from fastk2.scores import LogLikelihood
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.requests import expansions
from fastk2.search.rules import Parents, Rules
from fastk2_kernels.contract import Ints

BLOCK = 64
"""Random orders are drawn this many at a time, so that each depends only on the seed and its own number."""


def as_order(data: Dataset, order: Any) -> Ints:
    """The positions of an order that names every variable once."""
    if isinstance(order, str | set | frozenset | Mapping) or not isinstance(order, Iterable):
        raise InputError(f"An order is a list of the variables' names, causes first, not {order!r}.")
    positions, names = data.positions(order), data.names
    if len(positions) != len(names) or len(set(positions)) != len(names):
        uses = Counter(positions)
        if repeated := [names[variable] for variable, count in uses.items() if count > 1]:
            raise InputError(f"The order repeats {listed(repeated)}. Name every variable once.")
        omitted = [name for variable, name in enumerate(names) if variable not in uses]
        raise InputError(f"The order omits {listed(omitted)}. Name every variable once, or exclude these columns.")
    return np.array(positions, np.int32)


def as_orders(data: Dataset, orders: Any) -> Ints:
    """Runs × variables: the positions of a list of orders."""
    if isinstance(orders, str) or not isinstance(orders, Iterable):
        raise InputError(f"orders must be a list of orders, each a list of names, not {orders!r}.")
    orders, n = orders.tolist() if isinstance(orders, np.ndarray) else list(orders), len(data.names)
    if not orders:
        raise InputError("orders is empty. Give at least one order, or leave it out for random ones.")
    if all(type(order) in (list, tuple) and len(order) == n for order in orders):  # then all are checked at once
        positions = np.fromiter(data.positions(itertools.chain.from_iterable(orders)), np.int32).reshape(-1, n)
        if (np.sort(positions) == np.arange(n)).all():
            return positions
    return np.array([as_order(data, order) for order in orders])


def random_orders(data: Dataset, rules: Rules, seed: int, runs: range) -> Ints:
    """Runs × variables: seeded random orders that respect the tiers, the required edges and the start graph."""
    block = np.tile(np.arange(len(data.names), dtype=np.int32), (BLOCK, 1))
    blocks = range(runs.start // BLOCK, (runs.stop - 1) // BLOCK + 1)
    orders = np.concatenate([np.random.default_rng([seed, number]).permuted(block, axis=1) for number in blocks])
    orders = orders[runs.start % BLOCK :][: len(runs)]
    if rules.knowledge is not None and rules.knowledge.tiers:
        tier = np.full(len(data.names), -1)
        for level, members in enumerate(rules.knowledge.tiers):
            tier[data.positions(members)] = level
        for order in orders:
            tiered = order[tier[order] >= 0]
            order[tier[order] >= 0] = tiered[np.argsort(tier[tiered], kind="stable")]
    return np.array([order_like(order, rules.start) for order in orders]) if any(rules.start) else orders


def order_like(order: Ints, parents: Parents) -> Ints:
    """An order with parents before children, which otherwise follows `order`."""
    rank, waiting = np.argsort(order).tolist(), [len(family) for family in parents]
    children: list[list[int]] = [[] for _ in parents]
    for child, family in enumerate(parents):
        for parent in family:
            children[parent].append(child)
    ready, placed = [(rank[variable], variable) for variable, count in enumerate(waiting) if not count], []
    heapify(ready)
    while ready:
        placed.append(heappop(ready)[1])
        for child in children[placed[-1]]:
            waiting[child] -= 1
            if not waiting[child]:
                heappush(ready, (rank[child], child))
    return np.array(placed, np.int32)


def mutual_information_order(data: Any, *, threads: int | None = None, backend: str = "auto") -> list[Name]:
    """A rough order for K2: the variables that share the most information with all the others come first.

    Information has no direction, so this is no causal order. `learn(data)` finds far better ones.
    """
    data = as_dataset(data)
    data.require_complete("mutual_information_order")
    engine, n = Engine(data, LogLikelihood(), threads=as_threads(threads), backend=backend), len(data.names)
    scores = engine.scores(expansions([(child, ()) for child in range(n)], range(n))).reshape(n, n + 1)
    shared = np.maximum(scores[:, 1:] - scores[:, :1], 0).sum(axis=1)
    return [data.names[variable] for variable in np.argsort(-np.round(shared / engine.tie), kind="stable")]
