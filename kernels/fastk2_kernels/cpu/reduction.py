"""From a counted record to the sum of every candidate's terms."""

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
    copy_cells,
)
from fastk2_kernels.cpu.rowsets import MOST_KEYS
from fastk2_kernels.cpu.simd import load, store
from fastk2_kernels.cpu.terms import SMALL, Memo, small_term, tables_for, term
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import inline, integer, step

# A *line* is a row of counts, as a pair of its place and its size. `Workspace.lines` has four lists of them, and then
# their ends. The terms of the large ones are beyond the memo.
_CELLS, _MARGINS, _LARGE_CELLS, _LARGE_MARGINS = range(4)
_LIST = 2 * MOST_KEYS + 40
_ENDS = 4 * _LIST

_TOGETHER = 2 * 160
"""Of each list, so many are reduced for all candidates in turn: their cache lines serve the next candidates too."""


@inline
def _add_line(lines: Longs, kind: int, row: int, size: int) -> int:
    """List a line and return 0. For a line of size 1, whose terms no candidate can change, just return 1."""
    end = np.uint64(_ENDS + kind + (2 if size >= SMALL else 0))
    at = np.uint64(lines[end])
    lines[at], lines[at + np.uint64(1)] = row, size
    lines[end] += 2 * (size > 1)
    return size == 1


@inline
def _list_lines(
    packed: Packed, space: Workspace, record: Counts, spare: int, child: int, likelihood: bool
) -> tuple[int, int, int]:
    """Sum the margins over the child into `record[spare:]`, and list all lines.

    Return the number of cells and of margins of size 1, and the largest size.
    """
    lines, sizes, parts, configurations = space.lines, space.sizes, space.places, space.places[MOST_KEYS:]
    key_step, states, width = 1, np.uint32(packed.arity[child]), integer(record[WIDTH])
    for i in range(record[N_VARIABLES]):
        key_step *= packed.arity[record[VARIABLES + i]] if record[VARIABLES + i] > child else 1
    for kind in range(4):
        lines[_ENDS + kind] = kind * _LIST
    for group in range(record[N_GROUPS]):
        key = np.uint32(record[GROUPS + group * ENTRY + KEY])
        own = np.uint32(key - np.uint32(key // np.uint32(key_step)) % states * key_step)
        configurations[group], sizes[own], parts[own] = own, 0, 0
    for group in range(record[N_GROUPS]):
        own = np.uint32(configurations[group])
        sizes[own], parts[own] = sizes[own] + record[GROUPS + group * ENTRY + SIZE], parts[own] + 1

    single_cells = single_margins = largest = 0
    for group in range(record[N_GROUPS]):
        own, row = np.uint32(configurations[group]), record[TABLE] + group * record[STRIDE]
        if parts[own] == 1 and likelihood:
            continue  # x·ln x of the one cell and of its margin cancel, however a candidate splits them
        single_cells += _add_line(lines, _CELLS, row, record[GROUPS + group * ENTRY + SIZE])
        if parts[own] < 0:  # the complement of the margin's place
            margin = ~parts[own]
            for bit in range(0, width, VECTOR_BITS // 8 // record.itemsize):
                store(record, margin + bit, load(record, margin + bit) + load(record, row + bit))
            continue
        if parts[own] > 1:
            copy_cells(record, row, record, spare, width)
            row, parts[own], spare = spare, ~spare, spare + record[STRIDE]
        single_margins += _add_line(lines, _MARGINS, row, sizes[own])
        largest = max(largest, sizes[own])
    return single_cells, single_margins, largest


@inline
def add_terms(
    packed: Packed,
    space: Workspace,
    record: Counts,
    spare: int,
    child: int,
    candidates: Ints,
    priors: Floats,
    kind: Ints,
    sums: Longs,
) -> None:
    """Set `sums` to Σ f(N_jk) − Σ g(N_j) in fixed point: for the family alone, then for each candidate that has bits.

    Those that have `space.marks` are passed over. `record[spare:]` is free for the rows of margins.
    """
    likelihood, lines, memo = True, space.lines, space.memo
    for prior in priors:
        likelihood &= prior == 0
    single_cells, single_margins, largest = _list_lines(packed, space, record, spare, child, likelihood)
    n_cells, n_margins = lines[_ENDS + _CELLS], lines[_ENDS + _MARGINS] - _LIST
    has_large = lines[_ENDS + _LARGE_MARGINS] > _LARGE_MARGINS * _LIST
    for first in range(0, max(n_cells, n_margins, 1), _TOGETHER):
        cells, margins = (
            lines[first : min(first + _TOGETHER, n_cells)],
            lines[_LIST + first : _LIST + min(first + _TOGETHER, n_margins)],
        )
        known, f, g, constant = -1.0, 0, 0, 0
        for i in range(len(sums)):
            first_bit, bits, prior = 0, 0, priors[0]
            if i:
                candidate = np.uint32(candidates[i - 1])
                first_bit, bits = packed.first_bit[candidate], packed.arity[candidate] - 1
                prior = priors[np.uint32(kind[candidate])]
                if first_bit == NO_BITS or space.marks[candidate]:
                    continue
            if prior != known:
                known, (f, g) = prior, tables_for(memo, prior, prior * packed.arity[child], largest)
                constant = single_cells * small_term(memo, f, 1) - single_margins * small_term(memo, g, 1)
            columns, total = record[np.uint32(first_bit) :], sums[i] if first else constant
            if bits == 1:  # the commonest widths get loops of their own, unrolled
                total += _sum(memo, f, columns, 1, cells) - _sum(memo, g, columns, 1, margins)
            elif bits == 2:
                total += _sum(memo, f, columns, 2, cells) - _sum(memo, g, columns, 2, margins)
            elif bits == 3:
                total += _sum(memo, f, columns, 3, cells) - _sum(memo, g, columns, 3, margins)
            else:
                total += _sum(memo, f, columns, bits, cells) - _sum(memo, g, columns, bits, margins)
            if has_large and not first:
                total += _sum_large(memo, f, g, columns, bits, lines)
            sums[i] = total


@inline
def _sum(memo: Memo, table: int, columns: Counts, bits: int, lines: Longs) -> int:
    """Σ f over one candidate's cells in the given lines. Its first state has what the others leave of a line's size."""
    total = 0
    for line in range(0, len(lines), 2):
        row, rest = lines[np.uint64(line)], lines[np.uint64(line + 1)]
        for bit in range(bits):
            count = integer(columns[np.uint64(row + bit)])
            rest -= count
            total += small_term(memo, table, count)
        total += small_term(memo, table, rest)
    return total


@step
def _sum_large(memo: Memo, f: int, g: int, columns: Counts, bits: int, lines: Longs) -> int:
    total = 0
    for kind, table, sign in (_LARGE_CELLS, f, 1), (_LARGE_MARGINS, g, -1):
        for line in range(kind * _LIST, lines[_ENDS + kind], 2):
            row, rest = lines[line], lines[line + 1]
            for count in columns[row : row + bits]:
                rest -= count
                total += sign * term(memo, table, count)
            total += sign * term(memo, table, rest)
    return total
