"""The probability of incomplete rows, and draws from the posterior of their missing cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Floats, Longs
from fastk2_kernels.jit import kernel, step
from fastk2_kernels.networks.elimination import (
    BARREN,
    MISSING,
    Buckets,
    conditional,
    eliminate,
    elimination_sequence,
    make_buckets,
    plug_in,
)
from fastk2_kernels.networks.layout import Layout
from fastk2_kernels.resampling import mix, uniform
from fastk2_kernels.threads import for_each

COLD_SWEEPS = 30
WARM_SWEEPS = 5
CELLS_A_CALL = 1 << 27  # bounds the work of one kernel call, so that Ctrl-C is heard


@step
def _pick(weights: Floats, first: int, arity: int, u: float, maximise: bool) -> int:
    """The state whose share of the weights holds u in [0, 1), or the heaviest."""
    total, heaviest = 0.0, 0
    for state in range(arity):
        total += weights[first + state]
        if weights[first + state] > weights[first + heaviest]:
            heaviest = state
    if not maximise:
        left = u * total
        for state in range(arity):
            left -= weights[first + state]
            if left < 0:
                return state
    return heaviest


@step
def _table_row(net: Layout, v: int, states: Longs) -> int:
    """Where the probabilities of v start, given the states of its parents."""
    at = net.first_cell[v]
    for edge in range(net.first_parent[v], net.first_parent[v + 1]):
        at += states[net.parent[edge]] * net.stride[edge]
    return int(at)


@step
def _mark_barren(net: Layout, row: Longs) -> None:
    for v in net.order[::-1]:
        if row[v] == MISSING:
            row[v] = BARREN
            for edge in range(net.first_child[v], net.first_child[v + 1]):
                if row[net.child[edge]] != BARREN:
                    row[v] = MISSING


@step
def _gibbs_sweep(net: Layout, row: Longs, states: Longs, weights: Floats, stream: int, maximise: bool) -> None:
    """Draw each missing cell again given its Markov blanket. It stays as it is if no state is possible."""
    for v in net.order:
        if row[v] != MISSING:
            continue
        before, own, arity, largest = states[v], _table_row(net, v, states), net.arity[v], -np.inf
        for state in range(arity):
            states[v] = state
            weights[state] = np.log(net.cells[own + state])
            for edge in range(net.first_child[v], net.first_child[v + 1]):
                child = net.child[edge]
                if row[child] != BARREN:
                    weights[state] += np.log(net.cells[_table_row(net, child, states) + states[child]])
            largest = max(largest, weights[state])
        for state in range(arity):
            weights[state] = np.exp(weights[state] - largest)
        states[v] = _pick(weights, 0, arity, uniform(stream, v), maximise) if largest > -np.inf else before


@step
def _forward(net: Layout, row: Longs, kind: np.int64, states: Longs, stream: int, maximise: bool) -> None:
    """Draw the cells of one kind from their own tables, parents first."""
    for v in net.order:
        if row[v] == kind:
            states[v] = _pick(net.cells, _table_row(net, v, states), net.arity[v], uniform(stream, v), maximise)


@kernel
def _infer_rows(
    net: Layout,
    b: Buckets,
    codes: NDArray[Any],
    first: int,
    key: int,
    maximise: bool,
    warm: bool,
    scratch: Longs,
    log_probability: Floats,
    draws: NDArray[Any],
) -> None:
    """Do the work of `infer` for `len(log_probability)` rows from `first` on. `scratch` is 2 × variables."""
    row, states = scratch[0], scratch[1]
    for i in range(first, first + len(log_probability)):
        for v in range(len(row)):
            states[v] = codes[v, i] if net.arity[v] > 1 else 0
            row[v] = states[v] if states[v] < net.arity[v] else MISSING
        if not maximise:
            _mark_barren(net, row)
        observed = plug_in(net, b, row)
        hidden = eliminate(net, b, row, maximise)
        log_probability[i - first] = observed + hidden
        for draw in range(draws.shape[1]):
            chain = mix(mix(key + i) + draw)
            stream = mix(chain)
            if hidden > -np.inf:
                for v in b.sequence[::-1]:
                    if row[v] == MISSING:
                        at = conditional(net, b, v, states)
                        states[v] = _pick(b.work, at, net.arity[v], uniform(stream, v), maximise)
            else:
                if warm:
                    for v in range(len(row)):
                        states[v] = draws[v, draw, i]
                else:
                    _forward(net, row, np.int64(MISSING), states, stream, maximise)
                for sweep in range(WARM_SWEEPS if warm else COLD_SWEEPS):
                    _gibbs_sweep(net, row, states, b.work, mix(chain + sweep + 1), maximise)
            _forward(net, row, np.int64(BARREN), states, stream, maximise)
            for v in range(len(row)):
                draws[v, draw, i] = states[v]


def infer(
    net: Layout,
    codes: NDArray[Any],
    draws: NDArray[Any],
    *,
    key: int,
    room: int,
    threads: int,
    maximise: bool = False,
    warm: bool = False,
) -> Floats:
    """Fill `draws` (variables × m × rows) with m completions of each row of `codes` (variables × rows).

    A code at or above the arity is missing. Returns each row's log-probability, with its missing cells summed out
    or, under `maximise`, set to their likeliest states, which are then the completion.

    A row is exact if its buckets fit in `room` numbers. Otherwise its log-probability is NaN, and its completions
    come from Gibbs sampling, which starts from what `draws` holds if `warm`. Nothing depends on `threads`.
    """
    sequence = elimination_sequence(net)
    room = max(room, int(net.arity.max()))
    variables, rows = codes.shape
    block = min(max(CELLS_A_CALL // (room + variables * draws.shape[1] * COLD_SWEEPS), 16), 2048)
    log_probability = np.empty(rows)

    def run(first: int) -> None:
        buckets, scratch = make_buckets(sequence, room), np.empty((2, variables), np.int64)
        results = log_probability[first : first + block]
        _infer_rows(net, buckets, codes, first, key, maximise, warm, scratch, results, draws)

    for_each(run, range(0, rows, block), threads)
    return log_probability
