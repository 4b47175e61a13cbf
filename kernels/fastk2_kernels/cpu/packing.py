"""The data as bits, once by column and once by row.

Every state but a variable's first gets one bit, and the first state's counts follow by subtraction. A variable with
very many states gets none: counting it from its codes is faster, and its bits would dwarf them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Ints, Longs
from fastk2_kernels.cpu.simd import INTS, LANES, equal_bits, load, store, transposed_bits, transposed_bytes, zero_words
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.jit import inline, integer, kernel, step
from fastk2_kernels.threads import for_each

MOST_STATES_AS_BITS = 80
NO_BITS = -1

Rows = NDArray[np.uint32]

# A segment's row of `Packed.segments`.
FIRST_ROW, N_ROWS, SHIFT = range(3)


class Packed(NamedTuple):
    """Packed rows have no weights. A sample is a few *segments* of them, and a segment's rows count 2^SHIFT times."""

    codes: Codes
    arity: Ints
    first_bit: Ints
    """The bit of each variable's state 1, or NO_BITS."""
    spans: Ints
    """At a variable's first bit, how many bits it has. Elsewhere 0."""
    n_bits: int
    bitmaps: Longs
    """(Bits + variables) × words, flat: the rows that have each bit, then those in state 0 of each variable."""
    words: int
    rows: Longs
    """Panels × (64 × words) × `panel_words`, flat. A *panel* is as many of a row's bits as one vector holds."""
    panel_words: int
    source: Rows
    """Each packed row's number in `codes`, or empty if they are the same."""
    segments: Longs
    """Each starts on a vector of the bitmaps, and is followed by rows without any bit."""
    first_segment: Longs
    """Of each sample, and then their end."""


_IN_PLACE = np.empty(0, np.uint32)
_ONE_SAMPLE = np.array([0, 1])


def aligned(size: int, dtype: Any) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(size + 64, dtype)
    skip = -_address(spare.view(np.uint8)) % 64 // spare.itemsize
    return spare[skip : skip + size]


@kernel
def _address(array: NDArray[np.uint8]) -> int:
    return integer(array.ctypes.data)


def room_for(n_bits: int, n_variables: int, n_rows: int) -> tuple[Longs, int, Longs, int]:
    """The fields of `Packed` from `bitmaps` to `panel_words`, unfilled, with a row to spare."""
    words = (n_rows // VECTOR_BITS + 1 | 1) * LANES  # odd, so that the bitmaps do not crowd a few sets of the cache
    panel_words = min(1 << (max(n_bits - 1, 0) // 64).bit_length(), LANES)
    bitmap_size, panels = (n_bits + n_variables + 3) * words, -(-n_bits // (64 * panel_words))
    memory = aligned(bitmap_size + panels * words * 64 * panel_words + LANES, np.int64)
    return memory[:bitmap_size], words, memory[bitmap_size:], panel_words


def pack(codes: Codes, arity: Ints, order: Ints, threads: int) -> Packed:
    """One sample of all the rows. The variables get their bits in `order`."""
    first_bit, n_rows = np.empty(len(arity), np.int32), codes.shape[1]
    spans = np.zeros(MOST_STATES_AS_BITS * len(arity) + INTS, np.int32)
    n_bits = _assign_bits(arity, order, first_bit, spans)
    room = room_for(n_bits, len(arity), n_rows)
    packed = Packed(codes, arity, first_bit, spans, n_bits, *room, _IN_PLACE, np.array([[0, n_rows, 0]]), _ONE_SAMPLE)
    for_words(_pack_words, packed, threads)
    return packed


def for_words(fill: Any, packed: Packed, threads: int, *others: Any) -> None:
    """Call `fill(packed, first word, last word, scratch for a square, *others)` on all words."""
    span = max(2**17 // (packed.n_bits + len(packed.arity)) // 64, 1) * 64

    def fill_span(first: int) -> None:
        fill(packed, first, min(first + span, packed.words), np.empty(64 * LANES, np.int64), *others)

    for_each(fill_span, range(0, packed.words, span), threads)


@kernel
def _assign_bits(arity: Ints, order: Ints, first_bit: Ints, spans: Ints) -> int:
    n_bits = 0
    for variable in order:
        first_bit[variable] = NO_BITS
        if arity[variable] <= MOST_STATES_AS_BITS:
            first_bit[variable], spans[n_bits] = n_bits, arity[variable] - 1
            n_bits += arity[variable] - 1
    return n_bits


@inline
def bitmap_of(first_bit: int, n_bits: int, variable: int, state: int) -> int:
    """Which bitmap holds the rows where a variable, whose bits start at `first_bit`, is in `state`."""
    return first_bit + state - 1 if state else n_bits + variable


@inline
def bit_at(panel: int, panel_words: int, word: int, place: int) -> int:
    """The bit that stands at a place in a word of a row. Bit j of every byte belongs to the panel's j-th eighth.

    That way, counters that are transposed into bytes come out in the order of the bits.
    """
    return ((8 * panel + (place & 7)) * panel_words + word) * 8 + (place >> 3)


@inline
def _eight(square: Longs, at: int, apart: int) -> tuple[Any, ...]:
    a, b, c, d = at + apart, at + 2 * apart, at + 3 * apart, 4 * apart
    low = load(square, at), load(square, a), load(square, b), load(square, c)
    return (*low, load(square, at + d), load(square, a + d), load(square, b + d), load(square, c + d))


@step
def transpose_square(square: Longs) -> None:
    """Transpose 64 × 64 bits in each lane of 64 vectors."""
    for i in range(8):
        for j, vector in enumerate(transposed_bits(_eight(square, 8 * i * LANES, LANES))):
            store(square, (8 * i + j) * LANES, vector)
    for i in range(8):
        for j, vector in enumerate(transposed_bytes(_eight(square, i * LANES, 8 * LANES))):
            store(square, (i + 8 * j) * LANES, vector)


@kernel
def _pack_words(packed: Packed, first: int, last: int, square: Longs) -> None:
    """Fill the bitmaps and the rows for words first..last."""
    bitmaps, words, n_rows, panel_words = packed.bitmaps, packed.words, packed.codes.shape[1], packed.panel_words
    whole = min(last, n_rows // 64)
    for start in range(first, last, 256):
        stop = min(start + 256, last)
        for variable in range(len(packed.arity)):
            column, first_bit = packed.codes[variable], integer(packed.first_bit[variable])
            for state in range(packed.arity[variable] if first_bit != NO_BITS else 0):
                at = bitmap_of(first_bit, packed.n_bits, variable, state) * words
                for word in range(start, min(stop, whole)):
                    bitmaps[np.uint64(at + word)] = equal_bits(column, word * 64, state)
                for word in range(max(start, whole), stop):
                    bits = 0
                    for row in range(word * 64, min(word * 64 + 64, n_rows)):
                        bits |= integer(column[row] == state) << (row & 63)
                    bitmaps[at + word] = bits
        for panel in range(-(-packed.n_bits // (64 * panel_words))):
            for word in range(start, stop, LANES):
                for row_word in range(panel_words):
                    for place in range(64):
                        bit = bit_at(panel, panel_words, row_word, place)
                        vector = load(bitmaps, bit * words + word) if bit < packed.n_bits else zero_words()
                        store(square, place * LANES, vector)
                    transpose_square(square)
                    for lane in range(LANES):
                        at = (panel * words + word + lane) * 64 * panel_words + row_word
                        for i in range(64):
                            packed.rows[np.uint64(at + i * panel_words)] = square[i * LANES + lane]
