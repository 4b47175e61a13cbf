"""A record as *lines*: rows of counts, one for each cell of the family and each of its margins over the child."""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Longs
from fastk2_kernels.cpu.packing import Packed
from fastk2_kernels.cpu.records import (
    ENTRY,
    GROUPS,
    KEY,
    N_GROUPS,
    N_VARIABLES,
    SIZE,
    STRIDE,
    TABLE,
    VARIABLES,
    WIDTH,
    Counts,
    copy_cells,
)
from fastk2_kernels.cpu.rowsets import MOST_KEYS
from fastk2_kernels.cpu.simd import load, store
from fastk2_kernels.cpu.terms import SMALL
from fastk2_kernels.cpu.vectors import VECTOR_BITS
from fastk2_kernels.cpu.workspace import Workspace
from fastk2_kernels.jit import inline, integer

# `Workspace.lines` has four lists of pairs, a line's place and its size, and then their ends. The terms of the large
# ones are beyond the memo.
CELLS, MARGINS, LARGE_CELLS, LARGE_MARGINS = range(4)
_LIST = 2 * MOST_KEYS + 40
_ENDS = 4 * _LIST


class Family(NamedTuple):
    """What there is to know of a family beside its lists."""

    states: int
    """The child's."""
    single_cells: int
    """Lines of size 1 are only counted, because no candidate can change their terms."""
    single_margins: int
    largest: int
    """Of the margins."""
    cases: int
    """The margins' sizes added up."""
    likelihood: bool
    """Whether every prior is 0."""


@inline
def list_of(lines: Longs, kind: int) -> slice:
    return slice(kind * _LIST, lines[np.uint64(_ENDS + kind)])


@inline
def _add_line(lines: Longs, kind: int, row: int, size: int) -> int:
    """List a line and return 0. For a line of size 1, just return 1."""
    end = np.uint64(_ENDS + kind + (2 if size >= SMALL else 0))
    at = np.uint64(lines[end])
    lines[at], lines[at + np.uint64(1)] = row, size
    lines[end] += 2 * (size > 1)
    return size == 1


@inline
def list_lines(packed: Packed, space: Workspace, record: Counts, spare: int, child: int, likelihood: bool) -> Family:
    """Sum the margins into `record[spare:]`, and list all lines."""
    lines, sizes, parts, configurations = space.lines, space.sizes, space.places, space.places[MOST_KEYS:]
    key_step, states, width = 1, np.uint32(packed.arity[child]), integer(record[WIDTH])
    for i in range(record[N_VARIABLES]):
        key_step *= packed.arity[record[VARIABLES + i]] if record[VARIABLES + i] > child else 1
    for kind in range(4):
        lines[_ENDS + kind] = kind * _LIST
    for group in range(record[N_GROUPS]):
        key = np.uint32(record[GROUPS + group * ENTRY + KEY])
        own = np.uint32(key - np.uint32(key // np.uint32(key_step)) % states * key_step)
        configurations[group], sizes[own], parts[own] = own, 0, 0
    for group in range(record[N_GROUPS]):
        own = np.uint32(configurations[group])
        sizes[own], parts[own] = sizes[own] + record[GROUPS + group * ENTRY + SIZE], parts[own] + 1

    single_cells = single_margins = largest = cases = 0
    for group in range(record[N_GROUPS]):
        own, row = np.uint32(configurations[group]), record[TABLE] + group * record[STRIDE]
        if parts[own] == 1 and likelihood:
            continue  # x·ln x of the one cell and of its margin cancel, however a candidate splits them
        single_cells += _add_line(lines, CELLS, row, record[GROUPS + group * ENTRY + SIZE])
        if parts[own] < 0:  # the complement of the margin's place
            margin = ~parts[own]
            for bit in range(0, width, VECTOR_BITS // 8 // record.itemsize):
                store(record, margin + bit, load(record, margin + bit) + load(record, row + bit))
            continue
        if parts[own] > 1:
            copy_cells(record, row, record, spare, width)
            row, parts[own], spare = spare, ~spare, spare + record[STRIDE]
        single_margins += _add_line(lines, MARGINS, row, sizes[own])
        largest, cases = max(largest, sizes[own]), cases + sizes[own]
    return Family(integer(states), single_cells, single_margins, largest, cases, likelihood)
