"""K2 under many orders."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from fastk2.errors import InputError, whole_number
from fastk2.names import Name
from fastk2.output import PathLike
from fastk2.scores import Score, as_score, tie_margin
from fastk2.scoring.cache import Cache
from fastk2.scoring.requests import expansions, padded
from fastk2.search.job import Job, Options
from fastk2.search.k2 import ranks_of, run_k2
from fastk2.search.orders import as_orders, random_orders
from fastk2.search.result import Result
from fastk2.search.rules import Parents, check_follows
from fastk2_kernels.contract import GAINS, Floats, Ints

DEFAULT_RUNS = 100
_FAMILIES_A_CHUNK = 1 << 15


@dataclass(frozen=True, repr=False, eq=False)
class Restarts(Result):
    """The best of many runs of K2."""

    order: list[Name]
    """The winner's order."""
    scores: Floats
    """One for each finished run, under `criterion`."""
    joined: Counter[tuple[int, int]]
    """How many runs have each (parent, child), by position."""

    def strength(self, a: Name, b: Name) -> float:
        """The share of the runs that join a and b."""
        i, j = self.dag.position(a), self.dag.position(b)
        return (self.joined[i, j] + self.joined[j, i]) / max(len(self.scores), 1)

    @property
    def agreement(self) -> float:
        """The mean `strength` of the winner's edges. Far below 1, the graph depends much on the order."""
        return float(np.mean([self.strength(*edge) for edge in self.dag.edges] or [1.0]))

    def extras(self) -> dict[str, Any]:
        return {"order": self.order, "scores": self.scores.tolist(), "agreement": self.agreement}

    def details(self) -> list[str]:
        if not len(self.scores):
            return ["No run finished."]
        return [
            f"Best of {len(self.scores):,} runs, whose median is {np.median(self.scores):,.3f}. "
            f"On average, {self.agreement:.0%} of the runs share one of its edges."
        ]


class Runs(NamedTuple):
    """What is kept of some runs."""

    scores: Floats
    joined: Counter[tuple[int, int]]
    leaders: list[tuple[float, Ints, Parents]]
    """The score, order and graph of each run that beat all before it."""


def restarts(
    data: Any,
    n: int | None = None,
    orders: Iterable[Iterable[Name]] | None = None,
    select: str | Score | None = None,
    *,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    **options: Unpack[Options],
) -> Restarts:
    """Run K2 under `n` random orders (100 by default), or under the given `orders`, and keep the best graph.

    The runs share one cache. The winner is the earliest of the best under `select`, which is `score` by default, and
    the result's scores are under `select` too. An `executor` shares the runs out, and a `checkpoint` file keeps the
    finished ones for the next call, as docs/experiments.md describes.

    >>> restarts({"a": [0, 1] * 5, "b": [0, 1] * 5}, orders=[["b", "a"], ["a", "b"]]).order
    ['b', 'a']
    """
    keywords = dict.fromkeys(["n", "orders", "select", "executor", "checkpoint"])
    with Job("restarts", data, options, keywords, score="k2") as job:
        given = None if orders is None else as_orders(job.data, orders)
        total = whole_number("n", (DEFAULT_RUNS if given is None else len(given)) if n is None else n, 1)
        if given is not None:
            if total != len(given):
                raise InputError(f"n is {total}, but {len(given)} orders are given. Leave n out.")
            check_follows(job.data, job.rules, given)
        plan, tally = _Plan(job.score if select is None else as_score(select), total, given), _Tally(job)
        if executor is None and checkpoint is None:
            run, size = plan.start(job)
            with job.clock.interruptible():
                for chunk in job.clock.chunks(total, size, "runs"):
                    tally.add(run(chunk))
        else:
            from fastk2.search.chunks import run_in_chunks

            run_in_chunks(job, plan, total, "runs", tally.add, executor, checkpoint)
        named = None if given is None else np.array(job.data.names, object)[given].tolist()
        job.settings = {"n": total, "orders": named, "search_score": None if select is None else str(job.score)}
        job.score = plan.select
        score, order, parents = tally.best or (job.graph_score(job.rules.start), plan.orders(job, range(1))[0], None)
        names, scores = [job.data.names[variable] for variable in order.tolist()], np.concatenate(tally.scores)
        return job.result(Restarts, parents or job.rules.start, score, order=names, scores=scores, joined=tally.joined)


class _Tally:
    """The runs so far, which must come in order."""

    def __init__(self, job: Job) -> None:
        self.scores, self.joined = [np.empty(0)], Counter[tuple[int, int]]()
        self.best: tuple[float, Ints, Parents] | None = None
        self._tie = tie_margin(max(job.data.n_rows, 1))

    def add(self, runs: Runs) -> None:
        for leader in runs.leaders:
            if self.best is None or leader[0] > self.best[0] + self._tie:
                self.best = leader
        self.scores.append(runs.scores)
        self.joined.update(runs.joined)


class _Plan(NamedTuple):
    """The runs by number, and their form in a checkpoint. See `chunks.Plan`."""

    select: Score
    total: int
    given: Ints | None

    def orders(self, job: Job, numbers: range) -> Ints:
        return random_orders(job.data, job.rules, job.seed, numbers) if self.given is None else self.given[numbers]

    def start(self, job: Job) -> tuple[Callable[[range], Runs], int]:
        runner, size = Runner(job, self.select, self.total), max(_FAMILIES_A_CHUNK // len(job.data.names), 1)
        return lambda numbers: runner.run(self.orders(job, numbers)), size

    def settings(self) -> dict[str, Any]:
        return {"select": self.select, "orders": self.given}

    def finished(self, outcome: Runs) -> int:
        return len(outcome.scores)

    def stored(self, outcomes: list[Runs]) -> dict[str, Any]:
        scores, joined, leaders = list[float](), Counter[tuple[int, int]](), list[Any]()
        for runs in outcomes:
            scores += runs.scores.tolist()
            joined.update(runs.joined)
            for score, order, parents in runs.leaders:
                if not leaders or score > leaders[-1][0]:
                    leaders.append([float(score), order.tolist(), parents])
        return {"scores": scores, "joined": [[*edge, count] for edge, count in joined.items()], "leaders": leaders}

    def restored(self, record: dict[str, Any]) -> Runs:
        leaders = [(score, np.array(order, np.int32), parents) for score, order, parents in record["leaders"]]
        return Runs(np.array(record["scores"]), Counter({(a, b): count for a, b, count in record["joined"]}), leaders)


class Runner:
    """Runs K2 under batches of orders, with one cache."""

    def __init__(self, job: Job, select: Score, total: int) -> None:
        self.job, engine = job, job.engine(work=min(1.5 * total, 100))
        self.judge = engine if select == job.score else job.engine(0, select)
        self.cache = Cache(engine, job.rules.scope(GAINS, engine.tie))

    def run(self, orders: Ints) -> Runs:
        """Those of the runs that finish in time."""
        cache = self.cache
        if cache.full:
            cache.clear()
        roots = cache.enter(padded(self.job.rules.start)).repeat(len(orders), axis=0)
        families = run_k2(cache, ranks_of(orders), roots, self.job.clock, lambda _: None, self.job.threads)
        finished = families.min(axis=1) >= 0
        orders, families = orders[finished], families[finished]
        scores = self._scores(families).sum(axis=1)
        leaders = np.flatnonzero(scores > np.maximum.accumulate(np.append(-np.inf, scores[:-1])))
        return Runs(
            scores, cache.edge_counts(families), [(scores[i], orders[i], cache.parents(families[i])) for i in leaders]
        )

    def _scores(self, families: Ints) -> Floats:
        if self.judge is self.cache.engine:
            return self.cache.families.score[families]
        distinct, first, where = np.unique(families, return_index=True, return_inverse=True)
        named = zip((first % families.shape[1]).tolist(), self.cache.parents(distinct), strict=True)
        return self.judge.scores(expansions(list(named)))[where].reshape(families.shape)
