"""Finding a family's groups and their sizes, and choosing the cheapest way to count each."""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Ints
from fastk2_kernels.cpu.packing import NO_BITS, VECTOR_BITS, Packed, Samples
from fastk2_kernels.cpu.records import (
    ENTRY,
    EXTENDS,
    GROUPS,
    KEY,
    LENGTH,
    METHOD,
    MOST_VARIABLES,
    N_GROUPS,
    N_VARIABLES,
    NOT_HELD,
    SAMPLE,
    SIZE,
    SORTS,
    SPAN,
    STRIDE,
    TABLE,
    VARIABLES,
    WHOLE,
    WIDTH,
    WORTH_HOLDING,
    Counts,
    Store,
    find_subset,
    totals_of,
)
from fastk2_kernels.cpu.rowsets import MOST_KEYS, MOST_ROWS, fill_keys, list_rows
from fastk2_kernels.cpu.workspace import MOST_CELLS, Workspace
from fastk2_kernels.jit import step

# How a group's row of the table is found.
SUBTRACT = 0  # it is the largest part of a held group: that group's row, less the other parts
POPCOUNT = 1  # intersect its bitmap with each bit's
LIST = 2  # list its rows from its bitmap, and add up their bit strings
SORT = 3  # likewise, but list the rows of all such groups at once and sort them by key

BLOCK = 1 << 13
"""Rows whose bits stay in the L2 cache while a wave of records is counted."""


class Costs(NamedTuple):
    """Estimates in cycles. They choose among methods that all give the same counts."""

    mask: float = 0.004
    """To intersect two bitmaps, for each row of the data."""
    popcount: float = 0.009
    """To count the overlap of two bitmaps, for each row of the data."""
    listing: float = 0.22
    """To list a bitmap, for each row of the data."""
    keying: float = 0.05
    """To add one variable to the keys, for each row of the data."""
    adding: float = 1.8
    """To add one vector of a listed row."""
    sorting: float = 4.0
    """To sort one listed row."""
    cell: float = 1.5
    """To fill and reduce one cell of the table."""
    tally: float = 3.0
    """To count one row for one candidate from its codes, with no table."""


@step
def plan(
    packed: Packed, samples: Samples, held: Store, space: Workspace, costs: Costs, record: Counts, candidates: Ints
) -> bool:
    """Complete a record that has its sample and variables, up to an empty table. False if a table does not suit it."""
    n_rows, keys = packed.codes.shape[1], 1
    for i in range(record[N_VARIABLES]):
        keys *= packed.arity[record[VARIABLES + i]]
        if keys > min(MOST_KEYS, 16 * n_rows + 4096):
            return False
    width = 0
    for candidate in candidates:
        if packed.first_bit[candidate] != NO_BITS:
            width = max(width, packed.first_bit[candidate] + packed.arity[candidate] - 1)
    record[WIDTH] = width
    record[STRIDE] = stride = (width + 7) // 8 * 8 | 8  # an odd number of half lines spreads a column over the cache

    for key in range(keys):
        space.sizes[key] = 0
    whole = _split_held(packed, held, space, record)
    if whole == NOT_HELD:
        whole = totals_of(record[SAMPLE], packed.n_bits)
        _tally(packed, samples, space, record, keys)
    n_groups = 0
    for key in range(keys):
        entry = GROUPS + n_groups * ENTRY
        record[entry + KEY], record[entry + SIZE], record[entry + WHOLE] = key, space.sizes[key], space.wholes[key]
        n_groups += space.sizes[key] > 0
    record[N_GROUPS] = n_groups
    record[TABLE] = GROUPS + (n_groups * ENTRY + 7) // 8 * 8 + stride
    if record[TABLE] + n_groups * stride > MOST_CELLS:
        return False
    record[LENGTH] = record[TABLE] + n_groups * stride
    wanted, bits = record[record[TABLE] - stride : record[LENGTH]], 0
    for cell in range(len(wanted)):  # and the table after it
        wanted[cell] = 0
    for candidate in candidates:
        first_bit = packed.first_bit[candidate]
        for bit in range(first_bit, first_bit + packed.arity[candidate] - 1 if first_bit != NO_BITS else first_bit):
            bits += 1 - wanted[np.uint64(bit)]
            wanted[np.uint64(bit)] = 1
    if n_groups * bits * costs.cell > n_rows * (10 + len(candidates)) * costs.tally + 1e5:
        return False
    record[EXTENDS] = whole
    _choose_methods(packed, samples, space, costs, record, held.memory[whole:], bits)
    return True


@step
def _split_held(packed: Packed, held: Store, space: Workspace, record: Counts) -> int:
    """Read the groups' sizes off a held record that lacks one variable, and return that record's place."""
    n = record[N_VARIABLES]
    for back in range(n):
        added = (2 * n - 2 - back) % n  # the last parent is the likeliest
        first_bit, states = packed.first_bit[record[VARIABLES + added]], packed.arity[record[VARIABLES + added]]
        if first_bit == NO_BITS:
            continue
        place = totals_of(record[SAMPLE], packed.n_bits)
        if n > 1:
            place = find_subset(held, record, added, max(record[WIDTH], first_bit + states - 1))
        if place == NOT_HELD:
            continue
        whole, steps, key_step = held.memory[place:], space.spill, 1
        for i in range(n - 1, -1, -1):  # what one state of each of the held variables is worth in our keys
            if i == added:
                steps[MOST_VARIABLES] = key_step
            for j in range(n - 1):
                if whole[VARIABLES + j] == record[VARIABLES + i]:
                    steps[j] = key_step
            key_step *= packed.arity[record[VARIABLES + i]]
        for group in range(whole[N_GROUPS]):
            key, digits = 0, np.uint32(whole[GROUPS + group * ENTRY + KEY])
            for j in range(n - 2, -1, -1):
                radix = np.uint32(packed.arity[whole[VARIABLES + j]])
                key += np.int64(digits % radix) * steps[j]
                digits //= radix
            rest, row = whole[GROUPS + group * ENTRY + SIZE], whole[TABLE] + group * whole[STRIDE] + first_bit - 1
            for state in range(states - 1, -1, -1):
                size = whole[row + state] if state else rest
                rest -= size
                space.sizes[key + state * steps[MOST_VARIABLES]] = size
                space.wholes[key + state * steps[MOST_VARIABLES]] = group
        return place
    return NOT_HELD


@step
def _tally(packed: Packed, samples: Samples, space: Workspace, record: Counts, keys: int) -> None:
    """Find the groups' sizes in one pass over the rows."""
    n_rows, sizes, listed = packed.codes.shape[1], space.sizes, space.listed
    # Neighbouring rows often share a key. Four copies of the tally keep each from waiting for the one before.
    apart = keys if 4 * keys <= min(MOST_KEYS, n_rows) else 0
    for key in range(keys, 4 * apart):
        sizes[key] = 0
    for first in range(0, n_rows, BLOCK):
        rows = min(BLOCK, n_rows - first)
        fill_keys(packed.codes, packed.arity, record, first, rows, space.keys)
        for plane in range(samples.depth):
            if samples.fill[record[SAMPLE], plane] == 1:
                for row in range(rows):
                    sizes[np.uint64(space.keys[row] + (row & 3) * apart)] += 1 << plane
            else:
                start = (record[SAMPLE] * samples.depth + plane) * packed.words + first // 64
                for i in range(list_rows(samples.planes[start:], samples.planes, start, (rows + 63) // 64, listed)):
                    sizes[np.uint64(space.keys[listed[i]] + (i & 3) * apart)] += 1 << plane
    for key in range(keys):
        space.wholes[key] = 0
        if apart:
            sizes[key] += sizes[key + apart] + sizes[key + 2 * apart] + sizes[key + 3 * apart]


@step
def _choose_methods(
    packed: Packed, samples: Samples, space: Workspace, costs: Costs, record: Counts, whole: Counts, bits: int
) -> None:
    """Set each group's method. `whole` is the record whose groups ours are parts of."""
    n_rows, n_groups, largest = packed.codes.shape[1], record[N_GROUPS], space.cursors
    for group in range(whole[N_GROUPS]):
        largest[group] = -1
    for group in range(n_groups):
        entry = GROUPS + group * ENTRY
        rival = largest[record[entry + WHOLE]]
        if rival < 0 or record[entry + SIZE] > record[rival + SIZE]:
            largest[record[entry + WHOLE]] = entry

    planes = busy_planes = visits = 0.0
    for share in samples.fill[record[SAMPLE]]:
        planes += share > 0
        busy_planes += min(1.0, 32 * share)
        visits += share * n_rows / samples.total[record[SAMPLE]] if share else 0.0
    by_mask = (n_rows + 2000) * costs.mask * (record[N_VARIABLES] + 1)
    for i in range(record[N_VARIABLES]):
        if packed.first_bit[record[VARIABLES + i]] == NO_BITS:
            by_mask = np.inf
    by_popcount = by_mask + (n_rows + 1000) * costs.popcount * planes * bits
    by_list = by_mask + n_rows * costs.listing * busy_planes
    adding = visits * costs.adding * ((record[WIDTH] + VECTOR_BITS - 1) // VECTOR_BITS)

    # Sorting is cheap for each row, but has a price of entry. Find the total with it and without.
    without_sorting, with_sorting = 0.0, n_rows * (costs.listing * busy_planes + costs.keying * record[N_VARIABLES])
    for deciding in range(2):
        sorts = with_sorting < without_sorting
        for group in range(n_groups):
            entry = GROUPS + group * ENTRY
            size, subtracted = record[entry + SIZE], largest[record[entry + WHOLE]] == entry
            masked = by_mask if subtracted else min(by_popcount, by_list + size * adding)
            by_sorting = size * (visits * costs.sorting + adding) + record[WIDTH] / 4
            if not deciding:
                without_sorting += 0.0 if subtracted else masked
                with_sorting += min(masked, by_sorting)
                continue
            method = SUBTRACT if subtracted else POPCOUNT if masked == by_popcount else LIST
            record[entry + METHOD] = SORT if sorts and by_sorting < masked else method
    record[SORTS] = sorts
    record[WORTH_HOLDING] = bits == record[WIDTH] > 0 and record[LENGTH] < 2 * n_rows + min(
        with_sorting, without_sorting
    )
    span = 2 * BLOCK if n_rows <= 2 * BLOCK else BLOCK
    while span < min(MOST_ROWS, 128 * n_groups):  # a group should meet enough rows to pay for emptying its counters
        span *= 2
    record[SPAN] = span
