"""The raw counts of an expansion, for the reducers that need more than sums."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from fastk2_kernels.contract import Cells, Codes, Ints, Longs, Requests, Weights
from fastk2_kernels.cpu.expansion import FIRST_UNSUITED, N_UNSUITED, NEXT, SHARE, count_request
from fastk2_kernels.cpu.packing import NO_BITS, Packed
from fastk2_kernels.cpu.planning import Costs
from fastk2_kernels.cpu.records import ENTRY, GROUPS, KEY, N_GROUPS, SIZE, STRIDE, TABLE, Counts, Store
from fastk2_kernels.cpu.sorted_rows import sort_rows
from fastk2_kernels.cpu.workspace import borrow_workspace, return_workspace
from fastk2_kernels.jit import kernel

PIECE_CELLS = 1 << 23


def cells_from_records(
    packed: Packed, held: Store, costs: Costs, child: int, parents: Ints, candidates: Ints
) -> Cells | None:
    """All the cells in one piece, if tables of bits suit the request."""
    family = np.append(parents, child)
    arities, n_samples = packed.arity[family].tolist(), len(packed.first_segment) - 1
    shape = n_samples, math.prod(arities), 1 + int(packed.arity[candidates].sum())
    if math.prod(shape) > PIECE_CELLS or shape[1] > 4 * packed.codes.shape[1] + 256 or len(family) > 32:
        return None
    if (packed.first_bit[candidates] == NO_BITS).any():
        return None
    sample, queue = np.zeros(1, np.int32), np.zeros(FIRST_UNSUITED + 1, np.int64)
    start, queue[SHARE] = np.array([0, 1 + len(candidates)]), 1
    request = Requests(sample, np.array([child], np.int32), parents[None], candidates, start[:1], start)
    row_of_key = np.arange(shape[1]).reshape(arities).transpose(family.argsort()).ravel()
    counts, space = np.zeros(shape, np.int64), borrow_workspace(held.memory.dtype)
    for sample[0], table in enumerate(counts):
        queue[NEXT] = 0
        count_request(packed, held, space, costs, request, queue)
        if queue[N_UNSUITED]:
            break
        _unfold(space.records, row_of_key, candidates, packed.first_bit, packed.arity, table)
    return_workspace(space)
    if queue[N_UNSUITED]:
        return None
    groups = np.flatnonzero(counts[:, :, 0].any(axis=0))
    return Cells(np.array(np.unravel_index(groups, arities), np.int32).T.copy(), counts.take(groups, axis=1))


@kernel
def _unfold(record: Counts, row_of_key: Longs, candidates: Ints, first_bit: Ints, arity: Ints, table: Longs) -> None:
    """Write each of the record's groups into its row of `table`, with all of a candidate's states."""
    for group in range(record[N_GROUPS]):
        bits = record[record[TABLE] + group * record[STRIDE] :]
        cells = table[row_of_key[record[GROUPS + group * ENTRY + KEY]]]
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
    rows, starts, configurations = (array.astype(np.int64) for array in sort_rows(codes, arity, child, parents))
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
