"""Groups of rows within one block as bitmaps, and their overlap with each bit."""

import numpy as np

from fastk2_kernels.contract import Longs
from fastk2_kernels.cpu.packing import Packed, bitmap_of
from fastk2_kernels.cpu.records import MOST_VARIABLES, N_VARIABLES, N_WANTED, STRIDE, TABLE, VARIABLES, Counts
from fastk2_kernels.cpu.rowsets import MOST_ROWS
from fastk2_kernels.cpu.simd import LANES, load, ones, store, sum_lanes, zero_words
from fastk2_kernels.jit import inline, integer, step

WAITING = 8
"""Masks that are held against the bits together, while those are in the L1 cache."""
MASK_WORDS = (WAITING + MOST_VARIABLES) * (MOST_ROWS // 64 + LANES)
"""Room for the waiting masks, then for the mask of each run of first variables."""


@inline
def mask_place(number: int, words: int) -> int:
    return number * (words | LANES)


@inline
def fill_mask(
    packed: Packed, record: Counts, key: int, previous: int, first_word: int, words: int, masks: Longs, target: int
) -> None:
    """Make mask number `target` that of a key. What it shares with the `previous` key, or −1, is not done again."""
    n, bitmaps = integer(record[N_VARIABLES]), packed.bitmaps
    starts = masks[MASK_WORDS:]
    ours, theirs, first = np.uint32(key), np.uint32(max(previous, 0)), n
    while first and (previous < 0 or ours != theirs):
        first -= 1
        variable = integer(record[VARIABLES + first])
        radix = np.uint32(packed.arity[variable])
        bitmap = bitmap_of(packed.first_bit[variable], packed.n_bits, variable, integer(ours % radix))
        starts[first] = bitmap * packed.words + first_word
        ours, theirs = np.uint32(ours // radix), np.uint32(theirs // radix)
    for i in range(min(max(first, 1), n - 1), n):
        place, own = mask_place(target if i == n - 1 else WAITING + i, words), starts[i]
        so_far, start = (masks, mask_place(WAITING + i - 1, words)) if i > 1 else (bitmaps, starts[0])
        for word in range(0, words, LANES):
            store(masks, place + word, load(so_far, start + word) & load(bitmaps, own + word))


@step
def add_overlaps(bitmaps: Longs, apart: int, masks: Longs, words: int, rows: Longs, record: Counts, shift: int) -> None:
    """Add the overlap of mask i with each wanted bit, shifted left, to the table's row at `rows[i]`.

    The bits' bitmaps are `apart` words apart. Their list is padded to a multiple of four.
    """
    wanted = record[np.uint32(record[TABLE] - record[STRIDE]) :]
    for i in range(0, record[N_WANTED], 4):
        four = wanted[np.uint32(i) :]
        a, b, c, d = four[0] * apart, four[1] * apart, four[2] * apart, four[3] * apart
        for number in range(len(rows)):
            start = mask_place(number, words)
            in_a = in_b = in_c = in_d = zero_words()
            for word in range(0, words, LANES):
                mask = load(masks, start + word)
                in_a = in_a + ones(mask & load(bitmaps, a + word))
                in_b = in_b + ones(mask & load(bitmaps, b + word))
                in_c = in_c + ones(mask & load(bitmaps, c + word))
                in_d = in_d + ones(mask & load(bitmaps, d + word))
            row, low, high = rows[number], sum_lanes(in_a + (in_b << 32)), sum_lanes(in_c + (in_d << 32))
            record[np.uint64(row + four[0])] += (low & 0xFFFFFFFF) << shift
            record[np.uint64(row + four[1])] += low >> 32 << shift
            record[np.uint64(row + four[2])] += (high & 0xFFFFFFFF) << shift
            record[np.uint64(row + four[3])] += high >> 32 << shift
