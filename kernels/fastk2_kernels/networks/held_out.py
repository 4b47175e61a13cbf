"""Fitting a graph on some rows and testing it on others, in one call."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Ints
from fastk2_kernels.jit import kernel, step

MOST_CELLS = 1 << 16
_BLOCK = 4096


@step
def _count(codes: Codes, arity: Ints, family: Ints, keys: NDArray[np.uint16], table: NDArray[np.int64]) -> None:
    """Add the rows to `table`, whose first variable of `family` varies slowest. `keys` is scratch."""
    for first in range(0, codes.shape[1], len(keys)):
        rows = min(len(keys), codes.shape[1] - first)
        for i in range(rows):
            keys[i] = 0
        for variable in family:
            states, radix = codes[variable, first : first + rows], np.uint16(arity[variable])
            for i in range(rows):
                keys[i] = keys[i] * radix + states[i]
        for i in range(rows):
            table[keys[i]] += 1


@kernel
def _log_likelihood(
    train: Codes,
    test: Codes,
    arity: Ints,
    members: Ints,
    ends: Ints,
    keys: NDArray[np.uint16],
    tables: NDArray[np.int64],
) -> float:
    """Family i is `members[ends[i] : ends[i + 1]]`, the child last. `tables` is two rows of zeros, and is left so."""
    total, seen, tested = 0.0, tables[0], tables[1]
    for child in range(len(arity)):
        family, r, cells = members[ends[child] : ends[child + 1]], arity[child], 1
        for variable in family:
            cells *= arity[variable]
        _count(train, arity, family, keys, seen)
        _count(test, arity, family, keys, tested)
        for first in range(0, cells, r):
            margin = r / cells
            for cell in range(first, first + r):
                margin += seen[cell]
            for cell in range(first, first + r):
                if tested[cell]:
                    total += tested[cell] * math.log((seen[cell] + 1 / cells) / margin)
                seen[cell] = tested[cell] = 0
    return total


def held_out_log_likelihood(train: Codes, test: Codes, arity: Ints, parents: Sequence[Sequence[int]]) -> float | None:
    """The log-likelihood of `test` under the BDeu(1) estimates from `train`. Neither has a missing cell.

    None if a family has more than `MOST_CELLS` cells.
    """
    members, ends, states, most = list[int](), [0], arity.tolist(), 0
    for child, family in enumerate(parents):
        members += family
        members.append(child)
        ends.append(len(members))
        cells = states[child]
        for parent in family:
            cells *= states[parent]
        if cells > most:
            most = cells
    if most > MOST_CELLS:
        return None
    scratch = np.empty(_BLOCK, np.uint16), np.zeros((2, most), np.int64)
    return _log_likelihood(train, test, arity, np.array(members, np.int32), np.array(ends, np.int32), *scratch)
