"""Data under a network: its likelihood, and its missing cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, unknown
from fastk2.network.network import Network, random_key
from fastk2_kernels.contract import Codes, Floats, Longs
from fastk2_kernels.cpu.contingency import contingency
from fastk2_kernels.networks.posterior import infer

QUICK_ROOM = 2**15
"""The numbers that exact inference may hold for one row, where Gibbs sampling can stand in for it."""

MOST_ROOM = 2**25
"""The same where it cannot."""


def encoded_for(network: Network, data: Any) -> Dataset:
    """The network's variables of `data`, in the network's order, states and bins."""
    if isinstance(data, Dataset) and _is_encoded_for(network, data) and data.cuts == network.cuts:
        return data
    return Dataset.like(data, network.states, network.cuts)


def _is_encoded_for(network: Network, data: Dataset) -> bool:
    return list(data.states.items()) == list(network.states.items())


def log_likelihood(network: Network, data: Any, threads: int) -> float:
    """See `Network.log_likelihood`."""
    data = encoded_for(network, data)
    if not data.incomplete:
        families = zip(network.dag.parent_positions, network.tables.values(), strict=True)
        return sum(
            _log_product(table, contingency(data.codes, data.arity, data.weights, [*parents, child]))
            for child, (parents, table) in enumerate(families)
        )
    logs = np.full(data.codes.shape[1], np.nan)
    for room in (QUICK_ROOM, MOST_ROOM):
        rows = np.flatnonzero(np.isnan(logs))
        codes = data.codes.take(rows, axis=1)
        no_draws = np.empty((len(codes), 0, len(rows)), codes.dtype)
        logs[rows] = infer(network.layout, codes, no_draws, key=0, room=room, threads=threads)
    if np.isnan(logs).any():
        raise InputError(
            f"Row {np.isnan(logs).argmax() + 1} misses too many closely linked cells to sum them out exactly. "
            "Leave such rows out, fill them in with impute(), or use a network with fewer parents."
        )
    return float(logs.sum() if data.weights is None else logs[data.weights > 0] @ data.weights[data.weights > 0])


def _log_product(probabilities: Floats, counts: Longs) -> float:
    with np.errstate(divide="ignore"):
        return float((np.log(probabilities[counts > 0]) * counts[counts > 0]).sum())


def impute(network: Network, data: Any, method: str, seed: int, threads: int) -> Dataset:
    """See `Network.impute`."""
    if method not in ("likeliest", "draw"):
        raise unknown("method", method, ["likeliest", "draw"])
    key, given = random_key(seed), encoded_for(network, data)
    gaps = _incomplete_rows(given.codes)
    rows = given.codes.compress(gaps, axis=1)
    draws = np.empty((len(rows), 1, rows.shape[1]), rows.dtype)
    infer(network.layout, rows, draws, key=key, room=32 * QUICK_ROOM, threads=threads, maximise=method == "likeliest")
    codes = given.codes.copy()
    codes[:, gaps] = draws[:, 0]
    return given.with_codes(codes, given.weights)


def complete(
    network: Network, data: Dataset, m: int, seed: int, *, previous: Dataset | None = None, threads: int = 1
) -> Dataset:
    """Complete data that counts each row m times: the E step of EM. `data` has the network's variables and states.

    First come m draws of the incomplete rows from their posterior, one draw after the other, each with its row's
    weight. The complete rows follow once, with m times their weight. Divide every count by m.

    Draws are exact, except in rows too tangled for that. There, Gibbs sampling goes on from `previous`, an earlier
    result for the same data and m.
    """
    if not _is_encoded_for(network, data):
        raise InputError("The data must have the network's variables and states, in the same order.")
    gaps = _incomplete_rows(data.codes)
    rows, rest = data.codes.compress(gaps, axis=1), data.codes.compress(~gaps, axis=1)
    draws = np.empty((len(rows), m, rows.shape[1]), rows.dtype)
    if previous is not None:
        draws[:] = previous.codes[:, : m * rows.shape[1]].reshape(draws.shape)
    infer(
        network.layout, rows, draws, key=random_key(seed), room=QUICK_ROOM, threads=threads, warm=previous is not None
    )
    weights = np.ones(len(gaps), np.int64) if data.weights is None else data.weights
    weights = np.concatenate([np.tile(weights[gaps], m), m * weights[~gaps]])
    codes = np.concatenate([draws.reshape(len(rows), -1), rest], axis=1)
    return data.with_codes(codes, None if (weights == 1).all() else weights)


def _incomplete_rows(codes: Codes) -> NDArray[np.bool_]:
    return np.asarray(codes.max(axis=0) == np.iinfo(codes.dtype).max)
