"""Finding the size of each of a record's groups, by key, and the held records whose groups they are parts of."""

import numpy as np

from fastk2_kernels.cpu.masks import fill_mask
from fastk2_kernels.cpu.packing import FIRST_ROW, N_ROWS, NO_BITS, SHIFT, Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    KEY_STEP,
    LIST,
    METHOD,
    MOST_WHOLES,
    N_GROUPS,
    N_VARIABLES,
    N_WHOLES,
    NOT_HELD,
    PARTS,
    PLACE,
    SAMPLE,
    SIZE,
    STRIDE,
    TABLE,
    VARIABLES,
    WHOLE,
    WHOLES,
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
def add_whole(record: Counts, place: int, key_step: int, parts: int) -> None:
    whole = record[np.uint64(WHOLES + record[N_WHOLES] * WHOLE) :]
    whole[PLACE], whole[KEY_STEP], whole[PARTS] = place, key_step, parts
    record[N_WHOLES] += 1


@inline
def first_part(held_record: Counts, group: int, whole: Counts) -> int:
    """The key of the first part of a group of `whole`."""
    key = held_record[np.uint64(GROUPS + group * ENTRY + KEY)]
    return integer(key + np.uint32(key) // np.uint32(whole[KEY_STEP]) * whole[KEY_STEP] * (whole[PARTS] - 1))


@inline
def find_wholes(packed: Packed, held: Store, record: Counts, code: int, n_rows: int) -> int:
    """List the held records that lack one variable. That which leaves least to count comes first: return its bit."""
    n, key_step, best_bit, most = integer(record[N_VARIABLES]), 1, 0, -1.0
    record[N_WHOLES] = 0
    for i in range(n - 1, -1, -1):
        variable, place = integer(record[VARIABLES + i]), integer(NOT_HELD)
        first_bit, states = integer(packed.first_bit[variable]), integer(packed.arity[variable])
        if first_bit != NO_BITS and n == 1:
            place = totals_of(record[SAMPLE], packed.n_bits)
        elif first_bit != NO_BITS:
            place = find_held(held, record, code ^ mix(variable), i, max(record[WIDTH], first_bit + states - 1))
        if place != NOT_HELD:
            add_whole(record, place, key_step, states)
            if n_rows < _FEW_ROWS or not record[WIDTH] or n == 1:
                return first_bit
            worth = _share_spared(held.memory[np.uint64(place) :], first_bit, states - 1)
            if worth > most:
                most, best_bit, last = worth, first_bit, WHOLES + (record[N_WHOLES] - 1) * WHOLE
                for field in range(WHOLE):
                    record[WHOLES + field], record[last + field] = record[last + field], record[WHOLES + field]
            if record[N_WHOLES] == MOST_WHOLES:
                break
        key_step *= states
    return best_bit


@inline
def _share_spared(held_record: Counts, first_bit: int, bits: int) -> float:
    total = spared = 0
    for group in range(held_record[N_GROUPS]):
        rest, largest = integer(held_record[np.uint64(GROUPS + group * ENTRY + SIZE)]), 0
        total += rest
        for bit in range(bits):
            size = held_record[np.uint64(held_record[TABLE] + group * held_record[STRIDE] + first_bit + bit)]
            rest, largest = rest - size, max(largest, size)
        spared += max(largest, rest)
    return float(spared / max(total, 1) + held_record[N_GROUPS] / 100)  # a group that is not counted saves a scan too


@inline
def split_groups(held: Store, space: Workspace, record: Counts, first_bit: int) -> None:
    """Read the sizes off the table of the first whole, which lacks the variable whose bits start at `first_bit`."""
    whole = record[WHOLES:]
    theirs = held.memory[np.uint32(whole[PLACE]) :]
    for group in range(theirs[N_GROUPS]):
        key, rest = first_part(theirs, group, whole), integer(theirs[np.uint64(GROUPS + group * ENTRY + SIZE)])
        row = theirs[TABLE] + group * theirs[STRIDE] + first_bit - 1
        for state in range(1, whole[PARTS]):
            size = theirs[np.uint64(row + state)]
            rest, space.sizes[np.uint64(key + state * whole[KEY_STEP])] = rest - size, size
        space.sizes[np.uint64(key)] = rest


@inline
def choose_subtractions(held: Store, space: Workspace, record: Counts) -> None:
    """Spare the largest part of each whole's groups, unless one of its parts is spared by an earlier whole.

    The subtractions then run from the last whole to the first, and each finds all its other parts known.
    `space.places` has the entry of each key that has rows.
    """
    for number in range(record[N_WHOLES]):
        whole = record[np.uint64(WHOLES + number * WHOLE) :]
        theirs = held.memory[np.uint32(whole[PLACE]) :]
        for group in range(theirs[N_GROUPS]):
            key, largest, most, latest = first_part(theirs, group, whole), 0, 0, integer(LIST)
            for part in range(whole[PARTS]):
                entry = space.places[np.uint64(key + part * whole[KEY_STEP])]
                size = space.sizes[np.uint64(key + part * whole[KEY_STEP])]
                largest, most = (integer(entry), size) if size > most else (largest, most)
                latest = max(latest, record[np.uint64(entry + METHOD)] if size else LIST)
            if latest < 0:
                record[np.uint64(largest + METHOD)] = number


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
                fill_keys(packed, record, first, rows, space.keys)
                for row in range(rows):
                    sizes[np.uint64(space.keys[row] + (row & 3) * apart)] += weight
    for key in range(apart):
        sizes[key] += sizes[key + apart] + sizes[key + 2 * apart] + sizes[key + 3 * apart]
