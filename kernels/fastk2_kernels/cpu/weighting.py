"""Samples as packed tables of their own, so that counting never meets a weight, and equal rows merged into one."""

import numpy as np

from fastk2_kernels.contract import Longs, Weights
from fastk2_kernels.cpu.packing import (
    FIRST_ROW,
    N_ROWS,
    NO_BITS,
    SHIFT,
    Packed,
    Rows,
    bit_at,
    for_words,
    room_for,
    transpose_square,
)
from fastk2_kernels.cpu.simd import LANES, equal_bits, load, store
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.jit import kernel
from fastk2_kernels.resampling import mix
from fastk2_kernels.threads import for_each, share_of

WORTH_A_SEGMENT = 2000
"""The rows that a further segment must save, to pay for what it costs to start on each group."""
_DIGITS = 62
_ROWS_A_CALL = 1 << 22
_TRIAL_ROWS = 1 << 11


def weighted(plain: Packed, weights: Weights, threads: int) -> Packed:
    """The samples in `weights`. A row of weight 5 may stand once with SHIFT 2 and once with SHIFT 0, or five times."""
    weights = np.ascontiguousarray(weights, np.uint8 if weights.dtype == np.uint8 else np.int64)
    share = share_of(len(weights), threads, _ROWS_A_CALL // weights.shape[1])
    firsts = range(0, len(weights), share)
    sizes = np.zeros((len(weights), _DIGITS), np.int64)
    for_each(lambda at: _choose_segments(weights[at : at + share], sizes[at : at + share]), firsts, threads)
    sample, shift = np.nonzero(sizes)
    n_rows = sizes[sample, shift]
    ends = np.cumsum(np.append(0, (n_rows + 8) // VECTOR_BITS + 1)) * VECTOR_BITS
    bitmaps, words, rows, _ = room_for(plain.n_bits, len(plain.arity), int(ends[-1]))
    packed = plain._replace(
        bitmaps=bitmaps,
        words=words,
        rows=rows,
        source=np.empty(64 * words, np.uint32),
        segments=np.column_stack([ends[:-1], n_rows, shift]),
        first_segment=np.searchsorted(sample, np.arange(len(weights) + 1)),
    )
    packed.source[ends[-1] :] = weights.shape[1]
    for_each(lambda at: _list_sources(packed, weights[at : at + share], at), firsts, threads)
    for_words(_gather_words, packed, threads, plain.rows, plain.words)
    return packed


@kernel
def _choose_segments(weights: Weights, sizes: Longs) -> None:
    """Set `sizes[sample, shift]`, which are zeroed, to the rows of each segment."""
    for sample in range(len(weights)):
        own, last = weights[sample], 0
        for shift in range(_DIGITS):
            above = 0
            for row in range(len(own)):
                above += own[row] >> shift
            saved = (above << shift - last) - above
            if shift == 0 or saved >= WORTH_A_SEGMENT:
                sizes[sample, last] -= above << shift - last if shift else 0
                sizes[sample, shift], last = above, shift
            if above << shift - last < WORTH_A_SEGMENT:  # no later segment can save enough
                break


@kernel
def _list_sources(packed: Packed, weights: Weights, first_sample: int) -> None:
    """Fill `source`. Padding points at the row after the last, which has no bits."""
    source, segments = packed.source, packed.segments
    for sample in range(len(weights)):
        own, end = weights[sample], packed.first_segment[first_sample + sample + 1]
        for segment in range(packed.first_segment[first_sample + sample], end):
            at, shift = np.uint64(segments[segment, FIRST_ROW]), segments[segment, SHIFT]
            digits = (1 << segments[segment + 1, SHIFT] - shift) - 1 if segment + 1 < end else -1
            for row in range(len(own)):
                copies = np.uint64(own[row] >> shift & digits)
                for copy in range(4):  # whatever `copies` is, to spare a branch that no one can predict
                    source[at + np.uint64(copy)] = row
                for copy in range(4, copies):
                    source[at + np.uint64(copy)] = row
                at += copies
            size = segments[segment, N_ROWS]
            for spare in range(((size + 8) // VECTOR_BITS + 1) * VECTOR_BITS - size):
                source[at + np.uint64(spare)] = len(own)


@kernel
def _gather_words(packed: Packed, first: int, last: int, square: Longs, plain_rows: Longs, plain_words: int) -> None:
    """Copy the rows for words first..last from the plain table, and transpose them into the bitmaps."""
    bitmaps, words, panel_words = packed.bitmaps, packed.words, packed.panel_words
    for word in range(first, last, LANES):
        for panel in range(-(-packed.n_bits // (64 * panel_words))):
            for row_word in range(panel_words):
                theirs = plain_rows[panel * plain_words * 64 * panel_words + row_word :]
                for lane in range(LANES):
                    source = packed.source[(word + lane) * 64 :]
                    at = (panel * words + word + lane) * 64 * panel_words + row_word
                    for i in range(64):
                        bits = theirs[np.uint64(source[i] * panel_words)]
                        packed.rows[np.uint64(at + i * panel_words)] = square[i * LANES + lane] = bits
                transpose_square(square)
                for place in range(64):
                    bit = bit_at(panel, panel_words, row_word, place)
                    if bit < packed.n_bits:
                        store(bitmaps, bit * words + word, load(square, place * LANES))
        for lane in range(LANES):
            square[lane] = ~equal_bits(packed.source, (word + lane) * 64, packed.codes.shape[1])
        for variable in range(len(packed.arity)):
            first_bit, rest = packed.first_bit[variable], load(square, 0)
            for bit in range(first_bit, first_bit + packed.arity[variable] - 1 if first_bit != NO_BITS else NO_BITS):
                rest = rest ^ load(bitmaps, bit * words + word)
            store(bitmaps, (packed.n_bits + variable) * words + word, rest)


def merged_weights(plain: Packed, weights: Weights | None) -> Longs | None:
    """One sample's weights, with those of equal rows moved to the first. None if that leaves nearly as many rows.

    Every variable must have bits.
    """
    n_rows = plain.codes.shape[1]
    for size, most in (min(_TRIAL_ROWS, n_rows), 0.995), (n_rows, 0.85):
        merged = np.ones(size, np.int64) if weights is None else weights[:size].astype(np.int64)
        before, slots = np.count_nonzero(merged), np.zeros(1 << (3 * size // 2).bit_length(), np.uint32)
        for first in range(0, size, _ROWS_A_CALL):
            _merge_rows(plain, first, min(first + _ROWS_A_CALL, size), slots, merged)
        if np.count_nonzero(merged) > most * before:
            return None
    return merged


@kernel
def _merge_rows(plain: Packed, first: int, last: int, slots: Rows, weights: Longs) -> None:
    """`slots` is a hash table of the distinct rows met so far, numbered from 1."""
    rows, panel_words = plain.rows, plain.panel_words
    panel_size = plain.words * 64 * panel_words
    end = -(-plain.n_bits // (64 * panel_words)) * panel_size
    for row in range(first, last):
        code = 0
        for panel in range(0, end, panel_size):
            for word in range(panel, panel + panel_words):
                code = mix(code ^ rows[np.uint64(word + row * panel_words)])
        while True:
            slot = np.uint64(code & len(slots) - 1)
            other, differs = slots[slot] - 1, 0
            if other < 0:
                slots[slot] = row + 1
                break
            for panel in range(0, end, panel_size):
                for word in range(panel, panel + panel_words):
                    differs |= rows[np.uint64(word + row * panel_words)] ^ rows[np.uint64(word + other * panel_words)]
            if not differs:
                weights[other], weights[row] = weights[other] + weights[row], 0
                break
            code += 1
