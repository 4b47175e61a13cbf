"""The proven optimum, by dynamic programming."""

import math
from typing import Any, Unpack

import numpy as np

from fastk2.errors import InputError
from fastk2.scores import AIC, BIC, LogLikelihood
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.parent_sets import ParentSets, useful_parent_sets
from fastk2.search.result import Result
from fastk2.search.walking import Walks
from fastk2_kernels.contract import GAINS
from fastk2_kernels.search.subsets import best_sinks, spread_upward

MOST_VARIABLES = 30
MOST_ROW_VISITS = 1e12
"""Families × rows, for a score that no bound prunes. This much takes hours."""
_SETS_A_CALL = 1 << 20


def exact(data: Any, **options: Unpack[Options]) -> Result:
    """The graph that no other outscores, for up to about 25 variables (Silander and Myllymäki 2006).

    Memory doubles with each variable: 25 need 2 GB. Cut short, it returns what hill climbing finds from `start`.

    >>> exact({"a": [0, 0, 1, 1] * 9, "b": [0, 1, 0, 1] * 9, "c": [0, 1, 1, 0] * 9}).dag.edges
    [('b', 'a'), ('c', 'a')]
    """
    with Job("exact", data, options) as job:
        _check_size(job)
        engine = job.engine(work=1000)
        (fallback,) = Walks(job, engine, downhill=False).run([padded(job.rules.start)])
        parents = _optimum(job, engine)
        if parents is None:
            return job.result(Result, fallback.lists(), fallback.total)
        return job.result(Result, parents, engine.graph_score(parents))


def _check_size(job: Job) -> None:
    import psutil

    n, advice = len(job.data.names), "Use order_search, which usually finds the same graph, or choose fewer columns."
    if n > MOST_VARIABLES:
        raise InputError(f"exact takes at most {MOST_VARIABLES} variables, whatever the memory, not {n}. {advice}")
    needed, free = (2 * n + 16) * 2**n, psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"exact needs {needed / 1e9:.1f} GB of memory for {n} variables, and {free / 1e9:.1f} GB are free. {advice}"
        )
    pools = job.rules.scope(GAINS, 0).size.clip(max=n - 1).tolist()
    families = sum(math.comb(pool, size) for pool in pools for size in range(job.rules.limit + 1))
    pruned = isinstance(job.score, AIC | BIC | LogLikelihood)
    if not pruned and not job.clock.time_limit and families * job.data.codes.shape[1] > MOST_ROW_VISITS:
        raise InputError(f"exact would score {families:,} families under {job.score}. Set max_parents, or use 'bic'.")


def _optimum(job: Job, engine: Engine) -> list[list[int]] | None:
    """Each variable's parents, or None if time runs out."""
    n, found = len(job.data.names), list[ParentSets]()
    best = np.empty((n, 1 << n - 1), np.int32)
    for child in range(n):
        job.clock.show(child, n + 1, "variables")
        found.append(useful_parent_sets(job, engine, child))
        if job.clock.cut_short:
            return None
        best[child] = len(found[child].masks)
        best[child, found[child].masks] = np.arange(len(found[child].masks))
        spread_upward(best[child])
    scores = np.concatenate([np.append(sets.scores, -np.inf) for sets in found])
    first = np.cumsum([0, *(len(sets.masks) + 1 for sets in found)])
    totals, sinks = np.zeros(1 << n), np.empty(1 << n, np.int32)
    for start in range(1, 1 << n, _SETS_A_CALL):
        if not job.clock.running():
            return None
        best_sinks(best, scores, first, engine.tie, np.array([start, min(start + _SETS_A_CALL, 1 << n)]), totals, sinks)
    parents, left = [list[int]() for _ in range(n)], (1 << n) - 1
    while left:
        child = int(sinks[left])
        left ^= 1 << child
        mask = found[child].masks[best[child, left & (1 << child) - 1 | left >> child + 1 << child]]
        parents[child] = [bit + (bit >= child) for bit in range(n - 1) if mask >> bit & 1]
    return parents
