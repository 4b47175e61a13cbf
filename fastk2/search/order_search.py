"""Search over orders of the variables: what `learn` does without one."""

import itertools
import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from fastk2.scoring.cache import Cache, new_misses
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.orders import order_like, random_orders
from fastk2.search.result import Result
from fastk2.search.scored import Scored, crossed
from fastk2.search.walking import CLIMB, Walks, usual_kicks
from fastk2_kernels.contract import GAINS, Floats, Ints
from fastk2_kernels.search.orders import Chain, settle, sweep
from fastk2_kernels.threads import for_each

HEATS = (1 / 24, 1 / 12, 1 / 3, 1)
"""Each chain's first temperature, over the square root of an edge's mean gain. The first starts from a random order.

Heat frees a chain, but also draws it toward graphs that many orders allow, so no one temperature suits all data.
"""
FIRST_SWEEPS, MORE_SWEEPS, MOST_SWEEPS = 20, 10, 300
LEAST_GAIN = 1e-4
"""A generation has stalled if it adds less than this share of all that the edges gain."""
PATIENCE = 3
MOST_CLIMBS = 10
MOST_WORK = 3e8
"""Families scored × (1 + rows / 10,000). Without a time limit, no generation starts past this. Past a hundredth of
it, one stalled generation is enough."""


@dataclass(frozen=True, repr=False, eq=False)
class Traced(Result):
    trace: list[tuple[float, float]]
    """The seconds at which the best score so far rose, and that score."""

    def extras(self) -> dict[str, Any]:
        return {"trace": self.trace}


def order_search(data: Any, **options: Unpack[Options]) -> Traced:
    """Search for the order under which K2's choice of parents, less those that no longer pay, scores best.

    In each generation four chains anneal, moving one variable at a time (as BOSS does, Andrews et al. 2023), and their
    graphs are crossed with the best so far. It stops when that no longer gains, or uses up a `time_limit`.

    >>> order_search({"a": [0, 0, 1, 1] * 9, "b": [0, 1, 0, 1] * 9, "c": [0, 0, 0, 1] * 9}).dag.edges
    [('a', 'c'), ('b', 'c')]
    """
    with Job("order_search", data, options) as job:
        search = _Search(job)
        with job.clock.interruptible():
            try:
                search.run()
            finally:
                search.collect()
        return job.result(Traced, search.best.lists(), search.best.total, trace=search.trace)


class _Search:
    def __init__(self, job: Job) -> None:
        self.job, self.engine = job, job.engine(work=50)
        self.cache = Cache(self.engine, job.rules.scope(GAINS, self.engine.tie))
        self.random = np.random.default_rng([job.seed, 1])
        self.best = Scored(padded(job.rules.start), self.engine.family_scores(job.rules.start))
        self.empty = self.engine.graph_score(job.rules.required)
        self.trace = [(job.clock.seconds, self.best.total)]
        self.chains: list[Chain] = []
        self.misses = [new_misses(4 * len(job.data.names)) for _ in HEATS]

    def run(self) -> None:
        job, stalled = self.job, 0
        for generation in itertools.count():
            before = self.best.total
            self._anneal(generation)
            self.collect()
            if job.clock.cut_short:
                return
            gained = self.best.total - before
            stalled = 0 if gained > LEAST_GAIN * (self.best.total - self.empty) + self.engine.tie else stalled + 1
            work = self.engine.families_scored * (1 + job.data.codes.shape[1] / 10_000)
            finished = work > MOST_WORK or stalled >= (PATIENCE if work < MOST_WORK / 100 else 1)
            if finished or job.clock.time_limit:
                self._climb()
            if (finished and not job.clock.time_limit) or not job.clock.running():
                return

    def collect(self) -> None:
        """Cross the chains' best graphs with the best so far."""
        for chain in self.chains:
            if chain.totals[1] > -np.inf:
                self._keep(crossed(self.best, Scored.of(self.cache, chain.best), self.engine.tie))
        self.chains = []

    def _keep(self, found: Scored) -> None:
        self.best = found
        if found.total > self.trace[-1][1] + self.engine.tie:
            self.trace.append((self.job.clock.seconds, found.total))

    def _climb(self) -> None:
        """A greedy choice of parents misses some graphs. Moves of single edges reach them, after a few random ones."""
        walks, plan = Walks(self.job, self.engine, downhill=False), CLIMB._replace(kicks=usual_kicks(self.job))
        walks.cache, walks.shows_progress = self.cache, False
        self._keep(*walks.run([self.best.parents]))
        for _ in range(MOST_CLIMBS):
            before = self.best.total
            for found in walks.run([self.best.parents] * len(HEATS), plan, stream=int(self.random.integers(2**62))):
                self._keep(crossed(self.best, found, self.engine.tie))
            self._keep(*walks.run([self.best.parents]))
            if self.best.total < before + 1:
                return

    def _anneal(self, generation: int) -> None:
        job, n = self.job, len(self.best.scores)
        orders = random_orders(
            job.data, job.rules, job.seed, range(len(HEATS) * generation, len(HEATS) * (generation + 1))
        )
        graph = self.best.lists()
        self._start([orders[0], *(order_like(order, graph) for order in orders[1:])])
        if job.clock.cut_short:
            return
        known = self.best if generation else Scored.of(self.cache, self.chains[-1].family)
        scale = math.sqrt(known.gain_an_edge(self.empty))
        sweeps = min(FIRST_SWEEPS + MORE_SWEEPS * generation, MOST_SWEEPS)
        heats = [_cooling(scale * heat * self.random.uniform(0.6, 1.6), scale / 40, sweeps) for heat in HEATS]
        most = max(2**22 // (n * (n + 200)), 1)

        def advance(i: int) -> None:
            done = sweep(self.cache.families, self.cache.scope, self.chains[i], heats[i][:most], n // 4, self.misses[i])
            heats[i] = heats[i][done:]

        while any(map(len, heats)) and job.clock.running():
            for_each(advance, [i for i, left in enumerate(heats) if len(left)], job.threads if n > 50 else 1)
            self._fill()
            if self.cache.full:
                orders_reached = [chain.order for chain in self.chains]
                self.collect()
                self.cache.clear()
                self._start(orders_reached)

    def _start(self, orders: list[Ints]) -> None:
        """Make a chain for each order, and find its families."""
        n, root = len(orders[0]), self.cache.enter(padded(self.job.rules.required))[0]
        self.chains = [
            Chain(
                order=order,
                rank=order.argsort().astype(np.int32),
                root=root,
                family=np.full(n, -1, np.int32),
                best=root.copy(),
                marks=np.zeros((n, n), np.uint8),
                spare=np.zeros((n, 2), np.uint8),
                stamps=np.zeros(n + 2, np.uint8),
                priority=np.arange(n, dtype=np.int32),
                counters=np.array([self.random.integers(2**62), 0]),
                totals=np.array([0, -np.inf]),
            )
            for order in orders
        ]
        pairs = list(zip(self.chains, self.misses, strict=True))
        while (
            sum(not settle(self.cache.families, self.cache.scope, *pair) for pair in pairs) and self.job.clock.running()
        ):
            self._fill()

    def _fill(self) -> None:
        clock = self.job.clock
        top = max(self.best.total, *(chain.totals[1] for chain in self.chains))
        clock.show(round(clock.seconds, 1), clock.time_limit, "s", f"score {top:,.1f}")
        self.cache.fill(*self.misses)


def _cooling(hot: float, cold: float, sweeps: int) -> Floats:
    """A temperature for each sweep. The last few are so cold that they only climb."""
    cold = min(cold, hot / 3)
    return np.append(hot * (cold / hot) ** (np.arange(sweeps) / sweeps), np.full(8, cold / 20))
