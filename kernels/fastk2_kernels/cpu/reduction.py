"""From a counted record to the score of every candidate."""

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.cpu.packing import NO_BITS, Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    N_GROUPS,
    N_VARIABLES,
    SIZE,
    STRIDE,
    TABLE,
    VARIABLES,
    WIDTH,
    Counts,
)
from fastk2_kernels.cpu.simd import add_eight, spread, store
from fastk2_kernels.cpu.terms import Memo, make_room_for_two, table_for, term
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import inline, step

_LINES = 192
"""Table rows that are reduced together: their cache lines serve the next candidates too."""


@step
def add_terms(
    packed: Packed,
    space: Workspace,
    record: Counts,
    spare: int,
    candidates: Ints,
    priors: Floats,
    kind: Ints,
    sums: Longs,
) -> None:
    """Set `sums` to Σ f(N_jk) − Σ g(N_j) in fixed point: for the family alone, then for each candidate that has bits.

    `record[spare:]` is free for the rows of margins.
    """
    child_states = np.uint32(packed.arity[record[VARIABLES + record[N_VARIABLES] - 1]])
    cells, margins, memo = space.lines, space.lines[len(space.lines) // 2 :], space.memo
    for i in range(len(sums)):
        sums[i] = 0
    group, likelihood = 0, True
    for prior in priors:
        likelihood &= prior == 0
    while group < record[N_GROUPS]:
        n_cells = n_margins = largest = 0
        free = spare
        while group < record[N_GROUPS] and n_cells + n_margins < 2 * _LINES:
            first, size = group, 0
            end = (np.uint32(record[GROUPS + group * ENTRY + KEY]) // child_states + 1) * child_states
            while group < record[N_GROUPS] and record[GROUPS + group * ENTRY + KEY] < end:
                size += record[GROUPS + group * ENTRY + SIZE]
                group += 1
            margin = record[TABLE] + first * record[STRIDE]
            if group - first > 1:
                margin, free = free, free + record[STRIDE]
                for bit in range(0, record[STRIDE], 32 // record.itemsize):
                    store(record, margin + bit, spread(0))
            elif likelihood:
                continue  # x·ln x of the one cell and of its margin cancel, however a candidate splits them
            for part in range(first, group):
                row = record[TABLE] + part * record[STRIDE]
                cells[n_cells], cells[n_cells + 1] = row, record[GROUPS + part * ENTRY + SIZE]
                n_cells += 2
                for bit in range(0, record[WIDTH] if row != margin else 0, 8):
                    add_eight(record, margin + bit, row + bit, 1)
            margins[n_margins], margins[n_margins + 1] = margin, size
            n_margins += 2
            largest = max(largest, size)

        known, f, g = -1.0, 0, 0
        for i in range(len(sums)):
            first_bit, bits, prior = 0, 0, priors[0]
            if i:
                candidate = np.uint32(candidates[i - 1])
                first_bit, bits, prior = (
                    packed.first_bit[candidate],
                    packed.arity[candidate] - 1,
                    priors[kind[candidate]],
                )
                if first_bit == NO_BITS:
                    continue
            if prior != known:
                make_room_for_two(memo)
                known, f, g = prior, table_for(memo, prior, largest), table_for(memo, prior * child_states, largest)
            columns = record[np.uint32(first_bit) :]
            if bits == 1:  # the commonest widths get loops of their own, unrolled
                sums[i] += _sum(memo, f, columns, 1, cells, n_cells) - _sum(memo, g, columns, 1, margins, n_margins)
            elif bits == 2:
                sums[i] += _sum(memo, f, columns, 2, cells, n_cells) - _sum(memo, g, columns, 2, margins, n_margins)
            else:
                sums[i] += _sum(memo, f, columns, bits, cells, n_cells) - _sum(
                    memo, g, columns, bits, margins, n_margins
                )


@inline
def _sum(memo: Memo, table: int, columns: Counts, bits: int, lines: Longs, n: int) -> int:
    """Σ f over one candidate's cells in the given rows. Its first state has what the others leave of a row's size."""
    total = 0
    for line in range(0, n, 2):
        row, rest = lines[np.uint64(line)], lines[np.uint64(line + 1)]
        for bit in range(bits):
            count = columns[np.uint64(row + bit)]
            rest -= count
            total += term(memo, table, count)
        total += term(memo, table, rest)
    return total
