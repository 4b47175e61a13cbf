"""Counting from the codes, with the rows sorted into groups.

This serves what a table of bits does not: families with very many configurations, and candidates with very many
states. Its time and memory follow the rows, however many cells there could be.
"""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Codes, Floats, Ints, Longs
from fastk2_kernels.cpu.packing import Rows
from fastk2_kernels.cpu.rowsets import Bytes
from fastk2_kernels.cpu.terms import Memo, prepare, tables_for, term
from fastk2_kernels.jit import inline, integer, kernel

ALONE = -1
"""In place of a candidate: the family alone."""


class Groups(NamedTuple):
    rows: Rows
    """Row numbers, sorted by the parents' states and then by the child's."""
    starts: Rows
    """Where each group starts in `rows`, and then their end."""
    configurations: Rows
    """The first group of each parent configuration, and then the number of groups."""


def sort_rows(codes: Codes, arity: Ints, child: int, parents: Ints) -> Groups:
    n_rows, family = codes.shape[1], [*parents.tolist(), child]
    rows, spare, cursors = (
        np.arange(n_rows + 1, dtype=np.uint32),
        np.empty(n_rows + 1, np.uint32),
        np.empty(65536, np.int64),
    )
    for variable in reversed(family):
        _sort_by(codes[variable], rows, spare, cursors[: arity[variable]])
        rows, spare = spare, rows
    changes, configurations = np.zeros(n_rows, np.uint8), np.empty(n_rows + 1, np.uint32)
    for variable in family:
        _mark_changes(codes[variable], rows, changes, 1 if variable == child else 3)
    n_groups, n_configurations = _find_starts(changes, spare, configurations)
    return Groups(rows[:n_rows], spare[: n_groups + 1], configurations[: n_configurations + 1])


@kernel
def _sort_by(column: Codes, rows: Rows, target: Rows, cursors: Longs) -> None:
    """One stable pass of a radix sort."""
    for state in range(len(cursors)):
        cursors[state] = 0
    for state in column:
        cursors[state] += 1
    start = 0
    for state in range(len(cursors)):
        start, cursors[state] = start + cursors[state], start
    for row in rows[: len(column)]:
        place = cursors[column[row]]
        target[np.uint64(place)], cursors[column[row]] = row, place + 1


@kernel
def _mark_changes(column: Codes, rows: Rows, changes: Bytes, mark: int) -> None:
    before = -1
    for i in range(len(column)):
        changes[i] |= mark * (column[rows[i]] != before)
        before = column[rows[i]]


@kernel
def _find_starts(changes: Bytes, starts: Rows, configurations: Rows) -> tuple[int, int]:
    """Bit 0 of `changes` starts a group, and bit 1 a configuration too."""
    changes[0], n_groups, n_configurations = 3, 0, 0
    for i in range(len(changes)):
        starts[np.uint64(n_groups)], configurations[np.uint64(n_configurations)] = i, n_groups
        n_groups, n_configurations = n_groups + (changes[i] & 1), n_configurations + (changes[i] >> 1)
    starts[n_groups], configurations[n_configurations] = len(changes), n_groups
    return n_groups, n_configurations


@kernel
def sum_terms(
    codes: Codes,
    arity: Ints,
    groups: Groups,
    weights: Longs,
    candidates: Ints,
    priors: Floats,
    memo: Memo,
    settings: Floats,
    tallies: Longs,
    sums: Longs,
) -> None:
    """Set `sums` to Σ f(N_jk) − Σ g(N_j) in fixed point, with each candidate as one more parent.

    `weights` is in the order of the groups' rows, or empty. `settings` holds the child's arity, the scale and the
    divisor. `tallies` is zeroed scratch of twice the largest arity, and is left so.
    """
    prepare(memo, settings[1], settings[2])
    rows, starts, configurations = groups
    cells, margins = tallies, tallies[len(tallies) // 2 :]
    for i, candidate in enumerate(candidates):
        f, g = tables_for(memo, priors[i], priors[i] * settings[0], 2**62 if len(weights) else len(rows))
        column, states = codes[max(candidate, 0)], integer(arity[candidate]) if candidate != ALONE else 1
        keep, total = 0xFFFF if candidate != ALONE else 0, 0
        for configuration in range(len(configurations) - 1):
            top, end = configurations[configuration], configurations[configuration + 1]
            if integer(starts[end]) - starts[top] == 1:
                weight = weights[starts[top]] if len(weights) else 1
                total += term(memo, f, weight) - term(memo, g, weight)
                continue
            for group in range(top, end):
                own = rows[starts[group] : starts[group + 1]]
                for place, row in enumerate(own):
                    cells[np.uint32(column[row] & keep)] += weights[starts[group] + place] if len(weights) else 1
                total += _empty(memo, f, column, keep, states, own, cells, margins, 1)
            total -= _empty(memo, g, column, keep, states, rows[starts[top] : starts[end]], margins, margins, 0)
        sums[i] = total


@inline
def _empty(
    memo: Memo, table: int, column: Codes, keep: int, states: int, rows: Rows, counts: Longs, into: Longs, moved: int
) -> int:
    """Σ f over the counts that `rows` have made, which are zeroed, and added to `into` if `moved` is 1."""
    total, few = 0, len(rows) < states  # then the rows lead to the occupied cells sooner than a scan does
    for j in range(len(rows) if few else states):
        state = np.uint32(column[rows[j]] & keep if few else j)
        count, counts[state] = counts[state], 0
        total += term(memo, table, count)
        into[state] += count * moved
    return total
