"""K2's greedy choice of parents, as a walk through the cache."""

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Ints
from fastk2_kernels.jit import direct_kernel, integer, step
from fastk2_kernels.search.families import ADDS, DROPS, UNKNOWN, Families, follow, miss

Marks = NDArray[np.uint8]


@step
def grow(
    cache: Families,
    tie: float,
    family: int,
    rank: Ints,
    cut: int,
    priority: Ints,
    marks: Marks,
    mark: int,
    misses: Ints,
) -> int:
    """Add the best parent of `rank` below `cut` while one gains. Among equals, the lowest `priority` wins.

    Return the family, or the complement of the last one before a miss. Every variable that the walk weighed gets
    `mark`: only those can change its outcome by crossing the cut.
    """
    while cache.table[np.uint64(family), ADDS] >= 0:
        best, bar = UNKNOWN, -np.inf
        for move in range(cache.table[np.uint64(family), ADDS], cache.table[np.uint64(family), ADDS + 1]):
            if cache.move_score[np.uint64(move)] < bar:
                break
            parent = np.uint32(cache.move_parent[np.uint64(move)])
            marks[parent] = mark
            if rank[parent] < cut:
                if best == UNKNOWN:
                    best, bar = move, cache.move_score[np.uint64(move)] - tie
                elif priority[parent] < priority[cache.move_parent[best]]:
                    best = move
        if best == UNKNOWN:
            return family
        larger = follow(cache, family, best)
        if larger == UNKNOWN:
            miss(misses, family, best, ADDS)
            return ~family
        family = larger
    miss(misses, family, UNKNOWN, ADDS)
    return ~family


@step
def shrink(cache: Families, tie: float, family: int, misses: Ints) -> int:
    """Drop the parent whose loss gains most, while one does. Return as `grow` does."""
    while cache.table[np.uint64(family), DROPS] >= 0:
        best, bar = UNKNOWN, cache.score[np.uint64(family)]
        for move in range(cache.table[np.uint64(family), DROPS], cache.table[np.uint64(family), DROPS + 1]):
            if cache.move_score[np.uint64(move)] > bar + tie:
                best, bar = move, cache.move_score[move]
        if best == UNKNOWN:
            return family
        smaller = follow(cache, family, best)
        if smaller == UNKNOWN:
            miss(misses, family, best, DROPS)
            return ~family
        family = smaller
    miss(misses, family, UNKNOWN, DROPS)
    return ~family


@direct_kernel
def advance_runs(cache: Families, tie: float, ranks: Ints, reached: Ints, marks: Marks, misses: Ints) -> int:
    """Take every run of K2 as far as the cache allows, and return how many families are not yet final.

    `ranks` is runs × variables: each variable's place in the run's order. `reached`, of the same shape, holds each
    child's final family, or the complement of the one it has come to.
    """
    waiting = 0
    for run in range(len(reached)):
        rank = ranks[run]
        for child in range(len(rank)):
            if reached[run, child] < 0:
                family, cut = integer(~reached[run, child]), integer(rank[child])
                reached[run, child] = grow(cache, tie, family, rank, cut, rank, marks, 0, misses)
                waiting += reached[run, child] < 0
    return waiting
