"""Checking graphs against their data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset, as_dataset
from fastk2.data.options import MOST_BINS
from fastk2.errors import InputError, positive_number, unknown, whole_number
from fastk2.experiments.claims import check_independences, unsupported_edges
from fastk2.experiments.findings import GraphReport, Validation, crowded_tables
from fastk2.graph.dag import Dag, Graph, as_dag
from fastk2.graph.edges import Edge
from fastk2.independence.tester import SIGNIFICANCE, Tester, as_significance
from fastk2.methods import METHODS
from fastk2.progress import Clock
from fastk2.scores import DEFAULT, CrossValidated, LogLikelihood, Score, as_score
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.splits import fold_weights
from fastk2.search.learn import learn
from fastk2_kernels.contract import Weights

Learner = Callable[[Dataset], Graph]

FOLDS = 10
_MOST_DRAWN_CELLS = 1 << 28
"""Up to here, each case of a weighted row gets its own draw of the missing cells."""
_SCORES = (DEFAULT, "bic", "bdeu", "k2", "loglik")


def validate(
    data: Any,
    *graphs: Graph | Learner | str,
    folds: int | None = None,
    significance: float = SIGNIFICANCE,
    rows_per_df: float = 1.0,
    score: str | Score | None = None,
    rebin: Any = None,
    labels: Iterable[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> Validation:
    """For each graph: its scores, the independences that it claims and the data rejects, and held-out likelihood.

    In place of a graph, a learner is run anew in each of the `folds` (10): a method's name, or a function from a
    `Dataset` to a graph. All get the same folds. `score` is reported besides the usual ones. `rebin` is the other
    binning that edges should survive, written like `discretize`: by default, one more bin of equal frequency.

    >>> validate({"a": [0, 1] * 50, "b": [0, 1] * 50}, []).graphs[0].violations[0][:2]
    ('b', 'a')
    """
    if not graphs:
        raise InputError("validate needs at least one graph or learner, as in validate(data, result.dag, 'pc').")
    data = as_dataset(data)
    checker = _Checker(
        data=data,
        rebinned=_rebinned(data, rebin),
        folds=CrossValidated(max(min(FOLDS, data.n_rows), 2) if folds is None else folds).folds,
        significance=as_significance(significance),
        rows_per_df=positive_number("rows_per_df", rows_per_df),
        scores=list(dict.fromkeys(map(as_score, _SCORES if score is None else (score, *_SCORES)))),
        seed=whole_number("seed", seed),
        threads=as_threads(threads),
        backend=backend,
        clock=Clock(progress=progress),
    )
    subjects = [checker.subject(graph) for graph in graphs]
    named = _labels(graphs) if labels is None else [str(label) for label in labels]
    if len(named) != len(graphs):
        raise InputError(f"labels has {len(named)} entries for {len(graphs)} graphs. Give one for each.")
    try:
        reports = [checker.report(*entry) for entry in zip(named, subjects, graphs, strict=True)]
    finally:
        checker.clock.close()
    return Validation(reports, data.n_rows, checker.folds, checker.significance, _notes(data, reports))


@dataclass(frozen=True)
class _Checker:
    """What the graphs of one call share."""

    data: Dataset
    rebinned: Dataset | None
    folds: int
    significance: float
    rows_per_df: float
    scores: list[Score]
    seed: int
    threads: int
    backend: str
    clock: Clock

    def subject(self, given: Any) -> Dag | Learner:
        if not isinstance(given, str):
            return given if callable(given) else as_dag(given, self.data.names)
        if given not in (*METHODS, "learn"):
            raise InputError(f"{unknown('method', given, METHODS)} To validate a file's graph, use read_graph(path).")
        options: dict[str, Any] = {"seed": self.seed, "threads": self.threads, "backend": self.backend}
        return lambda data: learn(data, method=None if given == "learn" else given, progress=False, **options)

    def report(self, label: str, subject: Dag | Learner, given: Any) -> GraphReport:
        found = given if isinstance(subject, Dag) else subject(self.data)
        dag = subject if isinstance(subject, Dag) else as_dag(found, self.data.names)
        complete = self._completed(self.data, dag)
        tester = self._tester(complete)
        claims = check_independences(tester, dag)
        return GraphReport(
            label=label,
            dag=dag,
            relearned=not isinstance(subject, Dag),
            scores={
                str(score): self._engine(complete, score).graph_score(dag.parent_positions) for score in self.scores
            },
            held_out=self._held_out(subject, label),
            violations=claims.violations,
            tests=claims.tested,
            unreliable_tests=claims.unreliable,
            unsupported=unsupported_edges(tester, dag),
            at_limit=list(getattr(found, "at_limit", ())),
            crowded=crowded_tables(self.data, dag),
            binned=list(self.data.cuts),
            survives=None if self.rebinned is None else self._survivors(self.rebinned, subject, dag),
        )

    def _engine(self, data: Dataset, score: Score) -> Engine:
        return Engine(data, score, threads=self.threads, backend=self.backend, seed=self.seed)

    def _tester(self, data: Dataset) -> Tester:
        return Tester(self._engine(data, LogLikelihood()), "g", self.significance, self.rows_per_df)

    def _completed(self, data: Dataset, dag: Dag) -> Dataset:
        """Missing cells are drawn under the graph itself, so they can hide a violation but not make one."""
        if not data.incomplete:
            return data
        if data.weights is not None and data.n_rows * len(data.names) <= _MOST_DRAWN_CELLS:
            data = data.with_codes(data.codes.repeat(data.weights, axis=1))
        return dag.fit(data, seed=self.seed).impute(data, "draw", seed=self.seed, threads=self.threads)

    def _held_out(self, subject: Dag | Learner, label: str) -> float:
        data = self.data
        if isinstance(subject, Dag) and not data.incomplete:  # the same sum, without building a table
            return self._engine(data, CrossValidated(self.folds)).graph_score(subject.parent_positions)
        folds = fold_weights(data, self.folds, self.seed)
        total, everything = 0.0, folds.sum(axis=0)
        for done, weights in enumerate(folds):
            self.clock.show(done, self.folds, "folds", label)
            if weights.any():
                training = _rows(data, everything - weights)
                dag = subject if isinstance(subject, Dag) else as_dag(subject(training), data.names)
                total += dag.fit(training, seed=self.seed).log_likelihood(_rows(data, weights), threads=self.threads)
        return total

    def _survivors(self, rebinned: Dataset, subject: Dag | Learner, dag: Dag) -> dict[Edge, bool]:
        """A learner's edge survives if it joins the pair again, and a graph's if a test still finds it needed."""
        if isinstance(subject, Dag):
            lost = set(unsupported_edges(self._tester(self._completed(rebinned, dag)), dag))
            return {edge: edge not in lost for edge in dag.edges}
        joined = set(map(frozenset, as_dag(subject(rebinned), rebinned.names).edges))
        return {edge: frozenset(edge) in joined for edge in dag.edges}


def _rows(data: Dataset, weights: Weights) -> Dataset:
    kept = weights > 0
    if not kept.any():
        raise InputError("A fold holds all the rows, so none is left to learn from. Use more rows, or another seed.")
    counts = None if data.weights is None else weights[kept].astype(np.int64)
    return data.with_codes(data.codes.compress(kept, axis=1), counts)


def _rebinned(data: Dataset, rebin: Any) -> Dataset | None:
    measured = list(data.measured)
    if not measured:
        if rebin is not None:
            raise InputError("rebin= (--rebin) needs binned measurements, and this data has none. Leave it out.")
        return None
    return data.rebinned(
        {name: min(len(data.cuts[name]) + 2, MOST_BINS) for name in measured} if rebin is None else rebin
    )


def _labels(graphs: Iterable[Any]) -> list[str]:
    """A learner's or a result's method, or else the graph's number. No two are alike."""
    names = [
        graph if isinstance(graph, str) else getattr(graph, "method", getattr(graph, "__name__", "Graph"))
        for graph in graphs
    ]
    names = [name if str(name).isidentifier() else "Learner" for name in names]
    return [name if names.count(name) == 1 else f"{name} {number}" for number, name in enumerate(names, 1)]


def _notes(data: Dataset, reports: list[GraphReport]) -> list[str]:
    notes = []
    if not all(report.relearned for report in reports):
        notes.append(
            "A graph that was learned from these rows has seen every fold, which flatters its held-out likelihood. "
            "For a fair figure, validate its learner."
        )
    if data.incomplete:
        notes.append(
            "For scores and tests, missing cells were drawn under each graph, which favours it. "
            "Compare graphs by held-out likelihood, which sums them out."
        )
    return notes
