"""Filling the table of a planned record."""

import numpy as np

from fastk2_kernels.cpu.grouping import first_part
from fastk2_kernels.cpu.masks import WAITING, add_overlaps, fill_mask, mask_place
from fastk2_kernels.cpu.packing import Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    KEY_STEP,
    LIST,
    METHOD,
    N_GROUPS,
    N_KEYS,
    N_WHOLES,
    PARTS,
    PLACE,
    STRIDE,
    TABLE,
    WHOLE,
    WHOLES,
    WIDTH,
    Counts,
    Store,
    words_of,
)
from fastk2_kernels.cpu.rowsets import BUCKET, add_rows, fill_keys, list_rows
from fastk2_kernels.cpu.simd import load, seldom, store
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.cpu.workspace import BUCKET_ROOM, Workspace
from fastk2_kernels.jit import inline, integer


@inline
def _add_listed(
    packed: Packed, space: Workspace, record: Counts, group: int, first_row: int, shift: int, part: slice
) -> None:
    rows, panel_size = packed.rows[np.uint64(first_row * packed.panel_words) :], packed.words * 64 * packed.panel_words
    sums = record[np.uint64(record[TABLE] + group * record[STRIDE]) :]
    add_rows(rows, packed.panel_words, panel_size, space.listed[part], sums, record[WIDTH], shift, space.spill)


@inline
def count_by_masks(packed: Packed, space: Workspace, record: Counts, first_row: int, rows: int, shift: int) -> None:
    """Add a block of rows, shifted left, to every group that is not found by subtraction."""
    first_word, words, masks, waiting = first_row // 64, words_of(rows), space.masks, space.lines
    pieces, to_place = masks.view(np.uint16), (packed.panel_words >> 1) - (packed.panel_words >> 3)
    n_waiting, previous, n_groups = 0, -1, integer(record[N_GROUPS])
    for group in range(n_groups):
        method, key = record[GROUPS + group * ENTRY + METHOD], integer(record[GROUPS + group * ENTRY + KEY])
        if method < 0:
            fill_mask(packed, record, key, previous, first_word, words, masks, n_waiting)
            previous = key
            if method == LIST:
                n = list_rows(pieces, 4 * mask_place(n_waiting, words), 4 * words, to_place, space.listed)
                _add_listed(packed, space, record, group, first_row, shift, slice(0, n))
            else:
                waiting[n_waiting] = record[TABLE] + group * record[STRIDE]
                n_waiting += 1
        if n_waiting == WAITING or (n_waiting and group == n_groups - 1):
            add_overlaps(packed.bitmaps[first_word:], packed.words, masks, words, waiting[:n_waiting], record, shift)
            n_waiting = 0


@inline
def count_by_sorting(packed: Packed, space: Workspace, record: Counts, first_row: int, rows: int, shift: int) -> None:
    """The same, by dealing the rows into a bucket for each group, which is added up whenever it is full."""
    keys, listed, next_place, full = space.keys, space.listed, space.places, space.places[len(space.places) // 2 :]
    fill_keys(packed, record, first_row, rows, keys)
    for group in range(record[N_GROUPS]):
        key = np.uint32(record[GROUPS + group * ENTRY + KEY])
        next_place[key], full[key] = group * BUCKET_ROOM, group * BUCKET_ROOM + BUCKET
    for row in range(rows):
        key = keys[row]
        place = next_place[key]
        listed[np.uint32(place)], next_place[key] = row * packed.panel_words, place + 1
        if seldom(place + 1 == full[key]):
            group, next_place[key] = place // BUCKET_ROOM, place + 1 - BUCKET
            if record[GROUPS + group * ENTRY + METHOD] < 0:
                _add_listed(packed, space, record, group, first_row, shift, slice(place + 1 - BUCKET, place + 1))
    for group in range(record[N_GROUPS]):
        end = integer(next_place[np.uint32(record[GROUPS + group * ENTRY + KEY])])
        if end > group * BUCKET_ROOM and record[GROUPS + group * ENTRY + METHOD] < 0:
            _add_listed(packed, space, record, group, first_row, shift, slice(group * BUCKET_ROOM, end))


@inline
def subtract(held: Store, space: Workspace, record: Counts) -> None:
    """Fill the rows of the groups that were not counted, as `choose_subtractions` planned."""
    width, groups, others = integer(record[WIDTH]), space.places, space.lines
    for key in range(record[N_KEYS]):
        groups[key] = -1
    for group in range(record[N_GROUPS]):
        groups[np.uint32(record[np.uint64(GROUPS + group * ENTRY + KEY)])] = group
    for number in range(record[N_WHOLES] - 1, -1, -1):
        whole = record[np.uint64(WHOLES + number * WHOLE) :]
        theirs = held.memory[np.uint32(whole[PLACE]) :]
        for group in range(theirs[N_GROUPS]):
            key, target, n = first_part(theirs, group, whole), 0, 0
            for part in range(whole[PARTS]):
                own = groups[np.uint64(key + part * whole[KEY_STEP])]
                spared = own >= 0 and record[np.uint64(GROUPS + own * ENTRY + METHOD)] == number
                others[np.uint64(n)] = record[TABLE] + own * record[STRIDE]
                target, n = others[np.uint64(n)] if spared else target, n + (own >= 0 and not spared)
            for bit in range(0, width if target else 0, VECTOR_BITS // 8 // record.itemsize):
                rest = load(theirs, theirs[TABLE] + group * theirs[STRIDE] + bit)
                for i in range(n):
                    rest = rest - load(record, others[i] + bit)
                store(record, target + bit, rest)
