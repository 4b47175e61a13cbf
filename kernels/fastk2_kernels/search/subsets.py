"""Dynamic programming over sets of variables (Silander and Myllymäki 2006). A set is a bit mask."""

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.jit import kernel


@kernel
def spread_upward(best: Ints) -> None:
    """Give each set the least entry of all its subsets."""
    half = 1
    while half < len(best):
        for start in range(0, len(best), 2 * half):
            without, with_it = best[start : start + half], best[start + half : start + 2 * half]
            for i in range(half):
                with_it[i] = min(with_it[i], without[i])
        half *= 2


@kernel
def best_sinks(best: Ints, scores: Floats, first: Longs, tie: float, sets: Longs, totals: Floats, sinks: Ints) -> None:
    """For the sets from `sets[0]` to `sets[1]`: the score of their best graph, and a variable without children in it.

    `best[v, s]` is v's best family within the set s, whose mask leaves v's bit out. It has `scores[first[v] + it]`.
    """
    for members in range(sets[0], sets[1]):
        total, sink = -np.inf, 0
        for v in range(len(best)):
            if members >> v & 1:
                others = members & (1 << v) - 1 | members >> v + 1 << v
                value = totals[np.uint64(members ^ 1 << v)] + scores[np.uint64(first[v] + best[v, np.uint64(others)])]
                if value > total + tie:
                    total, sink = value, v
        totals[members], sinks[members] = total, sink
