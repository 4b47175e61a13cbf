"""Finding the size of each of a record's groups, by key, and the held record whose groups they are parts of."""

import numpy as np

from fastk2_kernels.cpu.masks import fill_mask
from fastk2_kernels.cpu.packing import FIRST_ROW, N_ROWS, NO_BITS, SHIFT, Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    N_GROUPS,
    N_VARIABLES,
    NOT_HELD,
    SAMPLE,
    SIZE,
    STRIDE,
    TABLE,
    VARIABLES,
    WIDTH,
    Counts,
    Store,
    count_ones,
    find_held,
    totals_of,
    words_of,
)
from fastk2_kernels.cpu.rowsets import MOST_KEYS, fill_keys
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import inline, integer, step
from fastk2_kernels.resampling import mix

_BLOCK = 1 << 14
_FEW_ROWS = 4096
"""Below this, the first held subset will do: comparing them would cost more than it saves."""


@inline
def best_subset(packed: Packed, held: Store, record: Counts, code: int, n_rows: int) -> tuple[int, int]:
    """Of the held records that lack one variable, the place of that which leaves least to count, and which one."""
    n, best, lacking, most = integer(record[N_VARIABLES]), integer(NOT_HELD), 0, -1.0
    for i in range(n):
        variable = integer(record[VARIABLES + i])
        first_bit, bits = integer(packed.first_bit[variable]), packed.arity[variable] - 1
        if first_bit == NO_BITS:
            continue
        if n == 1:
            return totals_of(record[SAMPLE], packed.n_bits), 0
        place = find_held(held, record, code ^ mix(variable), i, max(integer(record[WIDTH]), first_bit + bits))
        if place == NOT_HELD:
            continue
        if n_rows < _FEW_ROWS or not record[WIDTH]:
            return place, i
        whole, total, spared = held.memory[np.uint64(place) :], 0, 0
        for group in range(whole[N_GROUPS]):
            rest, largest = integer(whole[GROUPS + group * ENTRY + SIZE]), 0
            total += rest
            for bit in range(bits):
                size = whole[np.uint64(whole[TABLE] + group * whole[STRIDE] + first_bit + bit)]
                rest, largest = rest - size, max(largest, size)
            spared += max(largest, rest)
        worth = spared / max(total, 1) + whole[N_GROUPS] / 100  # a group that is not counted saves a scan too
        if worth > most:
            best, lacking, most = place, i, worth
    return best, lacking


@inline
def split_groups(packed: Packed, space: Workspace, record: Counts, whole: Counts, lacking: int) -> None:
    """Read the sizes off the table of `whole`, which lacks one of the variables."""
    variable, key_step = record[VARIABLES + lacking], 1
    first_bit, states = packed.first_bit[variable], integer(packed.arity[variable])
    for i in range(lacking + 1, record[N_VARIABLES]):
        key_step *= packed.arity[record[VARIABLES + i]]
    for group in range(whole[N_GROUPS]):
        theirs, rest = whole[GROUPS + group * ENTRY + KEY], integer(whole[GROUPS + group * ENTRY + SIZE])
        key = theirs + integer(np.uint32(theirs) // np.uint32(key_step)) * key_step * (states - 1)
        row = whole[TABLE] + group * whole[STRIDE] + first_bit - 1
        for state in range(1, states):
            size, part = whole[np.uint64(row + state)], np.uint64(key + state * key_step)
            rest, space.sizes[part], space.places[part] = rest - size, size, group
        space.sizes[np.uint64(key)], space.places[np.uint64(key)] = rest, group


@step
def tally(packed: Packed, space: Workspace, record: Counts, keys: int, by_masks: bool) -> None:
    """Find the sizes, which are zeroed, in one pass over the rows."""
    sizes, sample = space.sizes, record[SAMPLE]
    # Neighbouring rows often share a key. Four copies of the tally keep each from waiting for the one before.
    apart = keys if not by_masks and 4 * keys <= min(MOST_KEYS, packed.codes.shape[1]) else 0
    for key in range(keys, 4 * apart):
        sizes[key] = 0
    for segment in packed.segments[packed.first_segment[sample] : packed.first_segment[sample + 1]]:
        for first in range(segment[FIRST_ROW], segment[FIRST_ROW] + segment[N_ROWS], _BLOCK):
            rows, weight = min(_BLOCK, segment[FIRST_ROW] + segment[N_ROWS] - first), 1 << segment[SHIFT]
            if by_masks:
                for key in range(keys):
                    fill_mask(packed, record, key, key - 1, first // 64, words_of(rows), space.masks, 0)
                    sizes[key] += count_ones(space.masks, 0, words_of(rows)) * weight
            else:
                fill_keys(packed.codes, packed.arity, packed.source, record, first, rows, space.keys)
                for row in range(rows):
                    sizes[np.uint64(space.keys[row] + (row & 3) * apart)] += weight
    for key in range(keys):
        space.places[key] = 0
        if apart:
            sizes[key] += sizes[key + apart] + sizes[key + 2 * apart] + sizes[key + 3 * apart]
