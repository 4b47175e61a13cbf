"""Estimating a network's tables from data."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset, as_dataset
from fastk2.errors import InputError, unknown, whole_number
from fastk2.graph.dag import Dag
from fastk2.network.network import Network
from fastk2.network.tables import check_size, normalised
from fastk2.scores import K2, BDeu, as_score
from fastk2.scoring.engine import as_threads
from fastk2_kernels.cpu.contingency import contingency

Prior = Callable[[int, int], float]
"""The pseudo-count of one cell in a table of q parent configurations and r states."""

EM_ROUNDS = 40
EM_ROWS = 200_000  # completed rows in a round of EM: few rows get many draws each
EM_SETTLED = 1e-3


def fit(dag: Dag, data: Any, method: str, prior: Any, seed: int, threads: int | None) -> Network:
    """See `Dag.fit`."""
    pseudo_count, seed, threads = _as_prior(method, prior), whole_number("seed", seed), as_threads(threads)
    if not dag.nodes:
        raise InputError("The graph has no variables, so there is nothing to fit. Give it at least one.")
    data = as_dataset(data)
    if dag.nodes != list(data.names):
        codes = data.codes[data.positions(dag.nodes)]
        data = Dataset.from_codes(codes, dag.nodes, data.states, data.weights, cuts=data.cuts)
    if data.incomplete:
        return _fit_by_em(dag, data, pseudo_count, seed, threads)
    return fit_tables(dag, data, pseudo_count)


def fit_tables(dag: Dag, data: Dataset, prior: Prior, draws: int = 1) -> Network:
    """The posterior mean (N_jk + α) / (N_j + r·α) of each table, with the counts divided by `draws`.

    `data` has the graph's variables in the same order. A family counts the rows in which none of it is missing.
    """
    names, arity = data.names, data.arity.tolist()
    families = [[*parents, child] for child, parents in enumerate(dag.parent_positions)]
    for *parents, child in families:
        check_size(names[child], [names[parent] for parent in parents], [arity[v] for v in [*parents, child]])
    tables = []
    for family in families:
        counts, states = contingency(data.codes, data.arity, data.weights, family), arity[family[-1]]
        tables.append(normalised(counts / draws + prior(counts.size // states, states)))
    return Network.from_positions(dag, data.states, tables, data.cuts)


def _fit_by_em(dag: Dag, data: Dataset, prior: Prior, seed: int, threads: int) -> Network:
    """Monte Carlo EM. Every round uses the same random numbers, so that the tables settle instead of jittering."""
    from fastk2.network.evidence import complete

    draws = min(max(EM_ROWS // data.codes.shape[1], 1), 1000)
    network, completed = fit_tables(dag, data, lambda q, r: 1 / r), None
    for _ in range(EM_ROUNDS):
        completed = complete(network, data, draws, seed, previous=completed, threads=threads)
        before, network = network, fit_tables(dag, completed, prior, draws)
        if np.abs(network.layout.cells - before.layout.cells).max() < EM_SETTLED:
            break
    return network


def _as_prior(method: str, prior: Any) -> Prior:
    if method not in ("bayes", "mle"):
        raise unknown("method", method, ["bayes", "mle"])
    if method == "mle":
        if prior is not None:
            raise InputError("Maximum likelihood has no prior. Drop prior, or use method='bayes'.")
        return lambda q, r: 0.0
    score = as_score("bdeu" if prior is None else prior)
    if type(score) not in (K2, BDeu) or score.edge_penalty:
        raise InputError(f"prior must be 'bdeu', 'k2', BDeu(ess=…) or K2(alpha=…), not {prior!r}.")
    return lambda q, r: float(score.prior(q, r))
