"""Counting from the codes, with the rows sorted into groups.

This serves what a table of bits does not: families with very many configurations, and candidates with very many
states. Its time and memory follow the rows, however many cells there could be.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Floats, Ints, Longs
from fastk2_kernels.cpu.terms import Memo, make_room_for_two, prepare, table_for, term
from fastk2_kernels.jit import kernel

Rows = NDArray[np.uint32]


class Groups(NamedTuple):
    rows: Rows
    """Row numbers, sorted by the parents' states and then by the child's."""
    starts: Longs
    """Where each group starts in `rows`, and then their end."""
    configurations: Longs
    """The first group of each parent configuration, and then the number of groups."""


def sort_rows(codes: Codes, arity: Ints, child: int, parents: Ints) -> Groups:
    n_rows = codes.shape[1]
    row_bits = np.uint64(n_rows.bit_length())
    rows, keys, n_keys = np.arange(n_rows, dtype=np.uint64), np.zeros(n_rows, np.uint64), 1

    def sort() -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        both = keys << row_bits | rows  # one word sorts several times faster than a key with a payload
        both.sort()
        return both >> row_bits, both & (np.uint64(1) << row_bits) - np.uint64(1)

    for variable in *parents, child:
        if n_keys * int(arity[variable]) << int(row_bits) >= 2**64:  # number afresh the keys that occur
            ordered, order = sort()
            keys[order] = np.cumsum(_changes(ordered), dtype=np.uint64) - np.uint64(1)
            n_keys = int(keys[order[-1]]) + 1
        keys *= np.uint64(arity[variable])
        keys += codes[variable]
        n_keys *= int(arity[variable])
    ordered, order = sort()
    starts = np.flatnonzero(_changes(ordered))
    configurations = np.flatnonzero(_changes(ordered[starts] // np.uint64(arity[child])))
    return Groups(order.astype(np.uint32), np.append(starts, n_rows), np.append(configurations, len(starts)))


def _changes(values: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return np.concatenate(([True], values[1:] != values[:-1]))


@kernel
def sum_terms(
    column: Codes, states: int, groups: Groups, weights: Longs, memo: Memo, settings: Floats, tallies: Longs
) -> int:
    """Σ f(N_jk) − Σ g(N_j) in fixed point, with the variable whose codes are `column` as one more parent.

    `weights` is in the order of the groups' rows, or empty. `settings` holds f's a, g's a, the scale and the divisor.
    `tallies` is zeroed scratch of 3 × `states`, and is left so.
    """
    prepare(memo, settings[2], settings[3])
    make_room_for_two(memo)
    largest = 2**62 if len(weights) else len(column)
    f, g = table_for(memo, settings[0], largest), table_for(memo, settings[1], largest)
    cell, margin, met = tallies, tallies[states:], tallies[2 * states :]
    rows, starts, total = groups.rows, groups.starts, 0
    for configuration in range(len(groups.configurations) - 1):
        n_met = 0
        for group in range(groups.configurations[configuration], groups.configurations[configuration + 1]):
            first, last = np.uint64(starts[group]), np.uint64(starts[group + 1])
            for i in range(first, last):
                cell[column[rows[i]]] += weights[i] if len(weights) else 1
            few = last - first < states  # then the rows lead to the occupied cells sooner than a scan does
            for j in range(np.int64(last - first) if few else states):
                state = np.uint64(column[rows[first + np.uint64(j)]] if few else j)
                if cell[state]:
                    total += term(memo, f, cell[state])
                    if margin[state] == 0:
                        met[n_met] = state
                        n_met += 1
                    margin[state] += cell[state]
                    cell[state] = 0
        for j in range(n_met):
            total -= term(memo, g, margin[met[j]])
            margin[met[j]] = met[j] = 0
    return total
