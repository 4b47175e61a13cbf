"""The counts of one expansion as a flat run of integers, and the store that holds recent ones.

The variables of a family split the rows into *groups*. A record is a header, the variables, a short entry for each
group that holds rows, a list of the bits to count, and a table of groups × bits: how many rows of the group have the
bit. Those are the group's cells in the contingency table of every candidate. A record does not know which variable
is the child, so it serves them all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Longs
from fastk2_kernels.cpu.packing import FIRST_ROW, N_ROWS, SHIFT, Packed, aligned
from fastk2_kernels.cpu.simd import INTS, LANES, acquire, fetch_add, load, ones, publish, store, sum_lanes, zero_words
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.jit import inline, integer, kernel
from fastk2_kernels.resampling import mix

Counts = NDArray[np.signedinteger[Any]]
"""int32, or int64 where the weights add up to more."""

# The header.
SAMPLE = 0
REQUEST = 1
N_VARIABLES = 2
N_GROUPS = 3
WIDTH = 4  # the table's columns: up to the last bit that a candidate needs
STRIDE = 5  # from one row of the table to the next
TABLE = 6  # where the table starts; the list of bits is one stride before it
LENGTH = 7
N_WANTED = 8  # the length of that list
SPAN = 9  # rows that are counted at a time, or 0 if none are
SORTS = 10  # whether the rows are sorted into groups, not masked
WORTH_HOLDING = 11
N_WHOLES = 12
N_KEYS = 13
VARIABLES = 14  # in rising order
MOST_VARIABLES = 19
WHOLES = VARIABLES + MOST_VARIABLES  # held records of fewer variables, whose groups this one's are parts of
MOST_WHOLES = 5
GROUPS = WHOLES + 3 * MOST_WHOLES  # a whole number of vectors

# Each of the wholes.
PLACE = 0  # in the store
KEY_STEP = 1  # from one part of a group to the next
PARTS = 2
WHOLE = 3

# A group's entry.
KEY = 0  # the states of the variables as one number, the last varying fastest
SIZE = 1
METHOD = 2
ENTRY = 3

# How a group's row of the table is found. A METHOD from 0 up is the number of a whole: its row less the other parts.
POPCOUNT = -1  # intersect its bitmap with each bit's
LIST = -2  # list its rows, and add up their bit strings

NOT_HELD = -1
_SLOTS = 1 << 15
_FREE, _END, _START, _HALF = range(4)


class Store(NamedTuple):
    """Records that later ones can extend. Threads only append to it, and it is emptied by halves between batches."""

    memory: Counts
    """The record of no variables for each sample, then the two halves."""
    slots: Longs
    """A record's place, by the hash of its set of variables. A collision loses the older one."""
    free: Longs
    """The next free place, the end of its half, the start of the first half, and the length of a half."""


def new_store(cells: int, dtype: np.dtype[Any]) -> Store:
    return Store(aligned(cells, dtype), np.empty(_SLOTS, np.int64), np.empty(4, np.int64))


@inline
def whole_vectors(cells: int) -> int:
    return cells + INTS - 1 & -INTS


@inline
def totals_of(sample: int, n_bits: int) -> int:
    """The place of the record of no variables, whose one group is all the rows."""
    return sample * (GROUPS + INTS + whole_vectors(n_bits))


@kernel
def reset_store(memory: Counts, slots: Longs, free: Longs, n_samples: int, n_bits: int) -> None:
    """Forget all records of a `Store`. `count_totals` must follow."""
    for slot in range(_SLOTS):
        slots[slot] = NOT_HELD
    start = totals_of(n_samples, n_bits)
    half = (len(memory) - start) // 2 & -INTS
    free[_FREE], free[_END], free[_START], free[_HALF] = start, start + half, start, half


def make_room(held: Store) -> None:
    """Once the current half is half used, forget the other and go on there."""
    free, end, start, half = held.free.tolist()
    if end - free < half // 2:
        other = start if end > start + half else start + half
        held.slots[(other <= held.slots) & (held.slots < other + half)] = NOT_HELD
        held.free[_FREE], held.free[_END] = other, other + half


@kernel
def count_totals(packed: Packed, held: Store, first: int, last: int) -> None:
    """Write the records of no variables for samples first..last."""
    for sample in range(first, last):
        record = held.memory[totals_of(sample, packed.n_bits) :]
        for cell in range(GROUPS + INTS + packed.n_bits):
            record[cell] = 0
        record[N_GROUPS], record[WIDTH], record[TABLE] = 1, packed.n_bits, GROUPS + INTS
        for segment in packed.segments[packed.first_segment[sample] : packed.first_segment[sample + 1]]:
            record[GROUPS + SIZE] += segment[N_ROWS] << segment[SHIFT]
            for bit in range(packed.n_bits):
                start = bit * packed.words + segment[FIRST_ROW] // 64
                record[GROUPS + INTS + bit] += (
                    count_ones(packed.bitmaps, start, words_of(segment[N_ROWS])) << segment[SHIFT]
                )


@inline
def words_of(rows: int) -> int:
    """The words of a bitmap of these rows, in whole vectors."""
    return (rows + VECTOR_BITS - 1) // VECTOR_BITS * LANES


@inline
def count_ones(bitmaps: Longs, start: int, words: int) -> int:
    totals = zero_words()
    for word in range(start, start + words, LANES):
        totals = totals + ones(load(bitmaps, word))
    return integer(sum_lanes(totals))


@inline
def hash_of(record: Counts) -> int:
    """A hash of the sample and the variables. XOR with `mix(variable)` takes one out."""
    code = mix(-2 - record[SAMPLE])
    for i in range(record[N_VARIABLES]):
        code ^= mix(record[VARIABLES + i])
    return code


@inline
def find_held(held: Store, record: Counts, code: int, without: int, width: int) -> int:
    """The place of a record of at least `width` columns for all of `record`'s variables but the one at `without`."""
    place: int = acquire(held.slots, code & _SLOTS - 1)
    if place == NOT_HELD:
        return NOT_HELD
    found, n = held.memory[np.uint64(place) :], record[N_VARIABLES] - (without < record[N_VARIABLES])
    same = found[SAMPLE] == record[SAMPLE] and found[N_VARIABLES] == n and found[WIDTH] >= width
    for i in range(n):
        same &= found[VARIABLES + i] == record[VARIABLES + i + (i >= without)]
    return place if same else NOT_HELD


@inline
def copy_cells(source: Counts, start: int, target: Counts, place: int, cells: int) -> None:
    """Copy whole vectors."""
    for i in range(0, cells, VECTOR_BITS // 8 // source.itemsize):
        store(target, place + i, load(source, start + i))


@inline
def hold(held: Store, record: Counts) -> None:
    """Copy a finished record into the store, if it has room."""
    length = integer(record[LENGTH])
    if held.free[_FREE] + length <= held.free[_END]:
        place = fetch_add(held.free, _FREE, length)
        if place + length <= held.free[_END]:
            copy_cells(record, 0, held.memory, place, length)
            publish(held.slots, hash_of(record) & _SLOTS - 1, place)
