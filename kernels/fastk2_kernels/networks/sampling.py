"""Forward sampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Floats, Longs
from fastk2_kernels.jit import kernel
from fastk2_kernels.networks.layout import Layout
from fastk2_kernels.resampling import mix, uniform
from fastk2_kernels.threads import for_each

BLOCK = 4096  # rows, few enough that a block's parents are still in the cache when their children are drawn


@kernel
def _sample_block(net: Layout, cumulative: Floats, key: int, first: int, at: Longs, codes: NDArray[Any]) -> None:
    """Fill `len(at)` rows of `codes` (variables × rows) from row `first` on. `at` is scratch."""
    rows = len(at)
    for v in net.order:
        for i in range(rows):
            at[i] = net.first_cell[v]
        for edge in range(net.first_parent[v], net.first_parent[v + 1]):
            states, stride = codes[net.parent[edge], first : first + rows], net.stride[edge]
            for i in range(rows):
                at[i] += states[i] * stride
        stream, arity, drawn = mix(key + v), net.arity[v], codes[v, first : first + rows]
        for i in range(rows):
            # The state is the number of cumulative probabilities at or below u. Bisection finds it, and takes the
            # same number of steps for every row, so there is no branch to mispredict.
            u, cell, left = uniform(stream, first + i), at[i], arity
            while left > 1:
                half = left >> 1
                cell += half * (cumulative[np.uint64(cell + half - 1)] <= u)
                left -= half
            drawn[i] = cell - at[i]


def sample(net: Layout, key: int, codes: NDArray[Any], threads: int) -> None:
    """Fill `codes` (variables × rows) with draws from the network. A row depends only on `key` and its number."""
    sums = [
        table.reshape(-1, arity).cumsum(axis=1)
        for table, arity in zip(np.split(net.cells, net.first_cell[1:-1]), net.arity, strict=True)
    ]
    # Dividing by the total ends each row on exactly 1, so rounding never draws a last state of probability 0.
    cumulative = np.concatenate([(table / table[:, -1:]).ravel() for table in sums])
    rows = codes.shape[1]

    def fill(first: int) -> None:
        _sample_block(net, cumulative, key, first, np.empty(min(BLOCK, rows - first), np.int64), codes)

    for_each(fill, range(0, rows, BLOCK), threads)
