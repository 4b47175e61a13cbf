"""Cooper and Herskovits' K2."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

import numpy as np

from fastk2.errors import InputError
from fastk2.names import Name
from fastk2.progress import Clock
from fastk2.scoring.cache import Cache, new_misses
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.result import Result
from fastk2_kernels.contract import BEST, Ints
from fastk2_kernels.search.greedy import advance_runs
from fastk2_kernels.threads import for_each, share_of

_WORTH_THREADS = 10_000
"""Families to walk to."""


def k2(data: Any, order: Iterable[Name], **options: Unpack[Options]) -> Result:
    """Give each variable the earlier one that raises its score most, and repeat until none does.

    `order` names every variable, causes first. Among equally good candidates the earliest wins. The edges of `start`
    are kept. The score is "k2" unless another is given. Cooper and Herskovits (1992), Machine Learning 9.

    >>> k2({"a": [0, 1] * 5, "b": [0, 1] * 5}, ["a", "b"]).dag.edges
    [('a', 'b')]
    """
    with Job("k2", data, options, order=order, score="k2") as job:
        if job.order is None:
            raise InputError("k2 needs an order of the variables. Without one, use learn(data).")
        engine, n = job.engine(work=1.5), len(job.order)
        cache = Cache(engine, job.rules.scope(BEST, engine.tie, job.order))
        roots, ranks = cache.enter(padded(job.rules.start)), ranks_of(job.order[None])
        families = run_k2(cache, ranks, roots, job.clock, lambda left: job.clock.show(n - left, n, "variables"))[0]
        parents = cache.parents(np.maximum(families, ~families))
        score = engine.graph_score(parents) if job.clock.cut_short else cache.families.score[families].sum()
        return job.result(Result, parents, score)


def ranks_of(orders: Ints) -> Ints:
    """Each variable's place in each order."""
    ranks = np.empty_like(orders)
    ranks[np.arange(len(orders))[:, None], orders] = np.arange(orders.shape[1], dtype=np.int32)
    return ranks


def run_k2(
    cache: Cache, ranks: Ints, roots: Ints, clock: Clock, report: Callable[[int], None], threads: int = 1
) -> Ints:
    """Run K2 from the families `roots` under each row of `ranks`, scoring only what no earlier run has met.

    Return the final families, runs × variables. If time runs out, unfinished ones are complemented.
    """
    reached, size = ~roots, share_of(len(roots), threads if roots.size > _WORTH_THREADS else 1, len(roots))
    parts = [slice(first, first + size) for first in range(0, len(roots), size)]
    marks, misses = np.empty((len(parts), ranks.shape[1] + 64), np.uint8), [new_misses(roots[p].size) for p in parts]
    waiting = [0] * len(parts)

    def advance(i: int) -> None:
        part = parts[i]
        waiting[i] = advance_runs(cache.families, cache.scope.tie, ranks[part], reached[part], marks[i], misses[i])

    while True:
        for_each(advance, range(len(parts)), threads)
        if not any(waiting) or not clock.running():
            return reached
        report(sum(waiting))
        cache.fill(*misses)
