"""The counts of one expansion as a flat run of integers, and the store that holds recent ones.

The variables of a family split the rows into *groups*. A record is a header, the variables, a short entry for each
group that holds rows, a row that flags the bits of the candidates, and a table of groups × bits: how many rows of
the group have the bit. Those are the group's cells in the contingency table of every candidate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Longs
from fastk2_kernels.cpu.packing import Packed, Samples, aligned
from fastk2_kernels.cpu.simd import LANES, acquire, add_ones, fetch_add, load, publish, spread, store, sum_lanes
from fastk2_kernels.jit import kernel, step

Counts = NDArray[np.signedinteger[Any]]
"""int32, or int64 where the weights add up to more."""

# The header.
SAMPLE = 0
REQUEST = 1
N_VARIABLES = 2
N_GROUPS = 3
WIDTH = 4  # the table's columns: up to the last bit that a candidate needs
STRIDE = 5  # from one row of the table to the next
TABLE = 6  # where the table starts
LENGTH = 7
SPAN = 8  # rows that are counted at a time
SORTS = 9  # whether some group is counted by sorting
WORTH_HOLDING = 10
EXTENDS = 11  # where the store has the record whose groups this one's are parts of
VARIABLES = 12  # the parents, then the child
MOST_VARIABLES = 20
GROUPS = VARIABLES + MOST_VARIABLES

# A group's entry.
KEY = 0  # the states of the variables as one number, the last varying fastest
SIZE = 1
WHOLE = 2  # the group of the extended record that this one is a part of
METHOD = 3
ENTRY = 4

NOT_HELD = -1
_SLOTS = 1 << 12


class Store(NamedTuple):
    """Records that later ones can extend. Threads only append to it, and it is emptied by halves between batches."""

    memory: Counts
    """The record of no variables for each sample, then the two halves."""
    slots: Longs
    """A record's place, by the hash of its set of variables. A collision loses the older one."""
    free: Longs
    """The next free place, the end of its half, the start of the first half, and the length of a half."""


def new_store(packed: Packed, samples: Samples, budget: int) -> Store:
    """A store of about `budget` bytes."""
    dtype = np.dtype(np.int32 if samples.total.max() < 2**31 else np.int64)
    start = len(samples.total) * (GROUPS + 8 + (packed.n_bits + 7) // 8 * 8)
    half = budget // dtype.itemsize // 16 * 8
    held = Store(
        aligned(start + 2 * half, dtype), np.empty(_SLOTS, np.int64), np.array([start, start + half, start, half])
    )
    _count_totals(packed, samples, held)
    return held


def make_room(held: Store) -> None:
    """Once the current half is mostly used, forget the other and go on there."""
    free, end, start, half = held.free.tolist()
    if end - free < half * 3 // 4:
        other = start if end > start + half else start + half
        held.slots[(held.slots >= other) & (held.slots < other + half)] = NOT_HELD
        held.free[:2] = other, other + half


@step
def totals_of(sample: int, n_bits: int) -> int:
    """The place of the record of no variables, whose one group is all the rows."""
    return sample * (GROUPS + 8 + (n_bits + 7) // 8 * 8)


@kernel
def _count_totals(packed: Packed, samples: Samples, held: Store) -> None:
    for slot in range(_SLOTS):
        held.slots[slot] = NOT_HELD
    for sample in range(len(samples.total)):
        record = held.memory[totals_of(sample, packed.n_bits) :]
        record[N_VARIABLES], record[N_GROUPS], record[WIDTH], record[TABLE] = 0, 1, packed.n_bits, GROUPS + 8
        record[STRIDE], record[GROUPS + KEY], record[GROUPS + SIZE] = 0, 0, samples.total[sample]
        for bit in range(packed.n_bits):
            count = 0
            for plane in range(samples.depth):
                weights = (sample * samples.depth + plane) * packed.words
                count += overlap(packed.bitmaps, bit * packed.words, samples.planes, weights, packed.words) << plane
            record[GROUPS + 8 + bit] = count


@step
def overlap(a: Longs, a_start: int, b: Longs, b_start: int, words: int) -> int:
    """The number of rows that are in both of two bitmaps."""
    totals = spread(0)
    for word in range(0, words, LANES):
        totals = add_ones(totals, load(a, a_start + word) & load(b, b_start + word))
    return sum_lanes(totals)  # type: ignore[no-any-return]


@step
def _slot(record: Counts, without: int) -> int:
    code = record[SAMPLE] * 0x2545F4914F6CDD1D
    for i in range(record[N_VARIABLES]):
        if i != without:
            mixed = (record[VARIABLES + i] + 1) * 0x5851F42D4C957F2D
            code += (mixed ^ mixed >> 29) * 0x14057B7EF767814F
    return int(code >> 40 & _SLOTS - 1)


@step
def find_subset(held: Store, record: Counts, without: int, width: int) -> int:
    """The place of a record of at least `width` columns for all of `record`'s variables but the one at `without`."""
    place: int = acquire(held.slots, _slot(record, without))
    if place == NOT_HELD:
        return NOT_HELD
    found, n = held.memory[place:], record[N_VARIABLES]
    if found[SAMPLE] != record[SAMPLE] or found[N_VARIABLES] != n - 1 or found[WIDTH] < width:
        return NOT_HELD
    shared = 0
    for i in range(n):
        for j in range(n - 1):
            shared += i != without and record[VARIABLES + i] == found[VARIABLES + j]
    return place if shared == n - 1 else NOT_HELD


@step
def hold(held: Store, record: Counts) -> None:
    """Copy a finished record into the store, if it has room."""
    length = record[LENGTH]
    if held.free[0] + length <= held.free[1]:
        place = fetch_add(held.free, 0, length)
        if place + length <= held.free[1]:
            for i in range(0, length, 32 // record.itemsize):
                store(held.memory, place + i, load(record, i))
            publish(held.slots, _slot(record, -1), place)
