"""Walking through conditioning sets. One request tests a variable against all its open pairs, given one set."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Floats, Ints, Longs, Requests
from fastk2_kernels.independence.evidence import Level, critical_value
from fastk2_kernels.jit import kernel, step

Flags = NDArray[np.bool_]
DONE = -1


class Pairs(NamedTuple):
    """What is known of each pair. All are variables × variables, and all but `ranked` are symmetric."""

    open: Flags
    """Whether a set that separates the two is still being sought."""
    weakest: Floats
    """The least evidence of dependence that any test has given."""
    witness: Longs
    """The number of the request that separated them, or −1."""
    marginal: Floats
    """G given nothing, or zeros under another test."""
    ranked: Ints
    """For each variable, all the variables, the most dependent first."""


class Walk(NamedTuple):
    """Each variable's place in a walk through subsets, small ones first and then in the order of `members`."""

    members: Ints
    """What each variable's sets are drawn from. A row has a place to spare."""
    n_members: Longs
    partners: Ints
    """Likewise, the other ends of its open pairs. Those that have closed drop out in each round."""
    n_partners: Longs
    anchor: Longs
    """A variable that joins every one of its sets, or −1."""
    size: Longs
    """How many members the next set has, or DONE."""
    chosen: Longs
    """Variables × the most members in a set: the next set, as ascending places in `members`."""


@kernel
def begin(pairs: Pairs, sources: Flags, arity: Ints, level: Level, size: int, walk: Walk) -> int:
    """Start each walk at its first set of `size` from `sources`, and return how many tests that rules out unseen.

    A walk whose smallest tables are already too large for the rows never starts. It counts one test a pair.
    """
    unreliable = 0
    for x in range(len(arity)):
        count = partners = 0
        for i, y in enumerate(pairs.ranked[x]):
            walk.members[x, count], walk.partners[x, partners] = y, i
            count += sources[x, y]
            partners += pairs.open[x, i]
        walk.n_partners[x] = partners
        has_sets = count >= size and (size > 0 or walk.anchor[x] >= 0)
        walk.n_members[x], walk.size[x] = count, size if partners and has_sets else DONE
        for i in range(walk.chosen.shape[1]):
            walk.chosen[x, i] = i
        if walk.size[x] != DONE and _least_df(arity, walk, x) > level.most_df:
            walk.size[x] = DONE
            for y in walk.partners[x, :partners]:
                unreliable += count - sources[x, y] >= size
    return unreliable


@step
def _least_df(arity: Ints, walk: Walk, x: int) -> float:
    df = math.inf
    for y in walk.partners[x, : walk.n_partners[x]]:
        df = min(df, (arity[x] - 1.0) * (arity[y] - 1.0))
    wanted, below = walk.size[x], 0
    while wanted:  # multiply by the smallest arities, one value at a time
        least = 1 << 30
        for member in walk.members[x, : walk.n_members[x]]:
            if below < arity[member] < least:
                least = arity[member]
        for member in walk.members[x, : walk.n_members[x]]:
            if wanted and arity[member] == least:
                df, wanted = df * least, wanted - 1
        below = least
    if walk.anchor[x] >= 0:
        df *= arity[walk.anchor[x]]
    return df


@step
def _advance(walk: Walk, x: int) -> None:
    chosen, size, count = walk.chosen[x], walk.size[x], walk.n_members[x]
    last = size - 1
    while last >= 0 and chosen[last] == count - size + last:
        last -= 1
    if last >= 0:
        chosen[last] += 1
        for i in range(last + 1, size):
            chosen[i] = chosen[i - 1] + 1
    elif size < min(count, len(chosen)):
        walk.size[x] = size + 1
        for i in range(size + 1):
            chosen[i] = i
    else:
        walk.size[x] = DONE


@kernel
def next_tests(
    pairs: Pairs, arity: Ints, level: Level, walk: Walk, order: Ints, quota: int, batch: Requests
) -> tuple[int, int, int]:
    """Fill `batch` from the next `quota` sets of each variable in `order`.

    Return the number of requests, of tests left out as unreliable, and of walks that are not at their end.
    """
    n = used = unreliable = unfinished = 0
    for x in order:
        partners, n_partners = walk.partners[x], 0
        for y in partners[: walk.n_partners[x] if walk.size[x] != DONE else 0]:
            partners[n_partners] = y
            n_partners += pairs.open[x, y]
        walk.n_partners[x] = n_partners
        if not n_partners:
            walk.size[x] = DONE
        for _ in range(quota):
            if walk.size[x] == DONE:
                break
            given, size, child_df = batch.parents[n], walk.size[x], arity[x] - 1.0
            for i in range(len(given)):
                given[i] = walk.members[x, walk.chosen[x, i]] if i < size else walk.anchor[x] if i == size else -1
                child_df *= arity[given[i]] if given[i] >= 0 else 1
            single = size + (walk.anchor[x] >= 0) == 1
            batch.child[n], batch.first[n] = x, used
            for y in partners[:n_partners]:
                wanted = True
                for z in given:
                    wanted &= z != y
                df = child_df * (arity[y] - 1)
                if wanted and df > level.most_df:
                    unreliable += 1
                elif wanted and not (single and _stay_dependent(pairs.marginal, x, y, given[0], level, df)):
                    batch.pool[used] = y
                    used += 1
            if used > batch.first[n]:
                n += 1
                batch.start[n] = used + n
            _advance(walk, x)
        unfinished += walk.size[x] != DONE
    return n, unreliable, unfinished


@step
def _stay_dependent(marginal: Floats, x: int, y: int, z: int, level: Level, df: float) -> bool:
    """I(x; y) ≤ I(x; y, z) = I(x; z) + I(x; y | z), so a weak z cannot explain a strong pair. No need to count."""
    return bool(marginal[x, y] - min(marginal[x, z], marginal[y, z]) > critical_value(level, df) + 1)


@kernel
def record(pairs: Pairs, requests: Requests, evidence: Floats, numbered_from: int) -> bool:
    """Close the pairs that a test found independent, and return whether there were any. The surest test is kept."""
    test, closed = 0, False
    for request in range(len(requests.child)):
        x = requests.child[request]
        for i in range(requests.start[request + 1] - requests.start[request] - 1):
            y = requests.pool[requests.first[request] + i]
            if evidence[test] < pairs.weakest[x, y]:
                pairs.weakest[x, y] = pairs.weakest[y, x] = evidence[test]
                if evidence[test] <= 0:
                    pairs.open[x, y] = pairs.open[y, x] = False
                    pairs.witness[x, y] = pairs.witness[y, x] = numbered_from + request
                    closed = True
            test += 1
    return closed
