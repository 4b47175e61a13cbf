"""The expansion cache: flat arrays of families, each with its scored moves, behind a hash index.

Searches only read it, from any number of threads, and list their *misses*. Between their turns, one thread makes
requests of the misses and files the answers.
"""

from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs, Requests
from fastk2_kernels.jit import direct_kernel, inline, integer, step
from fastk2_kernels.resampling import mix
from fastk2_kernels.selection import bar_for

# A family's row of `Families.table`.
CHILD = 0
SAMPLE = 1
PARENTS = 2  # where its parents start in `Families.parents`, in rising order
N_PARENTS = 3
ADDS = 4  # its first move that adds a parent; the next column is the end of those moves
DROPS = 6  # likewise for dropping a parent
COLUMNS = 8

UNKNOWN = -1
ASKED = -2

# `Families.used`.
USED_FAMILIES, USED_PARENTS, USED_MOVES, MOST_PARENTS = range(4)


class Families(NamedTuple):
    table: Ints
    score: Floats
    """NaN until it is known."""
    code: Longs
    """A hash of the family that one XOR turns into that of a neighbour."""
    slots: Ints
    parents: Ints
    move_parent: Ints
    move_score: Floats
    move_family: Ints
    """The family that a move leads to, once a search has looked it up."""
    used: Longs


class Scope(NamedTuple):
    """The moves that a search may make."""

    pool: Ints
    first: Longs
    """A child's candidates are the `size[child]` variables from `pool[first[child]]` on."""
    size: Longs
    required: Ints
    """Children × parents that cannot be dropped, padded with −1."""
    max_parents: int
    keep: int
    """Which additions: see `contract.ALL`. They are filed best first."""
    tie: float
    """A move must gain more than this."""


@step
def _slot_of_neighbour(cache: Families, family: int, parent: int) -> int:
    """Where the index has, or would put, the family that differs from `family` in `parent`. UNKNOWN differs in none."""
    code, own = cache.code[family] ^ mix(parent), cache.table[family]
    slot = code & len(cache.slots) - 1
    while cache.slots[slot] != UNKNOWN:
        other = cache.table[cache.slots[slot]]
        if cache.code[cache.slots[slot]] == code and other[CHILD] == own[CHILD] and other[SAMPLE] == own[SAMPLE]:
            i, j, same = own[PARENTS], other[PARENTS], True
            i_end, j_end = i + own[N_PARENTS], j + other[N_PARENTS]
            while same and (i < i_end or j < j_end):
                if i < i_end and cache.parents[i] == parent:
                    i += 1
                elif j < j_end and cache.parents[j] == parent:
                    j += 1
                else:
                    same = i < i_end and j < j_end and cache.parents[i] == cache.parents[j]
                    i, j = i + 1, j + 1
            if same:
                break
        slot = slot + 1 & len(cache.slots) - 1
    return int(slot)


@inline
def follow(cache: Families, family: int, move: int) -> int:
    """The family that one of `family`'s moves leads to, or UNKNOWN."""
    if cache.move_family[move] == UNKNOWN:  # threads that race here write the same value
        cache.move_family[move] = cache.slots[_slot_of_neighbour(cache, family, cache.move_parent[move])]
    return int(cache.move_family[move])


@step
def miss(misses: Ints, family: int, move: int, wanted: int) -> None:
    """Ask for the moves in column `wanted` (ADDS or DROPS) of a family, or of the one that its `move` leads to.

    `misses[0]` counts the triples after it. What does not fit is asked for again on a later turn.
    """
    at = 1 + 3 * misses[0]
    if at + 3 <= len(misses):
        misses[at], misses[at + 1], misses[at + 2] = family, move, wanted
        misses[0] += 1


@step
def _enter(cache: Families, child: int, sample: int, n_parents: int, score: float) -> int:
    """Find or add the family whose parents have been written, in any order, at the free end of `cache.parents`."""
    family, start = cache.used[USED_FAMILIES], cache.used[USED_PARENTS]
    code = mix(-2 - (sample << 32 | child))
    for i in range(start, start + n_parents):
        parent, place = cache.parents[i], i
        code ^= mix(parent)
        while place > start and cache.parents[place - 1] > parent:
            cache.parents[place] = cache.parents[place - 1]
            place -= 1
        cache.parents[place] = parent
    row = cache.table[family]
    row[CHILD], row[SAMPLE], row[PARENTS], row[N_PARENTS] = child, sample, start, n_parents
    row[ADDS], row[DROPS], cache.code[family], cache.score[family] = UNKNOWN, UNKNOWN, code, score
    slot = _slot_of_neighbour(cache, family, UNKNOWN)
    if cache.slots[slot] == UNKNOWN:
        cache.slots[slot] = family
        cache.used[USED_FAMILIES] += 1
        cache.used[USED_PARENTS] += n_parents
        cache.used[MOST_PARENTS] = max(cache.used[MOST_PARENTS], n_parents)
    return int(cache.slots[slot])


@direct_kernel
def enter_graph(cache: Families, parents: Ints, found: Ints) -> None:
    """Set `found[sample, child]` to the family whose parents are `parents[child]`, padded with −1."""
    for sample in range(len(found)):
        for child in range(len(parents)):
            n = 0
            while n < parents.shape[1] and parents[child, n] >= 0:
                cache.parents[cache.used[USED_PARENTS] + n] = parents[child, n]
                n += 1
            found[sample, child] = _enter(cache, child, sample, n, np.nan)


@direct_kernel
def rebuild_index(cache: Families) -> None:
    for slot in range(len(cache.slots)):
        cache.slots[slot] = UNKNOWN
    for family in range(cache.used[USED_FAMILIES]):
        slot = cache.code[family] & len(cache.slots) - 1
        while cache.slots[slot] != UNKNOWN:
            slot = slot + 1 & len(cache.slots) - 1
        cache.slots[slot] = family


@direct_kernel
def make_requests(cache: Families, scope: Scope, misses: Ints, requests: Requests, targets: Longs) -> int:
    """Write as many requests for `misses` as fit, empty the list, and return their number.

    A request's target is the family that it expands, or the complement of the move whose score it finds.
    """
    n = requests.start[0] = 0
    for at in range(1, 1 + 3 * misses[0], 3):
        if n + requests.parents.shape[1] > len(targets):
            break
        family, move, wanted = integer(misses[at]), integer(misses[at + 1]), misses[at + 2]
        if move != UNKNOWN:
            if follow(cache, family, move) == UNKNOWN:
                row, toggled = cache.table[family], cache.move_parent[move]
                new = cache.parents[cache.used[USED_PARENTS] :]
                size = _copy_parents(cache, family, toggled, new)
                if size == row[N_PARENTS]:
                    new[size] = toggled
                    size += 1
                _enter(cache, row[CHILD], row[SAMPLE], size, cache.move_score[move])
            family = follow(cache, family, move)
        row = cache.table[family]
        if row[wanted] != UNKNOWN:
            continue
        room = row[N_PARENTS] < scope.max_parents
        if wanted == ADDS and not room and not np.isnan(cache.score[family]):
            row[ADDS] = row[ADDS + 1] = 0
            continue
        row[wanted] = ASKED if wanted == ADDS else cache.used[USED_MOVES]
        for i in range(row[N_PARENTS] if wanted == DROPS else 1):
            dropped, targets[n] = integer(UNKNOWN), family
            if wanted == DROPS:
                dropped, move, fixed = integer(cache.parents[row[PARENTS] + i]), cache.used[USED_MOVES], False
                for parent in scope.required[row[CHILD]]:
                    fixed |= parent == dropped
                if fixed:
                    continue
                cache.used[USED_MOVES] += 1
                cache.move_parent[move], cache.move_family[move], targets[n] = dropped, UNKNOWN, ~move
                smaller = follow(cache, family, move)
                if smaller != UNKNOWN and not np.isnan(cache.score[smaller]):
                    cache.move_score[move] = cache.score[smaller]
                    continue
            for place in range(_copy_parents(cache, family, dropped, requests.parents[n]), requests.parents.shape[1]):
                requests.parents[n, place] = -1
            requests.child[n], requests.sample[n], requests.first[n] = row[CHILD], row[SAMPLE], scope.first[row[CHILD]]
            requests.start[n + 1] = requests.start[n] + 1 + (scope.size[row[CHILD]] if wanted == ADDS and room else 0)
            n += 1
        row[wanted + 1] = cache.used[USED_MOVES]
    misses[0] = 0
    return n


@direct_kernel
def drop_hopeless(cache: Families, requests: Requests, targets: Longs, penalty: Floats, kind: Ints) -> None:
    """Cut from the end of each request the candidates whose penalty alone is worse than the family's score.

    No likelihood is above 0, so they cannot gain. `penalty` and `kind` are as in `Terms`.
    """
    start, end = requests.start, 0
    for request in range(len(requests.child)):
        size, end = start[request + 1] - end - 1, start[request + 1]
        candidates, own = requests.pool[requests.first[request] :], cache.score[max(targets[request], 0)]
        while size and -penalty[request, kind[candidates[size - 1]]] <= own:
            size -= 1
        start[request + 1] = start[request] + 1 + size


@step
def _copy_parents(cache: Families, family: int, without: int, target: Ints) -> int:
    n = 0
    for i in range(cache.table[family, PARENTS], cache.table[family, PARENTS] + cache.table[family, N_PARENTS]):
        if cache.parents[i] != without:
            target[n] = cache.parents[i]
            n += 1
    return n


@direct_kernel
def file_scores(cache: Families, scope: Scope, requests: Requests, targets: Longs, scores: Floats) -> None:
    """File the answers to `make_requests`."""
    move_parent, move_score = cache.move_parent, cache.move_score
    for request in range(len(requests.child)):
        family, own = targets[request], scores[requests.start[request]]
        if family < 0:
            move_score[~family] = own
            continue
        answers = scores[requests.start[request] + 1 : requests.start[request + 1]]
        candidates = requests.pool[requests.first[request] :]
        bar = bar_for(scope.keep, scope.tie, own, answers, move_score[cache.used[USED_MOVES] :])
        first = end = cache.used[USED_MOVES]
        for i in range(len(answers)):
            if answers[i] > bar:
                move = np.uint64(end)
                move_parent[move], move_score[move], cache.move_family[move] = candidates[i], answers[i], UNKNOWN
                end += 1
        gap = (end - first) // 3 + 1
        while gap:  # Shell's sort, best first
            for i in range(first + gap, end):
                parent, score, place = move_parent[i], move_score[i], np.uint64(i)
                while place >= np.uint64(first + gap) and move_score[place - np.uint64(gap)] < score:
                    before = place - np.uint64(gap)
                    move_parent[place], move_score[place], place = move_parent[before], move_score[before], before
                move_parent[place], move_score[place] = parent, score
            gap = 0 if gap == 1 else max(gap // 4, 1)
        cache.score[family], cache.table[family, ADDS], cache.table[family, ADDS + 1] = own, first, end
        cache.used[USED_MOVES] = end
