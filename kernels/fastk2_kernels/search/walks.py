"""Walks from graph to graph: random moves, then annealing, then the best move each time, tabu ones aside."""

import math
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs
from fastk2_kernels.jit import direct_kernel, integer, step
from fastk2_kernels.resampling import uniform
from fastk2_kernels.search.families import ADDS, DROPS, UNKNOWN, Families, follow
from fastk2_kernels.search.moves import (
    Graph,
    Move,
    can_reverse,
    find_addition,
    find_ancestors,
    is_ancestor,
    is_ready,
    make_move,
)

# A walker's row of `Walkers.counters`.
STAGE, STREAM, PROPOSALS, KICKS, STEPS, BEST_STEP = range(6)
NEW, WALKING, DONE = range(3)

_TURN = 1 << 20
"""About how many families a walker looks at before it lets Python see the clock."""


class Walkers(NamedTuple):
    """Each array has one row a walker."""

    family: Ints
    best: Ints
    """The families of the best graph since the random moves."""
    totals: Floats
    """The score of `family`, and that of `best`."""
    ancestors: Longs
    promise: Floats
    recent: Longs
    """The pairs that the last steps changed, which are tabu."""
    counters: Longs
    scratch: Ints
    """Two rows for `Graph`, shared by all."""


class Plan(NamedTuple):
    kicks: int
    """Random moves to begin with."""
    proposals: int
    """Then this many moves are proposed, and taken by Metropolis' rule as the temperature falls."""
    hot: float
    cold: float
    patience: int
    """Then the best move is made until this many in a row have not led to a new best graph."""


@step
def _random_move(cache: Families, graph: Graph, stream: int, number: int) -> tuple[Move, float]:
    """A random move and its gain, or −inf where the draw is not legal. Promising additions are drawn more often."""
    child, kind = int(uniform(stream, 4 * number) * len(graph.family)), int(uniform(stream, 4 * number + 1) * 3)
    family, column, draw = graph.family[child], DROPS if kind else ADDS, uniform(stream, 4 * number + 2)
    first, count = cache.table[family, column], cache.table[family, column + 1] - cache.table[family, column]
    own, back = integer(first + int((draw if kind else draw * draw) * count)), integer(UNKNOWN)
    if count == 0 or (kind == 0 and is_ancestor(graph, child, cache.move_parent[own])):
        return Move(child, own, back), -np.inf
    gain, parent = cache.move_score[own] - cache.score[family], integer(cache.move_parent[own])
    if kind == 2:
        back = find_addition(cache, graph.family[parent], child, -np.inf)
        legal = back != UNKNOWN and can_reverse(cache, graph, parent, child)
        gain += cache.move_score[back] - cache.score[graph.family[parent]] if legal else -np.inf
    return Move(child, own, back), gain


@step
def _pair(a: int, b: int) -> int:
    return min(a, b) << 32 | max(a, b)


@step
def _is_tabu(recent: Longs, a: int, b: int) -> bool:
    found, pair = False, _pair(a, b)
    for other in recent:
        found |= other == pair
    return found


@step
def _best_addition(
    cache: Families, tie: float, graph: Graph, child: int, least: float, recent: Longs, free: float
) -> int:
    """The child's best legal addition that scores above `least`. A score above `free` lifts a tabu."""
    family, best = np.uint32(graph.family[child]), integer(UNKNOWN)
    for move in range(cache.table[family, ADDS], cache.table[family, ADDS + 1]):
        score, parent = cache.move_score[np.uint32(move)], integer(cache.move_parent[np.uint32(move)])
        if score <= least:
            break
        if is_ancestor(graph, child, parent) or (score <= free and _is_tabu(recent, child, parent)):
            continue
        if best == UNKNOWN:
            best, least = move, score - tie
        elif parent < cache.move_parent[best]:
            best = move
    return best


@step
def _promise(cache: Families, graph: Graph, child: int, recent: Longs) -> float:
    """The most that a move at the child gains, if none is tabu and every reversal is legal."""
    family = np.uint32(graph.family[child])
    own = _best_addition(cache, 0.0, graph, child, -np.inf, recent, -np.inf)
    best = -np.inf if own == UNKNOWN else cache.move_score[own]
    for own in range(integer(cache.table[family, DROPS]), cache.table[family, DROPS + 1]):
        dropped, other = cache.move_score[np.uint32(own)], integer(graph.family[cache.move_parent[np.uint32(own)]])
        best = max(best, dropped)
        back = find_addition(cache, other, child, cache.score[other] + best - dropped)
        if back != UNKNOWN:
            best = dropped + cache.move_score[back] - cache.score[other]
    return float(best - cache.score[family])


@step
def _best_move(
    cache: Families, tie: float, graph: Graph, least: float, recent: Longs, free: float
) -> tuple[Move, float]:
    """The first of the best legal moves that gain over `least`, and its gain. A gain over `free` lifts a tabu."""
    unknown = integer(UNKNOWN)
    best, gain = Move(unknown, unknown, unknown), least
    for child in range(len(graph.family)):
        if graph.promise[child] > gain + tie / 2:
            graph.promise[child] = _promise(cache, graph, child, recent)
        if graph.promise[child] <= gain + tie / 2:
            continue
        family = np.uint32(graph.family[child])
        now = cache.score[family]
        own = _best_addition(cache, tie, graph, child, now + gain + tie, recent, now + free)
        if own != UNKNOWN:
            best, gain = Move(child, own, unknown), cache.move_score[own] - now
        for own in range(integer(cache.table[family, DROPS]), cache.table[family, DROPS + 1]):
            dropped, parent = cache.move_score[np.uint32(own)] - now, integer(cache.move_parent[np.uint32(own)])
            if dropped > gain + tie and (dropped > free or not _is_tabu(recent, child, parent)):
                best, gain = Move(child, own, unknown), dropped
            other = integer(graph.family[parent])
            back = find_addition(cache, other, child, cache.score[other] + gain + tie - dropped)
            if back != UNKNOWN and can_reverse(cache, graph, parent, child):
                turned = dropped + cache.move_score[back] - cache.score[other]
                if turned > free or not _is_tabu(recent, child, parent):
                    best, gain = Move(child, own, back), turned
    return best, gain


@step
def _look_ahead(cache: Families, tie: float, graph: Graph, recent: Longs, misses: Ints) -> None:
    """Ask for the families that later steps are likely to need, so that they come in one batch."""
    for child in range(len(graph.family)):
        if graph.promise[child] <= tie / 2:
            continue
        family = integer(graph.family[child])
        move = _best_addition(cache, tie, graph, child, cache.score[family] + tie, recent, -np.inf)
        if move == UNKNOWN:
            continue
        parent = integer(cache.move_parent[move])
        other = integer(graph.family[parent])
        rival = cache.move_score[move] - cache.score[family] + (tie if child < parent else -tie)
        first = cache.table[other, ADDS]
        if (
            first < cache.table[other, ADDS + 1]
            and cache.move_parent[first] == child
            and cache.move_score[first] - cache.score[other] > rival
        ):
            continue  # the same edge will come first the other way round
        if is_ready(cache, family, move, misses):
            family = follow(cache, family, move)
            move = integer(cache.table[family, ADDS])
            if move < cache.table[family, ADDS + 1] and cache.move_score[move] > cache.score[family] + tie:
                is_ready(cache, family, move, misses)


@step
def _keep_if_best(cache: Families, tie: float, walkers: Walkers, walker: int) -> None:
    family, totals, total = walkers.family[walker], walkers.totals[walker], 0.0
    for child in range(len(family)):
        total += cache.score[np.uint32(family[child])]
    totals[0] = total
    if total > totals[1] + tie:
        totals[1], walkers.counters[walker, BEST_STEP] = total, walkers.counters[walker, STEPS]
        for child in range(len(family)):
            walkers.best[walker, child] = family[child]


@step
def _walk(cache: Families, tie: float, walkers: Walkers, walker: int, plan: Plan, misses: Ints) -> None:
    counters, totals, recent = walkers.counters[walker], walkers.totals[walker], walkers.recent[walker]
    stale, stack = walkers.scratch[0], walkers.scratch[1]
    graph = Graph(walkers.family[walker], walkers.ancestors[walker], walkers.promise[walker], stale, stack)
    n, asked, work = len(graph.family), misses[0], 0
    if counters[STAGE] == NEW:
        ready = True
        for child in range(n):
            ready &= is_ready(cache, graph.family[child], UNKNOWN, misses)
            ready &= is_ready(cache, walkers.best[walker, child], UNKNOWN, misses)
        if not ready:
            return
        for child in range(n):
            graph.stale[child], graph.promise[child] = 1, np.inf
        find_ancestors(cache, graph, UNKNOWN)
        counters[STAGE] = WALKING

    while counters[KICKS] < plan.kicks and counters[PROPOSALS] < 20 * plan.kicks:
        move, gain = _random_move(cache, graph, counters[STREAM], -1 - counters[PROPOSALS])
        if gain > -np.inf and not make_move(cache, graph, move, misses):
            return
        counters[KICKS] += gain > -np.inf
        counters[PROPOSALS] += 1
    _keep_if_best(cache, tie, walkers, walker)

    while counters[PROPOSALS] < plan.proposals:
        number = counters[PROPOSALS]
        counters[PROPOSALS] += 1
        move, gain = _random_move(cache, graph, counters[STREAM], number)
        work += 4
        if gain > -30 * plan.hot:
            heat = plan.hot * (plan.cold / plan.hot) ** (number / plan.proposals)
            taken = gain > -tie or uniform(counters[STREAM], 4 * number + 3) < math.exp(gain / heat)
            if taken and make_move(cache, graph, move, misses):  # a move that must wait for the cache is passed over
                _keep_if_best(cache, tie, walkers, walker)
                work += n
        if work > _TURN or misses[0] > asked + n // 2:
            return

    while work < _TURN:
        # Past its patience a walk still takes any move that gains, so that it ends at a local optimum.
        patient = counters[STEPS] - counters[BEST_STEP] < plan.patience
        free = totals[1] - totals[0] + tie if patient else -np.inf
        move, gain = _best_move(cache, tie, graph, -np.inf if patient else 0.0, recent, free)
        if move.child == UNKNOWN:
            counters[STAGE] = DONE
            return
        if not make_move(cache, graph, move, misses):
            _look_ahead(cache, tie, graph, recent, misses)
            return
        if len(recent):
            recent[counters[STEPS] % len(recent)] = _pair(move.child, cache.move_parent[move.own])
        counters[STEPS] += 1
        _keep_if_best(cache, tie, walkers, walker)
        work += 4 * n


@direct_kernel
def advance_walkers(cache: Families, tie: float, walkers: Walkers, plan: Plan, misses: Ints) -> int:
    """Take each walker as far as the cache allows, and return how many are not done."""
    walking = 0
    for walker in range(len(walkers.family)):
        if walkers.counters[walker, STAGE] != DONE:
            _walk(cache, tie, walkers, walker, plan, misses)
        walking += walkers.counters[walker, STAGE] != DONE
    return walking
