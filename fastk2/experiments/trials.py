"""One run of a grid, from its sample to its row."""

import contextlib
import os
import platform
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import fastk2
from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.experiments.contenders import ORDERS, Contender, own_keywords
from fastk2.experiments.functions import NamedFunction
from fastk2.experiments.grid_file import Run
from fastk2.experiments.random_networks import random_network
from fastk2.experiments.sources import Sample, Sampler
from fastk2.graph.comparison import compare
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.pdag import Pdag
from fastk2.progress import Clock
from fastk2.running.journal import Record
from fastk2.scores import DEFAULT
from fastk2.scoring.scorer import Scorer
from fastk2.search.learn import learn
from fastk2_kernels.networks.held_out import held_out_log_likelihood

BATCH_SECONDS = 0.1
"""Runs that together take less than this go to a worker as one task."""

_Found = tuple[Dag, Pdag | None, Record]


class Trials:
    """Does a grid's runs by number. `threads` is for those that do not say."""

    def __init__(self, runs: list[Run], threads: int) -> None:
        self._runs, self._threads, self._sampler = runs, threads, Sampler()
        self._warm: set[tuple[Contender, str]] = set()
        self._place = {"version": fastk2.__version__, "machine": _machine()}

    def __call__(self, numbers: list[int]) -> list[Record]:
        """The records of the first of these runs: all of them, unless they take longer than a batch should."""
        records, end = [], time.perf_counter() + 2 * BATCH_SECONDS
        for number in numbers:
            records.append(self._record(self._runs[number]))
            if time.perf_counter() > end:
                break
        return records

    def _record(self, run: Run) -> Record:
        options = {**run.contender.options, "threads": run.contender.options.get("threads") or self._threads}
        record = {"run": run.key, "threads": options["threads"], **self._place}
        try:
            sample = self._sampler.draw(run.source, run.rows, run.seed, options["threads"])
            record["variables"] = len(sample.train.names)
            if options.get("order") in ORDERS:
                options["order"] = _order(options["order"], sample, run.seed)
            if (run.contender, run.backend) not in self._warm:
                self._warm.add((run.contender, run.backend))
                _warm_up(run, options)
            dag, pdag, account = _learn(run, sample.train, options)
            record |= account | _accuracy(dag, pdag, sample)
        except (Exception, SystemExit) as error:
            record["error"] = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
        return record


def _machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.node()} ({platform.machine()} {get_host_cpu_name()}, {os.cpu_count()} cores)"


def _order(kind: str, sample: Sample, seed: int) -> list[Any]:
    names = sample.train.names
    if kind == "true" and sample.truth is not None:
        return sample.truth.order
    return (
        [names[i] for i in np.random.default_rng([seed, 1]).permutation(len(names))] if kind == "random" else [*names]
    )


def _warm_up(run: Run, options: dict[str, Any]) -> None:
    """Load the kernels and start the device on a toy table, so that the first run is timed like the others."""
    toy, method = random_network(5, 1, 3).sample(200, threads=1), run.contender.method
    shared: dict[str, Any] = {"backend": run.backend, "score": options.get("score")}
    if shared["score"] is not None and shared["score"].name not in fastk2.scores.BY_NAME:
        shared["score"] = None
    with contextlib.suppress(InputError):  # the run itself will meet it, or does not share it
        if isinstance(method, str):
            order = toy.names if options.get("order") else None
            result = learn(toy, order, None if method == "learn" else method, progress=False, **shared)
            if result.interrupted:
                raise KeyboardInterrupt
        else:
            scorer = Scorer(toy, shared["score"] or DEFAULT, backend=run.backend)
            scorer.candidates("v0", ["v1"])


def _learn(run: Run, train: Dataset, options: dict[str, Any]) -> _Found:
    method = run.contender.method
    if not isinstance(method, str):
        return _call(method.load() if isinstance(method, NamedFunction) else method, run, train, options)
    method_name = None if method == "learn" else method
    result = learn(train, method=method_name, seed=run.seed, backend=run.backend, progress=False, **options)
    if result.interrupted:
        raise KeyboardInterrupt
    account = {
        "criterion": str(result.criterion),
        "score": result.score,
        "seconds": result.seconds,
        "families_scored": result.families_scored,
        "cut_short": result.cut_short,
        "backend_used": result.backend,
    }
    return result.dag, getattr(result, "pdag", None), account


def _call(function: Callable[..., Any], run: Run, train: Dataset, options: dict[str, Any]) -> _Found:
    """Run the user's function on a copy of the data. Its time includes packing, as that of our learners does."""
    data = train.with_codes(train.codes.copy(), None if train.weights is None else train.weights.copy())
    score, clock = options.get("score") or DEFAULT, Clock()
    scorer = Scorer(train, score, threads=options["threads"], backend=run.backend, seed=run.seed)
    graph = function(data, scorer, run.seed, options.get("time_limit"), **own_keywords(options))
    seconds, scored = clock.seconds, scorer.stats.computed + getattr(graph, "families_scored", 0)
    if getattr(graph, "interrupted", False):
        raise KeyboardInterrupt
    if graph is None:
        raise InputError("The function returned nothing. Return a Dag, a Pdag, a result or a list of edges.")
    pdag = graph if isinstance(graph, Pdag) else getattr(graph, "pdag", None)
    dag = as_dag(graph.to_dag() if isinstance(graph, Pdag) else graph, train.names)
    account = {
        "criterion": str(scorer.score),
        "score": scorer.graph(dag),
        "seconds": seconds,
        "families_scored": scored,
        "cut_short": bool(getattr(graph, "cut_short", False)),
        "backend_used": scorer.backend,
    }
    return dag, pdag, account


def _accuracy(dag: Dag, pdag: Pdag | None, sample: Sample) -> Record:
    record: Record = {"edges": sum(map(len, dag.parent_positions))}
    if sample.test is not None:
        record["held_out_loglik"] = _held_out(dag, sample.train, sample.test)
    if sample.truth is not None:
        errors = compare(pdag or dag, sample.truth.cpdag)
        record |= {"missing": len(errors.missing), "extra": len(errors.extra), "misoriented": len(errors.misoriented)}
        record |= {"shd": errors.shd, "precision": errors.precision, "recall": errors.recall, "f1": errors.f1}
    return record


def _held_out(dag: Dag, train: Dataset, test: Dataset) -> float | None:
    """The mean log-likelihood of a held-out row under `dag.fit(train)`. None if the tables are too large to hold."""
    total = None
    if train.weights is None and not train.incomplete and not test.incomplete:
        total = held_out_log_likelihood(train.codes, test.codes, train.arity, dag.parent_positions)
    try:
        return (dag.fit(train).log_likelihood(test, threads=1) if total is None else total) / test.n_rows
    except InputError:
        return None
