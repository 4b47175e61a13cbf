"""Laying out a record, and choosing the cheapest way to count each of its groups."""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Ints
from fastk2_kernels.cpu.grouping import add_whole, choose_subtractions, find_wholes, split_groups, tally
from fastk2_kernels.cpu.packing import N_ROWS, NO_BITS, Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    LENGTH,
    LIST,
    METHOD,
    N_GROUPS,
    N_KEYS,
    N_VARIABLES,
    N_WANTED,
    N_WHOLES,
    NOT_HELD,
    POPCOUNT,
    SAMPLE,
    SIZE,
    SORTS,
    SPAN,
    STRIDE,
    TABLE,
    VARIABLES,
    WIDTH,
    WORTH_HOLDING,
    Counts,
    Store,
    copy_cells,
    find_held,
    hash_of,
    totals_of,
    whole_vectors,
)
from fastk2_kernels.cpu.rowsets import MOST_KEYS, MOST_ROWS
from fastk2_kernels.cpu.simd import HAS_VECTOR_POPCOUNT, INTS
from fastk2_kernels.cpu.workspace import MOST_CELLS, MOST_COLUMNS, Workspace
from fastk2_kernels.jit import inline, integer

BLOCK = 1 << 12
"""The fewest rows that are counted at a time."""
UNSUITED = -1.0

_WIDE = INTS == 16


class Costs(NamedTuple):
    """Estimates in cycles. They choose among methods that all give the same counts."""

    mask: float = 0.004 if _WIDE else 0.008
    """To make a group's bitmap, for each row of the data."""
    popcount: float = (0.002 if _WIDE else 0.006) if HAS_VECTOR_POPCOUNT else (0.005 if _WIDE else 0.009)
    """To count the overlap of two bitmaps, for each row of the data."""
    scan: float = 0.01 if _WIDE else 0.025
    """To list a bitmap, for each row of the data."""
    listing: float = 0.4 if _WIDE else 0.7
    """And for each row listed."""
    adding: float = 1.0 if _WIDE else 1.6
    """To add one panel of a listed row."""
    sorting: float = 1.8
    """To put a row of the data into its group's bucket."""
    cell: float = 1.5
    """To fill and reduce one cell of the table."""
    tally: float = 3.0
    """To count one row for one candidate from its codes, with no table."""
    cache_bytes: float = 400e3
    """Of rows or bitmaps that stay in the L2 cache while a wave of records is counted."""


@inline
def sample_rows(packed: Packed, sample: int) -> int:
    rows = 0
    for segment in range(packed.first_segment[sample], packed.first_segment[sample + 1]):
        rows += packed.segments[segment, N_ROWS]
    return rows


@inline
def plan(packed: Packed, held: Store, space: Workspace, costs: Costs, record: Counts, candidates: Ints) -> float:
    """Complete a record that has its sample and variables, up to an empty table, or copy it whole from the store.

    Return about how many cycles it will take, or UNSUITED if a table is not the way to count it.
    """
    n_rows, keys, maskable = sample_rows(packed, record[SAMPLE]), 1, True
    for i in range(record[N_VARIABLES]):
        keys *= packed.arity[record[VARIABLES + i]]
        maskable &= packed.first_bit[record[VARIABLES + i]] != NO_BITS
        if keys > min(MOST_KEYS, 16 * packed.codes.shape[1] + 4096):
            return UNSUITED
    if len(candidates) > MOST_COLUMNS:
        return UNSUITED
    width = bits = 0
    for candidate in candidates:
        first_bit, own = packed.first_bit[np.uint32(candidate)], packed.arity[np.uint32(candidate)] - 1
        if first_bit != NO_BITS:
            width, bits = max(width, first_bit + own), bits + own
    width = width if bits else 0

    code = hash_of(record)
    same = find_held(held, record, code, record[N_VARIABLES], width)
    if same != NOT_HELD:
        length = integer(held.memory[same + (LENGTH if width else TABLE)])
        copy_cells(held.memory, same, record, 0, length)
        record[WIDTH], record[LENGTH], record[SPAN], record[WORTH_HOLDING] = width, length, 0, False
        return float(length)

    record[WIDTH], record[N_KEYS] = width, keys
    for key in range(keys):
        space.sizes[key] = 0
    first_bit = find_wholes(packed, held, record, code, n_rows)
    if record[N_WHOLES]:
        split_groups(held, space, record, first_bit)
    else:
        add_whole(record, totals_of(record[SAMPLE], packed.n_bits), 1, keys)
        by_masks = keys * (30 + n_rows * (costs.mask + costs.popcount)) < n_rows * costs.sorting * 0.7
        tally(packed, space, record, keys, maskable and by_masks)
    n_groups = 0
    for key in range(keys):
        entry = record[np.uint64(GROUPS + n_groups * ENTRY) :]
        entry[KEY], entry[SIZE], entry[METHOD] = key, space.sizes[key], LIST
        space.places[key] = GROUPS + n_groups * ENTRY
        n_groups += space.sizes[key] > 0

    stride = whole_vectors(width + 1) | INTS if width else 0  # an odd number of vectors spreads a column over the cache
    table = whole_vectors(GROUPS + n_groups * ENTRY) + stride
    by_codes = packed.codes.shape[1] * (10 + len(candidates)) * costs.tally + 1e5
    if table + n_groups * stride > MOST_CELLS or n_groups * bits * costs.cell > by_codes:
        return UNSUITED
    record[N_GROUPS], record[STRIDE], record[TABLE], record[LENGTH] = n_groups, stride, table, table + n_groups * stride
    record[SPAN], record[WORTH_HOLDING] = 0, False
    if not (width and n_groups):
        return float(n_rows)
    for cell in range(table, table + n_groups * stride):
        record[np.uint64(cell)] = 0
    all_bits = 4 * bits >= 3 * width
    _list_wanted(packed, record, candidates, all_bits)
    choose_subtractions(held, space, record)
    cycles = _choose_methods(packed, costs, record, n_rows, maskable)
    record[WORTH_HOLDING] = all_bits and record[LENGTH] < 2 * n_rows + cycles
    return cycles + n_groups * bits * costs.cell


@inline
def _list_wanted(packed: Packed, record: Counts, candidates: Ints, all_bits: bool) -> None:
    """List the bits to count. The padding is the spare column after the last."""
    wanted, seen = record[np.uint32(record[TABLE] - record[STRIDE]) :], record[np.uint32(record[TABLE]) :]
    n = integer(record[WIDTH]) if all_bits else 0
    for bit in range(n):
        wanted[bit] = bit
    for candidate in candidates[: 0 if all_bits else len(candidates)]:
        first_bit = packed.first_bit[candidate]
        for bit in range(first_bit, first_bit + packed.arity[candidate] - 1 if first_bit != NO_BITS else NO_BITS):
            wanted[n] = bit
            n, seen[bit] = n + 1 - seen[bit], 1
    for i in range(0 if all_bits else n):
        seen[wanted[i]] = 0
    for i in range(n, n + 3 & -4):
        wanted[i] = record[WIDTH]
    record[N_WANTED] = n


@inline
def _choose_methods(packed: Packed, costs: Costs, record: Counts, n_rows: int, maskable: bool) -> float:
    """Set the span, and the method of each group that must be counted. Return the cycles."""
    n_groups, total = integer(record[N_GROUPS]), 0
    for entry in range(GROUPS, GROUPS + n_groups * ENTRY, ENTRY):
        total += record[np.uint64(entry + SIZE)]

    panels = -(-record[WIDTH] // (64 * packed.panel_words))
    share, adding = n_rows / total, panels * costs.adding  # the packed rows that stand for one case
    by_popcount = (n_rows + 2000) * costs.popcount * (record[N_WANTED] + 3 & -4)
    emptying, scanning = 60.0 * panels + record[WIDTH] / INTS, 80 + n_rows * costs.scan
    by_masks, counted, listed = 0.0, 0, 0.0
    for entry in range(GROUPS, GROUPS + n_groups * ENTRY, ENTRY):
        group = record[np.uint64(entry) :]
        if group[METHOD] < 0:
            by_list = scanning + emptying + group[SIZE] * share * (costs.listing + adding)
            group[METHOD] = POPCOUNT if by_popcount < by_list else LIST
            by_masks += 30 + n_rows * costs.mask + min(by_popcount, by_list)
            counted, listed = counted + 1, listed + group[SIZE] * share
    keying = record[N_VARIABLES] * (0.2 if len(packed.source) else 0.05)
    by_sorting = n_rows * (costs.sorting + keying) + counted * emptying + listed * adding
    record[SORTS] = by_sorting < by_masks or not maskable

    # A span should stay in the cache, but a group should meet enough rows in it to pay for starting on it.
    span, row_bytes = BLOCK, 8 * panels * packed.panel_words
    while span < MOST_ROWS and (2 * span * row_bytes <= costs.cache_bytes or span * listed < 200 * counted * n_rows):
        span *= 2
    record[SPAN] = span
    return by_sorting if record[SORTS] else by_masks
