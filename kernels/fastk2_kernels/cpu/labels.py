"""From parsed cells of text to codes, for columns with few labels. It takes a fifth of a general dictionary's time."""

import numpy as np

from fastk2_kernels.contract import Ints, Longs
from fastk2_kernels.cpu.encoding import Bytes
from fastk2_kernels.cpu.simd import load_word, seldom
from fastk2_kernels.jit import inline, integer, kernel, step

MOST_LABELS = 126
TOO_MANY = -1
SLOTS = 1024

_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(8)] + [-1])


@step
def _same_middle(text: Bytes, a: int, b: int, length: int) -> bool:
    differs = 0
    for place in range(8, length - 8, 8):
        differs |= load_word(text, a + place) ^ load_word(text, b + place)
    return not differs


@inline
def _number_column(starts: Ints, text: Bytes, known: int, slots: Longs, firsts: Ints, codes: Bytes) -> int:
    """A slot holds a label's first and last eight bytes, its length and its code."""
    found = 0
    for slot in range(SLOTS):
        slots[4 * slot + 2] = -1
    for cell in range(known + len(codes)):
        start = integer(starts[np.uint64(cell)])
        length = starts[np.uint64(cell + 1)] - start
        mask = _LOW_BYTES[np.uint64(min(length, 8))]
        head, tail = load_word(text, start) & mask, load_word(text, start + max(length - 8, 0)) & mask
        slot = (head * 0x2545F4914F6CDD1D + (tail + length) * 0x1B873593CC9E2D51) >> 54 & SLOTS - 1
        while True:
            own = slots[np.uint64(4 * slot) :]
            if seldom(own[2] < 0):
                if found == MOST_LABELS:
                    return TOO_MANY
                own[0], own[1], own[2], own[3], firsts[found] = head, tail, length, found, cell
                found += 1
            alike = not (own[0] ^ head) | (own[1] ^ tail) | (own[2] ^ length)
            if alike and (length <= 16 or _same_middle(text, start, starts[firsts[own[3]]], length)):
                break
            slot = slot + 1 & SLOTS - 1
        codes[np.uint64(max(cell - known, 0))] = own[3]
    return found


@kernel
def number_labels(starts: Ints, text: Bytes, counts: Longs, slots: Longs, firsts: Ints, codes: Bytes) -> None:
    """Number each column's labels as they first appear, into `codes`: columns × rows, with one row at least.

    Cell i is `text[starts[i]:starts[i + 1]]`, and eight spare bytes follow the last. The columns lie one after the
    other, each led by its `counts` labels that are known already. Those counts grow, or become TOO_MANY.
    `firsts`, columns × MOST_LABELS, gets each label's first cell within its column. `slots` is scratch of 4 × SLOTS.
    """
    for column in range(len(counts)):
        known = counts[column]
        counts[column] = _number_column(starts, text, known, slots, firsts[column], codes[column])
        starts = starts[known + codes.shape[1] :]
