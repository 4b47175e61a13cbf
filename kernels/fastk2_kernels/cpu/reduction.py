"""From a family's lines to exact scores. Terms are added in fixed point."""

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.cpu.lines import CELLS, LARGE_CELLS, LARGE_MARGINS, MARGINS, Family, list_of
from fastk2_kernels.cpu.packing import Packed
from fastk2_kernels.cpu.records import Counts
from fastk2_kernels.cpu.terms import Memo, small_term, tables_for, term
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import inline, integer, step

_TOGETHER = 2 * 160
"""Of each list, so many are reduced for all candidates in turn: their cache lines serve the next candidates too."""


@inline
def sum_alone(space: Workspace, record: Counts, family: Family, prior: float) -> int:
    """Σ f(N_jk) − Σ g(N_j) of the family alone."""
    f, g, singles = _tables(space.memo, family, prior)
    return singles + _sum_lists(space.memo, f, g, record, 0, space.lines, CELLS)


@inline
def sum_chosen(
    packed: Packed,
    space: Workspace,
    record: Counts,
    family: Family,
    candidates: Ints,
    chosen: Ints,
    priors: Floats,
    kind: Ints,
    sums: Longs,
) -> None:
    """Set `sums` likewise at the `chosen` places, for the family with the candidate there."""
    memo, all_cells, all_margins = (
        space.memo,
        space.lines[list_of(space.lines, CELLS)],
        space.lines[list_of(space.lines, MARGINS)],
    )
    has_large = len(space.lines[list_of(space.lines, LARGE_MARGINS)]) > 0
    for first in range(0, max(len(all_cells), len(all_margins), 1), _TOGETHER):
        cells, margins = all_cells[first : first + _TOGETHER], all_margins[first : first + _TOGETHER]
        known, f, g, singles = -1.0, 0, 0, 0
        for place in chosen:
            candidate = np.uint32(candidates[np.uint32(place)])
            bits, prior = packed.arity[candidate] - 1, priors[np.uint32(kind[candidate])]
            if prior != known:
                known, (f, g, singles) = prior, _tables(memo, family, prior)
            columns = record[np.uint32(packed.first_bit[candidate]) :]
            total = sums[np.uint32(place)] if first else singles
            if bits == 1:  # the commonest widths get loops of their own, unrolled
                total += _sum(memo, f, columns, 1, cells) - _sum(memo, g, columns, 1, margins)
            elif bits == 2:
                total += _sum(memo, f, columns, 2, cells) - _sum(memo, g, columns, 2, margins)
            elif bits == 3:
                total += _sum(memo, f, columns, 3, cells) - _sum(memo, g, columns, 3, margins)
            else:
                total += _sum(memo, f, columns, bits, cells) - _sum(memo, g, columns, bits, margins)
            if has_large and not first:
                total += _sum_lists(memo, f, g, columns, bits, space.lines, LARGE_CELLS)
            sums[np.uint32(place)] = total


@inline
def _tables(memo: Memo, family: Family, prior: float) -> tuple[int, int, int]:
    """The tables of f and g, and the terms of the lines of size 1."""
    f, g = tables_for(memo, prior, prior * family.states, family.largest)
    return f, g, family.single_cells * small_term(memo, f, 1) - family.single_margins * small_term(memo, g, 1)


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
def _sum_lists(memo: Memo, f: int, g: int, columns: Counts, bits: int, lines: Longs, first_kind: int) -> int:
    """Σ f − Σ g over the lists from `first_kind` on, whatever the sizes."""
    total = 0
    for kind in range(first_kind, LARGE_MARGINS + 1):
        own = lines[list_of(lines, kind)]
        table, sign = (g, -1) if kind & MARGINS else (f, 1)
        for line in range(0, len(own), 2):
            row, rest = own[np.uint64(line)], own[np.uint64(line + 1)]
            for bit in range(bits):
                count = integer(columns[np.uint64(row + bit)])
                rest -= count
                total += sign * term(memo, table, count)
            total += sign * term(memo, table, rest)
    return total
