"""The data as bits, once by column and once by row.

Every state but a variable's first gets one bit, and the first state's counts follow by subtraction. A variable with
very many states gets none: counting it from its codes is faster, and its bits would dwarf them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Floats, Ints, Longs, Weights
from fastk2_kernels.cpu.simd import LANES, equal_bits, load, shift_left, shift_right, spread, store
from fastk2_kernels.jit import kernel, step
from fastk2_kernels.threads import for_each

MOST_STATES_AS_BITS = 80
VECTOR_BITS = 64 * LANES
NO_BITS = -1

_HALVES = np.array([sum(1 << bit for bit in range(64) if not bit >> level & 1) for level in range(6)], np.int64)


class Packed(NamedTuple):
    codes: Codes
    arity: Ints
    order: Ints
    """The variables in the order of their bits."""
    first_bit: Ints
    """The bit of each variable's state 1, or NO_BITS."""
    n_bits: int
    bitmaps: Longs
    """(Bits + variables) × words, flat: the rows that have each bit, then those in state 0 of each variable."""
    words: int
    """Words in a bitmap: a whole number of vectors."""
    rows: Longs
    """Rows × `row_words`, flat. Within a word, bit 8·i + j stands at place 8·j + i, where counters unpack cheaply."""
    row_words: int


class Samples(NamedTuple):
    """Row weights as bit planes. A weighted count is the sum of each plane's count, shifted by its number."""

    planes: Longs
    """Samples × `depth` × words, flat."""
    depth: int
    fill: Floats
    """Samples × `depth`: the share of rows in each plane."""
    total: Longs
    """Each sample's weights, added up."""


def aligned(size: int, dtype: Any) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(size + 64, dtype)
    skip = -_address(spare.view(np.uint8)) % 64 // spare.itemsize
    return spare[skip : skip + size]


@kernel
def _address(array: NDArray[np.uint8]) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


def pack(codes: Codes, arity: Ints, order: Ints, threads: int) -> Packed:
    first_bit = np.empty(len(arity), np.int32)
    n_bits = _assign_bits(arity, order, first_bit)
    words = math.ceil(codes.shape[1] / VECTOR_BITS) * LANES
    row_words = math.ceil(n_bits / 64) if n_bits <= 128 else math.ceil(n_bits / VECTOR_BITS) * LANES
    bitmap_size = (n_bits + len(arity)) * words
    memory = aligned(bitmap_size + words * 64 * row_words + LANES, np.int64)
    packed = Packed(
        codes, arity, order, first_bit, n_bits, memory[:bitmap_size], words, memory[bitmap_size:], row_words
    )
    span = max(2**17 // (n_bits + len(arity)) // 64, 1) * 64

    def pack_words(first: int) -> None:
        _pack_words(packed, first, min(first + span, words), np.empty(64 * LANES, np.int64))

    for_each(pack_words, range(0, words, span), threads)
    return packed


def bit_planes(weights: Weights | None, rows: int, words: int) -> Samples:
    """The samples in `weights`, followed by one that counts every row once."""
    all_rows = np.zeros(words, np.int64)
    all_rows[: rows // 64] = -1
    all_rows[rows // 64 : rows // 64 + 1] = (1 << rows % 64) - 1
    if weights is None:
        return Samples(all_rows, 1, np.ones((1, 1)), np.array([rows], np.int64))
    depth = max(int(weights.max()).bit_length(), 1)
    planes = np.zeros((len(weights) + 1, depth, words), np.int64)
    planes[-1, 0] = all_rows
    for plane_number in range(depth):
        bits = np.packbits(weights & (1 << plane_number) != 0, axis=1, bitorder="little")
        planes.view(np.uint8)[:-1, plane_number, : bits.shape[1]] = bits
    sizes = np.bitwise_count(planes.view(np.uint64)).sum(axis=2, dtype=np.int64)
    return Samples(planes.ravel(), depth, sizes / rows, (sizes << np.arange(depth)).sum(axis=1))


@kernel
def _assign_bits(arity: Ints, order: Ints, first_bit: Ints) -> int:
    n_bits = 0
    for variable in order:
        first_bit[variable] = NO_BITS
        if arity[variable] <= MOST_STATES_AS_BITS:
            first_bit[variable] = n_bits
            n_bits += arity[variable] - 1
    return n_bits


@step
def bitmap_of(first_bit: int, n_bits: int, variable: int, state: int) -> int:
    """Which bitmap holds the rows where a variable, whose bits start at `first_bit`, is in `state`."""
    return first_bit + state - 1 if state else n_bits + variable


@step
def swap_bits(low: Any, high: Any, level: int) -> tuple[Any, Any]:
    """One step of transposing a bit matrix: trade the odd runs of 2^level bits in `low` for the even ones in `high`."""
    moved = (shift_right(low, 1 << level) ^ high) & spread(_HALVES[level])
    return low ^ shift_left(moved, 1 << level), high ^ moved


@kernel
def _pack_words(packed: Packed, first: int, last: int, square: Longs) -> None:
    """Fill the bitmaps and the rows for words first..last. `square` is scratch for 64 vectors."""
    bitmaps, words, n_rows = packed.bitmaps, packed.words, packed.codes.shape[1]
    whole = min(last, n_rows // 64)
    for start in range(first, last, 64):
        stop = min(start + 64, last)
        for variable in range(len(packed.arity)):
            column, first_bit = packed.codes[variable], packed.first_bit[variable]
            for state in range(packed.arity[variable] if first_bit != NO_BITS else 0):
                at = bitmap_of(first_bit, packed.n_bits, variable, state) * words
                for word in range(start, min(stop, whole)):
                    bitmaps[np.uint64(at + word)] = equal_bits(column, word * 64, state)
                for word in range(max(start, whole), stop):
                    bits = 0
                    for row in range(word * 64, min(word * 64 + 64, n_rows)):
                        bits |= np.int64(column[row] == state) << row % 64  # type: ignore[assignment]
                    bitmaps[at + word] = bits
        for word in range(start, stop, LANES):
            for row_word in range((packed.n_bits + 63) // 64):
                for i in range(64):
                    bit = row_word * 64 + i
                    value = load(bitmaps, bit * words + word) if bit < packed.n_bits else spread(0)
                    store(square, (i % 8 * 8 + i // 8) * LANES, value)
                for level in range(6):
                    for pair in range(32):
                        i = (pair + (pair >> level << level)) * LANES
                        low, high = swap_bits(load(square, i), load(square, i + (LANES << level)), level)
                        store(square, i, low)
                        store(square, i + (LANES << level), high)
                for lane in range(LANES):
                    at = (word + lane) * 64 * packed.row_words + row_word
                    for i in range(64):
                        packed.rows[np.uint64(at + i * packed.row_words)] = square[i * LANES + lane]
