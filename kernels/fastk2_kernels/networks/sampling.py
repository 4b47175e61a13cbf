"""Forward sampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Floats, Longs
from fastk2_kernels.jit import integer, kernel
from fastk2_kernels.networks.layout import Layout
from fastk2_kernels.resampling import mix, uniform
from fastk2_kernels.threads import for_each

BLOCK = 4096  # rows, few enough that a block's parents are still in the cache when their children are drawn


@kernel
def _sample_block(
    net: Layout, cumulative: Floats, key: int, first: int, at: Longs, draws: Floats, codes: NDArray[Any]
) -> None:
    """Fill `len(at)` rows of `codes` (variables × rows) from row `first` on. `at` and `draws` are scratch."""
    rows = len(at)
    for v in net.order:
        for i in range(rows):
            at[i] = net.first_cell[v]
        for edge in range(net.first_parent[v], net.first_parent[v + 1]):
            states, stride = codes[net.parent[edge], first : first + rows], net.stride[edge]
            for i in range(rows):
                at[i] += states[i] * stride
        stream, last, drawn = mix(key + v), net.arity[v] - 1, codes[v, first : first + rows]
        for i in range(rows):
            draws[i], drawn[i] = uniform(stream, first + i), 0
        # The state is the number of cumulative probabilities at or below the draw. All rows find one binary digit of it
        # at a time, so there is no branch to mispredict, and no look-up waits for the one before.
        digits = 0
        while last >> digits:
            digits += 1
        for digit in range(digits - 1, -1, -1):
            for i in range(rows):
                state = min(drawn[i] + (1 << digit) - 1, last)
                drawn[i] += integer(cumulative[np.uint64(at[i] + state)] <= draws[i]) << digit


@kernel
def _accumulate(net: Layout, cumulative: Floats) -> None:
    """Dividing by the total ends each row on exactly 1, so rounding never draws a last state of probability 0."""
    for v in range(len(net.arity)):
        for start in range(net.first_cell[v], net.first_cell[v + 1], net.arity[v]):
            total = 0.0
            for cell in range(start, start + net.arity[v]):
                total = cumulative[cell] = total + net.cells[cell]
            for cell in range(start, start + net.arity[v]):
                cumulative[cell] /= total


def sample(net: Layout, key: int, codes: NDArray[Any], threads: int) -> None:
    """Fill `codes` (variables × rows) with draws from the network. A row depends only on `key` and its number."""
    cumulative = np.empty(len(net.cells))
    _accumulate(net, cumulative)
    rows = codes.shape[1]

    def fill(first: int) -> None:
        size = min(BLOCK, rows - first)
        _sample_block(net, cumulative, key, first, np.empty(size, np.int64), np.empty(size), codes)

    for_each(fill, range(0, rows, BLOCK), threads)
