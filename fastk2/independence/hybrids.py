"""Learners that first narrow down each variable's possible parents, and then search by score."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

import fastk2
from fastk2.errors import InputError, unknown, whole_number
from fastk2.graph.dag import Dag
from fastk2.graph.knowledge import Knowledge, Matrix, as_knowledge
from fastk2.independence.result import TestedResult, open_tester
from fastk2.independence.skeleton import Skeleton
from fastk2.independence.tester import SIGNIFICANCE, OwnTest, against
from fastk2.names import Name
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.result import Result
from fastk2.search.rules import Parents

SEARCHES = ("hill_climb", "tabu", "order_search")


def mmhc(
    data: Any,
    significance: float = SIGNIFICANCE,
    *,
    max_conditioning: int | None = None,
    test: str | OwnTest = "g",
    rows_per_df: float = 1.0,
    search: str = "hill_climb",
    **options: Unpack[Options],
) -> TestedResult:
    """Max-min hill climbing: find each variable's neighbours by tests, then `search` among those edges by score.

    The tests' keywords are those of `pc`. Tsamardinos, Brown and Aliferis (2006), Machine Learning 65.

    >>> mmhc(fastk2.example_path(), search="order_search").dag.parents("stress")
    ['late']
    """
    settings = {"significance": significance, "max_conditioning": max_conditioning, "test": test}
    with Job("mmhc", data, options, {**settings, "rows_per_df": rows_per_df, "search": _checked(search)}) as job:
        tester = open_tester(job)
        skeleton = Skeleton(job, tester, max_conditioning)
        found = None
        with job.clock.interruptible():
            skeleton.grow()
            found = _search(job, search, skeleton.adjacent, job.rules.start)
        parents, score = found or (job.rules.start, job.graph_score(job.rules.start))
        return job.result(TestedResult, parents, score, tests=tester.done, unreliable_tests=tester.unreliable)


def sparse_candidate(
    data: Any,
    order: Iterable[Name] | None = None,
    *,
    candidates: int = 10,
    search: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Give each variable a few `candidates` for its parents, `search` among those, and repeat while the score rises.

    The candidates are the present parents, and then those that would add most to them. With an `order` they are
    earlier variables, and the search is K2's. Friedman, Nachman and Pe'er (1999), UAI.

    >>> "traffic" in sparse_candidate(fastk2.example_path(), candidates=3).dag.parents("late")
    True
    """
    if order is not None and search not in (None, "k2"):
        raise InputError(f"With an order, sparse_candidate searches by K2. Leave out search={search!r}.")
    search = "k2" if order is not None else _checked("tabu" if search is None else search)
    settings = {"candidates": whole_number("candidates", candidates, 1), "search": search}
    with Job("sparse_candidate", data, options, settings, order=order) as job:
        engine, parents = job.engine(5), job.rules.start
        score = engine.graph_score(parents)
        with job.clock.interruptible():
            while job.clock.running():
                found, reached = _search(job, search, _screen(job, engine, parents, candidates), parents)
                if reached <= score + engine.tie:
                    break
                parents, score = found, reached
        return job.result(Result, parents, score)


def _checked(search: str) -> str:
    if search not in SEARCHES:
        raise unknown("search", search, SEARCHES)
    return search


def _screen(job: Job, engine: Engine, parents: Parents, most: int) -> Matrix:
    """[parent, child]: the variables that would raise each family's score most, up to `most` with its parents."""
    n = len(parents)
    eligible = ~np.eye(n, dtype=np.bool_) if job.rules.allowed is None else job.rules.allowed.T.copy()
    if job.order is not None:
        ranks = job.order.argsort()
        eligible &= ranks < ranks[:, None]
    requests, scores = against(eligible, padded(parents)), np.full((n, n), -np.inf)
    scores[eligible] = np.delete(engine.scores(requests), requests.start[:-1])
    losses, last = np.round(scores / -engine.tie), min(most, n) - 1
    child, parent = np.nonzero((losses <= np.partition(losses, last)[:, last, None]) & (losses < np.inf))
    parent = parent[np.lexsort((losses[child, parent], child))]
    room, chosen = most - np.array([len(family) for family in parents]), np.zeros_like(eligible)
    chosen[parent, child] = np.arange(len(child)) - child.searchsorted(child) < room[child]
    return chosen


def _search(job: Job, search: str, edges: Matrix, start: Parents) -> tuple[Parents, float]:
    """The best graph of these `edges` and those of `start` that a search from `start` finds, and its score."""
    names, rules = job.data.names, job.rules
    graph = Dag.from_positions(names, start)
    edges = edges.copy()
    for child, family in enumerate(start):
        if family:
            edges[list(family), child] = True
    if rules.allowed is not None:
        edges &= rules.allowed
    allowed = [(names[parent], names[child]) for parent, child in np.argwhere(edges).tolist()]
    knowledge = Knowledge(required=as_knowledge(rules.knowledge).required, allowed=allowed)
    options = job.inner_options(knowledge=knowledge, start=graph if any(start) else None)
    if job.order is not None:
        options["order"] = [names[variable] for variable in job.order]
    inner: Result = getattr(fastk2, search)(job.data, **options)
    job.absorb(inner)
    return inner.dag.parent_positions, inner.score
