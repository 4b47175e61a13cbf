"""Annealing over orders. A move takes one variable to a new place, drawn by how well the whole order then scores."""

import math
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.jit import direct_kernel, integer, step
from fastk2_kernels.resampling import uniform
from fastk2_kernels.search.families import N_PARENTS, Families, Scope
from fastk2_kernels.search.greedy import Marks, grow, shrink

# `Chain.counters`.
STREAM, DRAWS = range(2)


class Chain(NamedTuple):
    order: Ints
    rank: Ints
    """Each variable's place in `order`."""
    root: Ints
    """Each variable's family of required parents."""
    family: Ints
    """Its family under `order`, or a negative number until that is known."""
    best: Ints
    """The families of the best order so far."""
    marks: Marks
    """Variables × variables: column v has v's stamp for those whose side of v can change its family."""
    spare: Marks
    """Two more columns: for families that are only tried, and for the moving variable's, which must stay in cache."""
    stamps: Marks
    priority: Ints
    counters: Longs
    totals: Floats
    """The score of `family`, and that of `best`."""


@step
def _choose(cache: Families, scope: Scope, chain: Chain, child: int, cut: int, column: int, misses: Ints) -> int:
    """The child's family among the variables ranked below `cut`, or a negative number after a miss."""
    chain.stamps[column] += 1
    root, stamp, n = integer(chain.root[child]), integer(chain.stamps[column]), len(chain.order)
    marks = chain.marks[:, column] if column < n else chain.spare[:, column - n]
    family = grow(cache, scope.tie, root, chain.rank, cut, chain.priority, marks, stamp, misses)
    if family < 0 or cache.table[family, N_PARENTS] < cache.table[root, N_PARENTS] + 3:
        return family  # of two added parents, each was worth more than the family without it
    return shrink(cache, scope.tie, family, misses)


@step
def _mark_mover(cache: Families, scope: Scope, chain: Chain, x: int, cut: int, misses: Ints) -> int:
    """`_choose` for the moving variable, with its marks in the second spare column."""
    return _choose(cache, scope, chain, x, cut, len(chain.order) + 1, misses)


@direct_kernel
def settle(cache: Families, scope: Scope, chain: Chain, misses: Ints) -> bool:
    """Find the families that are not yet known, and return whether all now are."""
    done, total = True, 0.0
    for child in range(len(chain.order)):
        if chain.family[child] < 0:
            chain.family[child] = _choose(cache, scope, chain, child, chain.rank[child], child, misses)
        done &= chain.family[child] >= 0
        total += cache.score[max(chain.family[child], 0)]
    if done:
        chain.totals[0] = total
        _keep_if_best(scope, chain)
    return done


@step
def _keep_if_best(scope: Scope, chain: Chain) -> None:
    if chain.totals[0] > chain.totals[1] + scope.tie:
        chain.totals[1] = chain.totals[0]
        for child in range(len(chain.best)):
            chain.best[child] = chain.family[child]


@step
def _draw(chain: Chain) -> float:
    chain.counters[DRAWS] += 1
    return uniform(chain.counters[STREAM], chain.counters[DRAWS])


@step
def _is_required(scope: Scope, parent: int, child: int) -> bool:
    found = False
    for other in scope.required[child]:
        found |= other == parent
    return found


@step
def _draw_place(cache: Families, scope: Scope, chain: Chain, x: int, heat: float, misses: Ints) -> int:
    """Slide x each way, and draw a place with odds exp(gain / heat).

    The gain changes only where x passes a variable that one of the two has marked, so places come in level stretches.
    A slide ends at a required edge or a miss, so the cache grows outward from the orders that the chain visits.
    """
    order, rank, marks, stamps, score = chain.order, chain.rank, chain.marks[x], chain.stamps, cache.score
    n, here = len(order), integer(rank[x])
    chosen, top, odds = here, 0.0, 1.0
    for way in -1, 1:
        rank[x] = -1 if way < 0 else n
        own, others, gain, place, stretch = _mark_mover(cache, scope, chain, x, here, misses), 0.0, 0.0, here, 0
        while True:
            place += way
            inside = 0 <= place < n
            y = integer(order[np.uint64(place)]) if inside else x
            theirs, ours = marks[np.uint64(y)] == stamps[np.uint64(y)], chain.spare[np.uint64(y), 1] == stamps[n + 1]
            if scope.required.shape[1] and (_is_required(scope, x, y) or _is_required(scope, y, x)):
                inside = False
            if inside and not (theirs or ours):
                stretch += 1
                continue
            if stretch and gain > top - 30 * heat:
                if gain > top:
                    odds, top = odds * math.exp((top - gain) / heat), gain
                weight = stretch * math.exp((gain - top) / heat)
                odds += weight
                draw = _draw(chain) * odds
                if draw < weight:
                    chosen = place - way * (1 + min(int(draw / weight * stretch), stretch - 1))
            if not inside:
                break
            other = _choose(cache, scope, chain, y, place, n, misses) if theirs else chain.family[y]
            if ours:
                own = _mark_mover(cache, scope, chain, x, place + (way > 0), misses)
            if other < 0 or own < 0:
                break
            others += score[other] - score[chain.family[y]]
            gain = np.rint((others + score[own] - score[chain.family[x]]) / scope.tie) * scope.tie
            stretch = 1
    rank[x] = here
    return chosen


@step
def _move(cache: Families, scope: Scope, chain: Chain, x: int, target: int, misses: Ints) -> None:
    order, rank, here = chain.order, chain.rank, integer(chain.rank[x])
    way, stale = 1 if target > here else -1, False
    _mark_mover(cache, scope, chain, x, here, misses)
    for place in range(here, target, way):
        order[place] = order[place + way]
        rank[order[place]] = place
    order[target], rank[x] = x, target
    for place in range(here, target + way, way):
        y = integer(order[place])
        stale |= chain.spare[y, 1] == chain.stamps[len(order) + 1]
        if stale if y == x else chain.marks[x, y] == chain.stamps[y]:
            family = _choose(cache, scope, chain, y, place, y, misses)
            chain.totals[0] += cache.score[family] - cache.score[chain.family[y]]
            chain.family[y] = family


@direct_kernel
def sweep(cache: Families, scope: Scope, chain: Chain, heats: Floats, enough: int, misses: Ints) -> int:
    """Move every variable once at each of the `heats`, until there are over `enough` misses. Return the sweeps made."""
    n = len(chain.order)
    for done in range(len(heats)):
        for x in range(n):
            target = _draw_place(cache, scope, chain, x, heats[done], misses)
            if target != chain.rank[x]:
                _move(cache, scope, chain, x, target, misses)
        _keep_if_best(scope, chain)
        if misses[0] > enough:
            return done + 1
    return len(heats)
