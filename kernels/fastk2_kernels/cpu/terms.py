"""f(a, x), the one formula behind every score, in fixed point and remembered for small counts."""

import math
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Longs
from fastk2_kernels.cpu.simd import seldom
from fastk2_kernels.jit import inline, step

SMALL = 1 << 16
"""The terms of counts below this are remembered."""

_TABLES = 64
_APART = SMALL + 264  # so that the small counts of several tables do not crowd the same sets of the cache
_SLOTS = 256
_UNKNOWN = 1
"""A term that really is 1 in fixed point is merely computed each time."""
_SERIES_FROM = 16.0
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)

# A table's row of `Memo.about`. The last row describes the whole memo.
_PRIOR, _LOG_GAMMA, _SCALE, _DIVISOR, _CLEARED = range(5)
_USED = _CLEARED


class Memo(NamedTuple):
    """One table of f(a, x) for each recent a. An entry is computed when it is first needed."""

    values: Longs
    """Tables × counts, flat. A table is known by where it starts."""
    about: Floats
    slots: Longs
    """A hash table from a to its table's number."""


def new_memo() -> Memo:
    return Memo(np.empty(_TABLES * _APART, np.int64), np.zeros((_TABLES + 1, 5)), np.empty(_SLOTS, np.int64))


@step
def prepare(memo: Memo, scale: float, divisor: float) -> None:
    """Give up the tables unless they are for these settings."""
    whole = memo.about[_TABLES]
    if whole[_SCALE] != scale or whole[_DIVISOR] != divisor:
        whole[_SCALE], whole[_DIVISOR], whole[_USED] = scale, divisor, _TABLES


@step
def tables_for(memo: Memo, a: float, b: float, largest: int) -> tuple[int, int]:
    """The tables for two priors, ready for counts up to `largest`. Those returned earlier may be given up."""
    if memo.about[_TABLES, _USED] > _TABLES - 2:
        memo.about[_TABLES, _USED] = 0
        for slot in range(_SLOTS):
            memo.slots[slot] = -1
    return _table_for(memo, a, largest), _table_for(memo, b, largest)


@inline
def _table_for(memo: Memo, prior: float, largest: int) -> int:
    slot = np.float64(prior).view(np.int64) * 0x2545F4914F6CDD1D >> 56 & _SLOTS - 1
    while memo.slots[slot] >= 0 and memo.about[memo.slots[slot], _PRIOR] != prior:
        slot = slot + 1 & _SLOTS - 1
    if memo.slots[slot] < 0:
        whole = memo.about[_TABLES]
        memo.slots[slot] = whole[_USED]
        whole[_USED] += 1
        new = memo.about[memo.slots[slot]]
        new[_PRIOR], new[_SCALE], new[_DIVISOR], new[_CLEARED] = prior, whole[_SCALE], whole[_DIVISOR], 0
        new[_LOG_GAMMA] = math.lgamma(prior) if prior else 0.0
    number: int = memo.slots[slot]
    needed = min(largest + 2, SMALL)
    if memo.about[number, _CLEARED] < needed:
        for count in range(int(memo.about[number, _CLEARED]), needed):
            memo.values[np.uint64(number * _APART + count)] = _UNKNOWN
        memo.about[number, _CLEARED] = needed
    return number * _APART


@inline
def small_term(memo: Memo, table: int, count: int) -> int:
    """f(a, `count`) in fixed point, for a count below SMALL."""
    value: int = memo.values[np.uint64(table + count)]
    if seldom(value == _UNKNOWN):
        value = memo.values[np.uint64(table + count)] = _compute(memo.about, table, count)
    return value


@inline
def term(memo: Memo, table: int, count: int) -> int:
    """f(a, `count`) in fixed point."""
    return small_term(memo, table, count) if count < SMALL else _compute(memo.about, table, count)


@step
def _compute(about: Floats, table: int, count: int) -> int:
    own = about[np.uint64(table) // np.uint64(_APART)]
    return int(np.rint(_formula(own[_PRIOR], own[_LOG_GAMMA], count / own[_DIVISOR]) * own[_SCALE]))


@step
def _formula(a: float, log_gamma_a: float, x: float) -> float:
    if x == 0:
        return 0.0
    if a == 0:
        return x * math.log(x)
    z = a + x
    if z < _SERIES_FROM:
        return math.lgamma(z) - log_gamma_a
    if a < 256:
        return (z - 0.5) * math.log(z) - z + _HALF_LOG_TWO_PI + _stirling(z) - log_gamma_a
    # The two series are subtracted on paper: as numbers, they would cancel to noise for a large a.
    return (a - 0.5) * math.log1p(x / a) + x * math.log(z) - x + _stirling(z) - _stirling(a)


@step
def _stirling(z: float) -> float:
    """What lnΓ(z) has beyond (z − ½)·ln z − z + ½·ln 2π."""
    u = 1 / z
    v = u * u
    return u * (1 / 12 - v * (1 / 360 - v * (1 / 1260 - v * (1 / 1680 - v * (1 / 1188)))))
