"""Sets of rows within one block, as lists and as keys, and the sums of their bit strings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Longs
from fastk2_kernels.cpu.packing import Packed, Rows
from fastk2_kernels.cpu.records import N_VARIABLES, VARIABLES, Counts
from fastk2_kernels.cpu.simd import (
    INTS,
    LANES,
    add_three,
    add_where,
    as_ints,
    four_zero_words,
    lane_numbers,
    load,
    load_like,
    store,
    store_where,
    to_floats,
    transposed_bits,
    two_zero_words,
    where_positive,
    zero_words,
)
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.jit import inline, step

Bytes = NDArray[np.uint8]
Shorts = NDArray[np.uint16]

MOST_ROWS = 1 << 16
"""Rows in a block."""
MOST_KEYS = 1 << 16
BUCKET = 248
"""Rows that are added up before the counters are emptied: a multiple of 8 that fits a byte."""
_FEW_STATES = 16
"""Up to this many, a variable's bitmaps are read sooner than its codes are gathered."""


@step
def list_rows(mask: Shorts, start: int, pieces: int, shift: int, listed: Rows) -> int:
    """List the rows of a bitmap, in no order and shifted left, and return how many. `pieces` counts its 16-bit parts.

    The list is a queue of the pieces that are not empty, each with its number in the high half. Taking one from the
    head leaves its first row in its place, and puts the rest of it at the tail. So the work follows the rows listed.
    """
    numbers, head, tail = lane_numbers() << 16, 0, 0
    for piece in range(start, start + pieces, INTS):
        bits = load_like(mask, piece, numbers)
        tail += store_where(listed, tail, bits | numbers, bits)
        numbers = numbers + (INTS << 16)
    while head + INTS <= tail:
        entries = load(listed, head)
        store(listed, head, _first_rows(entries) << shift)
        entries = entries & entries - 1
        head, tail = head + INTS, tail + store_where(listed, tail, entries, entries << 16)
    entries, taken = where_positive(tail - head - lane_numbers(), load(listed, head)), tail - head
    while taken:
        taken = store_where(listed, head, _first_rows(entries) << shift, entries << 16)
        head, entries = head + taken, entries & entries - 1
    return head


@inline
def _first_rows(entries: Any) -> Any:
    """The place of the lowest set bit is its exponent as a float."""
    return (entries >> 16 << 4) + (as_ints(to_floats(entries & 0 - entries)) >> 23) - 127


@step
def fill_keys(packed: Packed, record: Counts, first_row: int, rows: int, keys: Shorts) -> None:
    """Write the key of each row's group."""
    for row in range(rows):
        keys[row] = 0
    key_step = 1
    for i in range(record[N_VARIABLES] - 1, -1, -1):
        variable = record[VARIABLES + i]
        column, states = packed.codes[variable], packed.arity[variable]
        if states <= (_FEW_STATES if len(packed.source) else 2):
            for state in range(1, states):
                bitmap = packed.bitmaps[(packed.first_bit[variable] + state - 1) * packed.words + first_row // 64 :]
                for word in range((rows + 63) // 64):
                    add_where(keys, 64 * word, bitmap[word], state * key_step)
        elif len(packed.source):
            for row, origin in enumerate(packed.source[first_row : first_row + rows]):
                keys[np.uint64(row)] += np.uint16(key_step) * column[origin]
        else:
            column = column[first_row:]
            for row in range(rows):
                keys[row] += np.uint16(key_step) * column[row]
        key_step *= states


@inline
def _count_bucket(zero: Any, rows: Longs, listed: Rows, n: int, panel_words: int, spill: Bytes) -> None:
    """Set `spill` to how many of the rows at the first `n` ≤ 255 `listed` places have each bit of one panel.

    Eight vectors hold a counter for each bit, one binary digit a vector, so a row costs a few logical operations
    whatever its bits are. At the end, the digits are transposed into bytes.
    """
    d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = zero
    for i in range(n & 7):
        row = load_like(rows, listed[i], zero)
        d0, d1, d2 = d0 ^ row, d1 ^ (d0 & row), d2 | (d1 & d0 & row)
    for i in range(n & 7, n, 8):
        at = listed[np.uint64(i) :]
        d0, a = add_three(d0, load_like(rows, at[0], zero), load_like(rows, at[1], zero))
        d0, b = add_three(d0, load_like(rows, at[2], zero), load_like(rows, at[3], zero))
        d1, c = add_three(d1, a, b)
        d0, a = add_three(d0, load_like(rows, at[4], zero), load_like(rows, at[5], zero))
        d0, b = add_three(d0, load_like(rows, at[6], zero), load_like(rows, at[7], zero))
        d1, b = add_three(d1, a, b)
        d2, carry = add_three(d2, c, b)
        d3, carry = d3 ^ carry, d3 & carry
        d4, carry = d4 ^ carry, d4 & carry
        d5, carry = d5 ^ carry, d5 & carry
        d6, d7 = d6 ^ carry, d7 | (d6 & carry)
    for eighth, counters in enumerate(transposed_bits((d0, d1, d2, d3, d4, d5, d6, d7))):
        store(spill, eighth * 8 * panel_words, counters)


@step
def add_rows(
    rows: Longs, panel_words: int, panel_size: int, listed: Rows, sums: Counts, width: int, shift: int, spill: Bytes
) -> None:
    """Add to `sums[:width]`, shifted left, how many rows have each bit. `listed` has their places within a panel."""
    for bit in range(0, width, 64 * panel_words):
        for start in range(0, len(listed), BUCKET):
            bucket, n = listed[np.uint64(start) :], min(BUCKET, len(listed) - start)
            if panel_words <= 2:
                _count_bucket(two_zero_words(), rows, bucket, n, panel_words, spill)
            elif panel_words < LANES:
                _count_bucket(four_zero_words(), rows, bucket, n, panel_words, spill)
            else:
                _count_bucket(zero_words(), rows, bucket, n, panel_words, spill)
            for i in range(0, min(width - bit, 64 * panel_words), VECTOR_BITS // 8 // sums.itemsize):
                so_far = load(sums, bit + i)
                store(sums, bit + i, so_far + (load_like(spill, i, so_far) << shift))
        rows = rows[np.uint64(panel_size) :]
