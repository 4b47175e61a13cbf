"""The parent sets that an optimal graph can use: those that outscore all their subsets."""

from typing import NamedTuple

import numpy as np

from fastk2.scores import PENALISED
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import expansions
from fastk2.search.job import Job
from fastk2_kernels.contract import Floats, Ints, Longs, Requests

_BATCH = 1 << 11


class ParentSets(NamedTuple):
    """Best first."""

    masks: Longs
    """Over the variables other than the child, so those after it are one bit lower."""
    scores: Floats


def useful_parent_sets(job: Job, engine: Engine, child: int) -> ParentSets:
    """Grow sets one parent at a time. Under a penalised likelihood, a set stops growing once no superset can win."""
    n, required, allowed = len(job.data.names), list(job.rules.required[child]), job.rules.allowed
    ranked = job.rules.by_arity.tolist()
    others = [v for v in ranked if v != child and v not in required and (allowed is None or allowed[v, child])]
    pool = np.array(others, np.int32)
    bit = 1 << np.arange(n) - (np.arange(n) > child)
    ceiling = _best_likelihood(engine, child, required + others)
    best = np.full(1 << n - 1, np.nan)  # of each growing set and its subsets

    # A set grows only by the first `room` of the pool, which come before all that it has added.
    parents, room = np.array([required], np.int32), np.array([len(pool)])
    masks, scores = bit[parents].sum(axis=1), engine.scores(expansions([(child, required)]))
    useful, tops = [ParentSets(masks, scores)], scores
    for _ in range(len(required), min(job.rules.limit, len(required) + len(pool))):
        terms = engine.terms(_requests(child, parents, pool, room))
        growing = tops < ceiling - terms.penalty[:, np.unique(terms.kind[pool])].min(axis=1)
        best[masks[growing]] = tops[growing]
        parents, room, masks = (array[growing & (room > 0)] for array in (parents, room, masks))
        answers = []
        for start in range(0, len(room), _BATCH):
            if not job.clock.running():
                return useful[0]
            requests = _requests(child, parents[start : start + _BATCH], pool, room[start : start + _BATCH])
            answers.append(np.delete(engine.scores(requests), requests.start[:-1]))
        if not answers:
            break
        source = np.repeat(np.arange(len(room)), room)
        room = np.arange(len(source)) - (np.cumsum(room) - room)[source]
        parents, masks = np.column_stack([parents[source], pool[room]]), masks[source] | bit[pool[room]]
        scores, below = np.concatenate(answers), np.full(len(masks), -np.inf)
        for added in parents.T[len(required) :]:
            np.maximum(below, best[masks ^ bit[added]], out=below)  # NaN, if a subset has stopped growing
        wins = scores > below + engine.tie
        useful.append(ParentSets(masks[wins], scores[wins]))
        tops = np.maximum(scores, below)
    masks, scores = (np.concatenate(column) for column in zip(*useful, strict=True))
    ranking = np.argsort(np.rint((scores.max() - scores) / engine.tie), kind="stable")
    return ParentSets(masks[ranking], scores[ranking])


def _requests(child: int, parents: Ints, pool: Ints, room: Longs) -> Requests:
    sample, first = np.zeros(len(room), np.int32), np.zeros(len(room), np.int64)
    return Requests(sample, sample + np.int32(child), parents, pool, first, np.append(0, np.cumsum(room + 1)))


def _best_likelihood(engine: Engine, child: int, parents: list[int]) -> float:
    """The likelihood with all these parents, which no subset's exceeds. Infinite for a score that has no such bound."""
    if not isinstance(engine.score, PENALISED):
        return np.inf
    request = expansions([(child, parents)])
    terms = engine.terms(request)
    return float(engine.backend.scores(request, terms._replace(penalty=np.zeros_like(terms.penalty)))[0])
