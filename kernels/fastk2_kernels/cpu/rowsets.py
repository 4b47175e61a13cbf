"""Sets of rows within one block, as bitmaps and as lists, and the sums of their bit strings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Ints, Longs
from fastk2_kernels.cpu.packing import VECTOR_BITS, swap_bits
from fastk2_kernels.cpu.records import N_VARIABLES, VARIABLES, Counts
from fastk2_kernels.cpu.simd import LANES, add_bytes, load, ones, spread, store, store_bytes
from fastk2_kernels.jit import step

Shorts = NDArray[np.uint16]

MOST_ROWS = 1 << 16
"""Rows in a block, so that 16 bits number them."""
MOST_KEYS = 1 << 16

_PLACES = np.array(
    [sum(bit << 8 * i for i, bit in enumerate(b for b in range(8) if byte >> b & 1)) for byte in range(256)]
)
"""For each byte, the places of its set bits, one a byte."""


@step
def list_rows(mask: Longs, plane: Longs, plane_start: int, words: int, listed: Shorts) -> int:
    """Write the numbers of the rows that are in both bitmaps, and return how many. Eight rows a step, branch-free."""
    n = 0
    for word in range(words):
        bits = mask[word] & plane[np.uint64(plane_start + word)]
        if bits:
            for byte in range(8):
                part = bits >> 8 * byte & 255
                store_bytes(listed, n, _PLACES[part], word * 64 + 8 * byte)
                n += ones(part)
    return n


@step
def fill_keys(codes: Codes, arity: Ints, record: Counts, first_row: int, rows: int, keys: Shorts) -> None:
    """Write the key of each row's group."""
    for i in range(record[N_VARIABLES]):
        variable = record[VARIABLES + i]
        column, states = codes[variable, first_row:], np.uint16(arity[variable] if i else 0)
        for row in range(rows):
            keys[row] = keys[row] * states + column[row]


@step
def _add_three(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A carry-save adder: the low and the high bit of a + b + c, in every one of 256 places."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@step
def add_rows(
    rows: Longs,
    row_words: int,
    listed: Shorts,
    first: int,
    last: int,
    sums: Counts,
    width: int,
    shift: int,
    spill: Longs,
) -> None:
    """Add to `sums[:width]`, shifted left, how many of the rows `listed[first:last]` have each bit.

    Eight vectors hold 256 counters, one binary digit a vector, so a row costs about six logical operations whatever its
    bits are. Before the counters can pass 255 they are transposed into bytes, by way of `spill`, and added up.
    """
    for start in range(first, last, 255):
        stop = min(start + 255, last)
        odd = start + (stop - start) % 8
        for bit in range(0, width, VECTOR_BITS):
            at = bit // 64
            d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = spread(0)
            for i in range(start, odd):
                row = load(rows, listed[np.uint64(i)] * row_words + at)
                d0, d1, d2 = d0 ^ row, d1 ^ (d0 & row), d2 | (d1 & d0 & row)
            for i in range(odd, stop, 8):
                eight = listed[np.uint64(i) :]
                d0, a = _add_three(d0, load(rows, eight[0] * row_words + at), load(rows, eight[1] * row_words + at))
                d0, b = _add_three(d0, load(rows, eight[2] * row_words + at), load(rows, eight[3] * row_words + at))
                d1, c = _add_three(d1, a, b)
                d0, a = _add_three(d0, load(rows, eight[4] * row_words + at), load(rows, eight[5] * row_words + at))
                d0, b = _add_three(d0, load(rows, eight[6] * row_words + at), load(rows, eight[7] * row_words + at))
                d1, b = _add_three(d1, a, b)
                d2, carry = _add_three(d2, c, b)
                d3, carry = d3 ^ carry, d3 & carry
                d4, carry = d4 ^ carry, d4 & carry
                d5, carry = d5 ^ carry, d5 & carry
                d6, d7 = d6 ^ carry, d7 | (d6 & carry)
            (d0, d1), (d2, d3) = swap_bits(d0, d1, 0), swap_bits(d2, d3, 0)
            (d4, d5), (d6, d7) = swap_bits(d4, d5, 0), swap_bits(d6, d7, 0)
            (d0, d2), (d1, d3) = swap_bits(d0, d2, 1), swap_bits(d1, d3, 1)
            (d4, d6), (d5, d7) = swap_bits(d4, d6, 1), swap_bits(d5, d7, 1)
            (d0, d4), (d1, d5) = swap_bits(d0, d4, 2), swap_bits(d1, d5, 2)
            (d2, d6), (d3, d7) = swap_bits(d2, d6, 2), swap_bits(d3, d7, 2)
            for digit, counters in enumerate((d0, d1, d2, d3, d4, d5, d6, d7)):
                store(spill, digit * LANES, counters)
            for piece in range((min(width - bit, VECTOR_BITS) + 7) >> 3):
                add_bytes(sums, bit + 8 * piece, spill[(piece & 7) * LANES + (piece >> 3)], shift)
