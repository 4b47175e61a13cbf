"""Scratch memory. It is kept between calls, because fresh pages cost more than a small search."""

from collections import defaultdict, deque
from typing import Any, NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.cpu.masks import MASK_WORDS
from fastk2_kernels.cpu.packing import Rows, aligned
from fastk2_kernels.cpu.records import Counts, Store, new_store
from fastk2_kernels.cpu.rowsets import BUCKET, MOST_KEYS, MOST_ROWS, Bytes, Shorts
from fastk2_kernels.cpu.terms import Memo, new_memo

MOST_CELLS = 1 << 23
"""The length of the largest record."""
WAVE_CELLS = 1 << 16
"""Records are counted together, a block of rows at a time, until they are this long."""
HELD_BYTES = 192 << 20
"""The size of a store. Only the pages that it uses take up memory."""
MOST_COLUMNS = 1 << 20
MOST_SCREENED = 1 << 17
"""Bits."""
BUCKET_ROOM = BUCKET + 24
"""An odd number of cache lines."""


class Workspace(NamedTuple):
    """One thread's."""

    records: Counts
    """The wave of records being counted, then room for the margins of one."""
    masks: Longs
    listed: Rows
    """One list of rows, or a bucket for each group."""
    keys: Shorts
    spill: Bytes
    marks: Bytes
    """One a variable, left zeroed."""
    sizes: Longs
    """By key."""
    places: Ints
    """By key, and as much again."""
    lines: Longs
    """Table rows' places and sizes."""
    chosen: Ints
    """The places of the candidates to score exactly."""
    rough_sums: Floats
    """By bit."""
    memo: Memo


_spaces: defaultdict[Any, deque[Workspace]] = defaultdict(deque)
_stores: defaultdict[Any, deque[Store]] = defaultdict(lambda: deque(maxlen=2))


def borrow_workspace(counts: np.dtype[Any]) -> Workspace:
    try:
        return _spaces[counts].pop()
    except IndexError:
        return Workspace(
            records=aligned(WAVE_CELLS + 2 * MOST_CELLS + 4 * MOST_KEYS, counts),
            masks=aligned(MASK_WORDS + 64, np.int64),
            listed=aligned(MOST_KEYS * BUCKET_ROOM, np.uint32),
            keys=aligned(MOST_ROWS, np.uint16),
            spill=aligned(1024, np.uint8),
            marks=np.zeros(MOST_COLUMNS, np.uint8),
            sizes=np.empty(MOST_KEYS, np.int64),
            places=np.empty(2 * MOST_KEYS, np.int32),
            lines=np.empty(12 * MOST_KEYS, np.int64),
            chosen=np.empty(MOST_COLUMNS, np.int32),
            rough_sums=aligned(MOST_SCREENED + 64, np.float64),
            memo=new_memo(),
        )


def return_workspace(space: Workspace) -> None:
    _spaces[space.records.dtype].append(space)


def borrow_store(counts: np.dtype[Any], least_cells: int) -> Store:
    """A store with room for `least_cells`, and as many again."""
    usual = HELD_BYTES // counts.itemsize
    if 2 * least_cells > usual:
        return new_store(least_cells + usual, counts)
    try:
        return _stores[counts].pop()
    except IndexError:
        return new_store(usual, counts)


def return_store(held: Store) -> None:
    if held.memory.nbytes == HELD_BYTES:
        _stores[held.memory.dtype].append(held)
