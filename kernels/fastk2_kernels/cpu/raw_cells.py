"""The raw counts of an expansion, for the reducers that need more than sums."""

import itertools
from collections.abc import Iterator

import numpy as np

from fastk2_kernels.contract import Cells, Codes, Ints, Longs, Requests, Weights
from fastk2_kernels.cpu.expansion import count_wave
from fastk2_kernels.cpu.packing import NO_BITS, Packed, Samples
from fastk2_kernels.cpu.planning import Costs
from fastk2_kernels.cpu.records import ENTRY, GROUPS, KEY, N_GROUPS, SIZE, STRIDE, TABLE, Counts, Store
from fastk2_kernels.cpu.sorted_rows import sort_rows
from fastk2_kernels.cpu.workspace import borrowed_workspace
from fastk2_kernels.jit import kernel

PIECE_CELLS = 1 << 23


def cells_from_records(
    packed: Packed,
    samples: Samples,
    n_samples: int,
    held: Store,
    costs: Costs,
    child: int,
    parents: Ints,
    candidates: Ints,
) -> Cells | None:
    """All the cells in one piece, if tables of bits suit the request. The last of `samples` is the unweighted rows."""
    if (packed.first_bit[candidates] == NO_BITS).any():
        return None
    sample, first, waiting = np.array([len(samples.total) - 1], np.int32), np.zeros(1, np.int64), np.zeros(1, np.int64)
    start = np.array([0, 1 + len(candidates)])
    request = Requests(sample, np.array([child], np.int32), parents[None], candidates, first, start)
    with borrowed_workspace(held.memory.dtype) as space:
        record = space.records
        if not count_wave(packed, samples, held, space, costs, request, waiting)[1]:
            return None
        keys = record[GROUPS + KEY : GROUPS + record[N_GROUPS] * ENTRY : ENTRY].astype(np.int64)
        shape = n_samples, len(keys), 1 + int(packed.arity[candidates].sum())
        if np.prod(shape) > PIECE_CELLS:
            return None
        counts = np.zeros(shape, np.int64)
        for number, table in enumerate(counts):
            if len(samples.total) > 1:
                sample[0] = number
                if not count_wave(packed, samples, held, space, costs, request, waiting)[1]:
                    return None
            _unfold(record, keys, candidates, packed.first_bit, packed.arity, table)
    states = np.empty((len(keys), len(parents) + 1), np.int32)
    for column, variable in reversed(list(enumerate([*parents, child]))):
        keys, states[:, column] = np.divmod(keys, packed.arity[variable])
    return Cells(states, counts)


@kernel
def _unfold(record: Counts, keys: Longs, candidates: Ints, first_bit: Ints, arity: Ints, table: Longs) -> None:
    """Write each of the record's groups into the row of `table` that has its key, with all of a candidate's states."""
    row = 0
    for group in range(record[N_GROUPS]):
        while keys[row] != record[GROUPS + group * ENTRY + KEY]:
            row += 1
        bits, cells = record[record[TABLE] + group * record[STRIDE] :], table[row]
        cells[0], column = record[GROUPS + group * ENTRY + SIZE], 1
        for candidate in candidates:
            rest = cells[0]
            for state in range(1, arity[candidate]):
                cells[column + state] = bits[first_bit[candidate] + state - 1]
                rest -= cells[column + state]
            cells[column] = rest
            column += arity[candidate]


def cells_from_codes(
    codes: Codes, arity: Ints, weights: Weights | None, child: int, parents: Ints, candidates: Ints
) -> Iterator[Cells]:
    rows, starts, configurations = sort_rows(codes, arity, child, parents)
    samples = [None] if weights is None else list(weights)
    edges = np.cumsum([0, 1, *arity[candidates]])
    most_groups = PIECE_CELLS // (len(samples) * edges[-1])
    at = 0
    while at < len(configurations) - 1:
        end = max(at + 1, int(np.searchsorted(configurations, configurations[at] + most_groups, "right")) - 1)
        bounds, at = starts[configurations[at] : configurations[end] + 1], end
        piece, n_groups = rows[bounds[0] : bounds[-1]], len(bounds) - 1
        group = np.repeat(np.arange(n_groups), np.diff(bounds))
        piece_weights = [None if sample is None else sample[piece] for sample in samples]
        counts = np.empty((len(samples), n_groups, edges[-1]), np.int64)
        for i, (left, right) in enumerate(itertools.pairwise(edges)):
            keys = group * (right - left) + codes[candidates[i - 1]][piece] if i else group
            for table, sample in zip(counts, piece_weights, strict=True):
                table[:, left:right] = np.bincount(keys, sample, n_groups * (right - left)).reshape(n_groups, -1)
        yield Cells(codes[np.ix_(np.append(parents, child), rows[bounds[:-1]])].T.astype(np.int32, order="C"), counts)
