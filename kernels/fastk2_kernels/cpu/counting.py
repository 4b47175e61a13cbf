"""Filling the table of a planned record."""

import numpy as np

from fastk2_kernels.cpu.packing import Packed, Samples, bitmap_of
from fastk2_kernels.cpu.planning import LIST, POPCOUNT, SORT, SUBTRACT
from fastk2_kernels.cpu.records import (
    ENTRY,
    EXTENDS,
    GROUPS,
    KEY,
    METHOD,
    N_GROUPS,
    N_VARIABLES,
    SAMPLE,
    SORTS,
    SPAN,
    STRIDE,
    TABLE,
    VARIABLES,
    WHOLE,
    WIDTH,
    Counts,
    Store,
    overlap,
)
from fastk2_kernels.cpu.rowsets import add_rows, fill_keys, list_rows
from fastk2_kernels.cpu.simd import LANES, add_eight, load, spread, store
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import integer, step


@step
def count_block(packed: Packed, samples: Samples, space: Workspace, record: Counts, first_row: int) -> None:
    """Add the record's span of rows, from `first_row` on, to every group that is not found by subtraction."""
    first_word = first_row // 64
    words = min(record[SPAN] // 64, packed.words - first_word)
    rows, mask, unmasked = packed.rows[first_row * packed.row_words :], space.mask, space.unmasked
    planes, fill = samples.planes, samples.fill[record[SAMPLE]]
    wanted = record[record[TABLE] - record[STRIDE] :]
    first_plane = record[SAMPLE] * samples.depth * packed.words + first_word
    for word in range(0, words, LANES):
        store(unmasked, word, spread(-1))

    for group in range(record[N_GROUPS]):
        method = record[GROUPS + group * ENTRY + METHOD]
        if method == SORT or (method == SUBTRACT and not record[SORTS]):
            continue
        digits = np.uint32(record[GROUPS + group * ENTRY + KEY])
        for i in range(record[N_VARIABLES] - 1, -1, -1):
            variable = record[VARIABLES + i]
            radix = np.uint32(packed.arity[variable])
            start = bitmap_of(packed.first_bit[variable], packed.n_bits, variable, integer(digits % radix))
            digits //= radix
            so_far = unmasked if i == record[N_VARIABLES] - 1 else mask
            for word in range(0, words, LANES):
                store(mask, word, load(so_far, word) & load(packed.bitmaps, start * packed.words + first_word + word))
        if record[SORTS]:
            for word in range(0, words, LANES):
                store(unmasked, word, load(unmasked, word) ^ load(mask, word))

        sums = record[record[TABLE] + group * record[STRIDE] :]
        for plane in range(samples.depth):
            start = first_plane + plane * packed.words
            if method == LIST and fill[plane]:
                n = list_rows(mask, planes, start, words, space.listed)
                add_rows(rows, packed.row_words, space.listed, 0, n, sums, record[WIDTH], plane, space.spill)
            elif method == POPCOUNT and fill[plane]:
                for word in range(0, words, LANES):
                    store(space.weighted_mask, word, load(mask, word) & load(planes, start + word))
                for bit in range(record[WIDTH]):
                    if wanted[bit]:
                        bitmap = bit * packed.words + first_word
                        sums[bit] += overlap(packed.bitmaps, bitmap, space.weighted_mask, 0, words) << plane

    if not record[SORTS]:
        return
    keys, cursors, listed = space.keys, space.cursors, space.listed
    fill_keys(packed.codes, packed.arity, record, first_row, min(record[SPAN], packed.codes.shape[1] - first_row), keys)
    for plane in range(samples.depth):
        n = list_rows(unmasked, planes, first_plane + plane * packed.words, words, listed) if fill[plane] else 0
        if n == 0:
            continue
        for group in range(record[N_GROUPS]):
            cursors[record[GROUPS + group * ENTRY + KEY]] = 0
        for i in range(n):
            cursors[keys[listed[i]]] += 1
        start = 0
        for group in range(record[N_GROUPS]):
            key = record[GROUPS + group * ENTRY + KEY]
            start, cursors[key] = start + cursors[key], start
        for i in range(n):
            row = listed[i]
            key = keys[row]
            place = cursors[key]
            cursors[key] = place + 1
            space.sorted[np.uint32(place)] = row
        start = 0
        for group in range(record[N_GROUPS]):
            stop = cursors[record[GROUPS + group * ENTRY + KEY]]
            if stop > start:
                sums = record[record[TABLE] + group * record[STRIDE] :]
                add_rows(rows, packed.row_words, space.sorted, start, stop, sums, record[WIDTH], plane, space.spill)
            start = stop


@step
def subtract(held: Store, space: Workspace, record: Counts) -> None:
    """Fill the rows of the groups that were not counted."""
    whole, targets = held.memory[record[EXTENDS] :], space.cursors
    for group in range(record[N_GROUPS]):
        targets[record[GROUPS + group * ENTRY + WHOLE]] = 0
    for group in range(record[N_GROUPS]):
        entry, row = GROUPS + group * ENTRY, record[TABLE] + group * record[STRIDE]
        if record[entry + METHOD] == SUBTRACT:
            targets[record[entry + WHOLE]] = row
            source = whole[TABLE] + record[entry + WHOLE] * whole[STRIDE]
            for bit in range(0, record[WIDTH], 32 // record.itemsize):
                store(record, row + bit, load(whole, source + bit))
    for group in range(record[N_GROUPS]):
        entry, row = GROUPS + group * ENTRY, record[TABLE] + group * record[STRIDE]
        target = targets[record[entry + WHOLE]]
        if target and target != row:
            for bit in range(0, record[WIDTH], 8):
                add_eight(record, target + bit, row + bit, -1)
