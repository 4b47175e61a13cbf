"""How sure each edge is: learning again on resamples of the data."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from fastk2.data.dataset import as_dataset
from fastk2.errors import unknown, whole_number
from fastk2.experiments.confidence import Confidence, Votes
from fastk2.graph.edges import Edge
from fastk2.graph.pattern import Pair, Pattern
from fastk2.names import Name
from fastk2.output import PathLike
from fastk2.scores import DEFAULT
from fastk2.scoring.cache import Cache
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import padded
from fastk2.scoring.splits import RESAMPLES, resample_weights, resampled
from fastk2.search.job import Job, Options
from fastk2.search.k2 import ranks_of, run_k2
from fastk2.search.learn import choose, learn
from fastk2_kernels.contract import BEST
from fastk2_kernels.threads import for_each, share_of

_SMALL_BYTES = 1 << 23
"""On less data, threads would mostly wait for each other's rounds, so each gets replicates and an engine of its own."""


def bootstrap(
    data: Any,
    n: int = 200,
    method: str | None = None,
    resample: str = "replace",
    *,
    order: Iterable[Name] | None = None,
    min_strength: float | str = 0.5,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    **options: Any,
) -> Confidence:
    """Run `learn` with the other keywords on `n` resamples, and count how often each edge comes back.

    `resample` is "replace" for as many rows as the data has, drawn with replacement, or "half" for half of them, drawn
    without. Replicate i depends only on `seed` and i. The result's own graph is `consensus(min_strength)`.
    An `executor` shares the replicates out, and a `checkpoint` file keeps the finished ones for the next call, as
    docs/experiments.md describes. Friedman, Goldszmidt and Wyner (1999).

    >>> import fastk2
    >>> bootstrap(fastk2.example_path(), n=20).strength("late", "stress")
    1.0
    """
    if resample not in RESAMPLES:
        raise unknown("choice for resample", resample, RESAMPLES)
    data, total, votes = as_dataset(data), whole_number("n", n, 1), Votes()
    votes.threshold(min_strength)
    learner, keywords = choose(method, order, options, bool(data.incomplete))
    shared = {key: value for key, value in keywords.items() if key in Options.__optional_keys__}
    own = {key: value for key, value in options.items() if key not in shared}
    settings = {"n": total, "method": method or learner, "resample": resample, **own}
    score = "k2" if learner in ("k2", "restarts") else DEFAULT
    with Job("bootstrap", data, shared, settings, order=order, score=score, complete=learner == "k2") as job:
        plan = _Plan(learner, method, own, resample, total)
        score_of: Callable[[list[list[int]]], float] = job.graph_score
        if executor is None and checkpoint is None:
            replicates = Replicates(job, *plan)
            score_of = replicates.full_data_score
            with job.clock.interruptible():
                for chunk in job.clock.chunks(total, replicates.chunk_size, "replicates"):
                    votes += replicates.run(chunk)
        else:
            from fastk2.search.chunks import run_in_chunks

            run_in_chunks(job, plan, total, "replicates", votes.__iadd__, executor, checkpoint)
        parents = votes.consensus(job.rules, votes.threshold(min_strength))
        extras = {"votes": votes, "rules": job.rules, "order": job.order, "threshold": votes.threshold(min_strength)}
        return job.result(Confidence, parents, score_of(parents), **extras)


class _Plan(NamedTuple):
    """The replicates by number, and their form in a checkpoint. See `chunks.Plan`."""

    learner: str
    method: str | None
    keywords: dict[str, Any]
    resample: str
    total: int

    def start(self, job: Job) -> tuple[Callable[[range], Votes], int]:
        replicates = Replicates(job, *self)
        return replicates.run, replicates.chunk_size

    def settings(self) -> dict[str, Any]:
        return {"method": self.learner, "resample": self.resample, **self.keywords}

    def finished(self, outcome: Votes) -> int:
        return outcome.replicates

    def stored(self, outcomes: list[Votes]) -> dict[str, Any]:
        votes = Votes()
        for outcome in outcomes:
            votes += outcome
        return {"replicates": votes.replicates, "halves": [[*edge, count] for edge, count in votes.halves.items()]}

    def restored(self, record: dict[str, Any]) -> Votes:
        return Votes(record["replicates"], Counter({(a, b): count for a, b, count in record["halves"]}))


class Replicates:
    """Learns from batches of resamples. Those of K2 are weights on one packed table, and are counted side by side."""

    def __init__(
        self, job: Job, learner: str, method: str | None, keywords: dict[str, Any], resample: str, total: int
    ) -> None:
        self.job, self.method, self.keywords, self.resample = job, method, keywords, resample
        self.engine = job.engine(work=1.5 * total) if learner == "k2" and not keywords else None
        if self.engine is not None and not self.engine.takes_samples:
            self.engine = None
        self.chunk_size = job.threads
        if self.engine is not None:
            self.chunk_size = max(self.engine.backend.samples_at_once, 1)
            self._lanes = [self.engine]
            if job.threads > 1 and job.backend_used == "cpu" and job.data.codes.nbytes < _SMALL_BYTES:
                self._lanes = [job.engine(0, threads=1) for _ in range(min(job.threads, total))]
                self.chunk_size = max(self.chunk_size, job.threads)

    def run(self, numbers: range) -> Votes:
        """The votes of those of the replicates that finish in time."""
        if self.engine is None:
            return self._run_each(numbers)
        size, found = share_of(len(numbers), len(self._lanes), len(numbers)), list[Votes]()
        parts = [
            (engine, numbers[i * size :][:size]) for i, engine in enumerate(self._lanes) if i * size < len(numbers)
        ]
        for_each(self.job.clock.stopping_all(lambda part: found.append(self._run_k2(*part))), parts, len(parts))
        return sum(found[1:], found[0])

    def full_data_score(self, parents: list[list[int]]) -> float:
        if self.engine is None:
            return self.job.graph_score(parents)
        self.engine.reweight(None)
        return self.engine.graph_score(parents)

    def _run_k2(self, engine: Engine, numbers: range) -> Votes:
        job, threads = self.job, self.job.threads if engine is self.engine else 1
        assert job.order is not None
        engine.reweight(resample_weights(job.data, self.resample, job.seed, numbers, threads))
        cache = Cache(engine, job.rules.scope(BEST, engine.tie, job.order))
        ranks = ranks_of(job.order[None]).repeat(len(numbers), axis=0)
        families = run_k2(cache, ranks, cache.enter(padded(job.rules.start), len(numbers)), job.clock, lambda _: None)
        families = families[families.min(axis=1) >= 0]
        return Votes.of_arrows(len(families), cache.edge_counts(families))

    def _run_each(self, numbers: range) -> Votes:
        job, found = self.job, list[Votes]()
        order = None if job.order is None else [job.data.names[variable] for variable in job.order]
        side_by_side = job.threads if job.data.codes.nbytes < 1 << 26 and job.backend != "gpu" else 1

        def replicate(number: int) -> None:
            options = job.inner_options(threads=job.threads // min(side_by_side, len(numbers)), **self.keywords)
            if side_by_side > 1 and job.backend == "auto":  # each would plan for all of a GPU's memory
                options["backend"] = "cpu"
            result = learn(resampled(job.data, self.resample, job.seed, number), order, self.method, **options)
            if job.absorb(result):
                found.append(self._votes(result))

        for_each(job.clock.stopping_all(replicate), numbers, side_by_side)
        return sum(found, Votes())

    def _votes(self, result: Any) -> Votes:
        """One replicate's equivalence class, with the directions that the order or the knowledge forces."""
        job = self.job

        def pairs(edges: list[Edge]) -> list[Pair]:
            return [(job.data.position(a), job.data.position(b)) for a, b in edges]

        if job.order is not None:
            return Votes.of_class(pairs(result.dag.edges), ())
        if pdag := getattr(result, "pdag", None):
            return Votes.of_class(pairs(pdag.edges), pairs(pdag.undirected))
        pattern = Pattern.of_dag(result.dag.parent_positions, job.rules.allowed)
        return Votes.of_class(pattern.directed(), pattern.undirected())
