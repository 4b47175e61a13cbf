"""One thread's scratch memory. It is kept between calls, because fresh pages cost more than a small search."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastk2_kernels.contract import Ints, Longs
from fastk2_kernels.cpu.packing import aligned
from fastk2_kernels.cpu.records import Counts
from fastk2_kernels.cpu.rowsets import MOST_KEYS, MOST_ROWS, Shorts
from fastk2_kernels.cpu.terms import Memo, new_memo

MOST_CELLS = 1 << 23
"""The length of the largest record."""
WAVE_CELLS = 1 << 16
"""Records are counted together, a block of rows at a time, until they are this long."""


class Workspace(NamedTuple):
    records: Counts
    """The wave of records being counted, then room for the margins of one."""
    mask: Longs
    weighted_mask: Longs
    unmasked: Longs
    spill: Longs
    listed: Shorts
    sorted: Shorts
    keys: Shorts
    sizes: Longs
    """By key."""
    wholes: Ints
    """By key."""
    cursors: Ints
    """By key, or by group of the record that is being extended."""
    lines: Longs
    """Pairs of a table row's place and its size."""
    memo: Memo


_idle: defaultdict[Any, deque[Workspace]] = defaultdict(deque)


@contextlib.contextmanager
def borrowed_workspace(counts: np.dtype[Any]) -> Iterator[Workspace]:
    try:
        space = _idle[counts].pop()
    except IndexError:
        space = _new_workspace(counts)
    yield space
    _idle[counts].append(space)


def _new_workspace(counts: np.dtype[Any]) -> Workspace:
    def mask() -> Longs:
        return aligned(MOST_ROWS // 64, np.int64)

    def rows() -> Shorts:
        return aligned(MOST_ROWS + 8, np.uint16)

    return Workspace(
        records=aligned(WAVE_CELLS + 2 * MOST_CELLS, counts),
        mask=mask(),
        weighted_mask=mask(),
        unmasked=mask(),
        spill=mask(),
        listed=rows(),
        sorted=rows(),
        keys=rows(),
        sizes=np.empty(MOST_KEYS, np.int64),
        wholes=np.empty(MOST_KEYS, np.int32),
        cursors=np.empty(MOST_KEYS, np.int32),
        lines=np.empty(4 * MOST_KEYS, np.int64),
        memo=new_memo(),
    )
