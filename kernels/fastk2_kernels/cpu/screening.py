"""Ruling candidates out by rough scores: in single precision, a vector of bits at a time, with a bound on the error.

That is about three times faster than looking terms up, and a search seldom keeps more than a few of the candidates.
"""

import math
from typing import Any

import numpy as np

from fastk2_kernels.contract import ALL, NEAR, NEAREST, Floats, Ints, Longs, Terms
from fastk2_kernels.cpu.lines import CELLS, LARGE_MARGINS, MARGINS, Family, list_of
from fastk2_kernels.cpu.packing import NO_BITS, Packed
from fastk2_kernels.cpu.records import WIDTH, Counts
from fastk2_kernels.cpu.simd import (
    INTS,
    add_to,
    as_floats,
    as_ints,
    largest_lane,
    load,
    load_like,
    to_floats,
    where_positive,
    zero_floats,
)
from fastk2_kernels.cpu.workspace import MOST_SCREENED, Workspace
from fastk2_kernels.jit import inline, integer, step
from fastk2_kernels.selection import bar_for

SHIFT = 0.315
"""From w = ½ up, lnΓ(w + ½) is w·ln(w + SHIFT) − w − SHIFT + ½·ln 2π within ERROR_A_CELL."""
ERROR_A_CELL = 0.002
ERROR_A_CASE = 1e-4
"""Times w: 6.5e−5 for the logarithm, and the rest for adding up _TOGETHER terms, if w is at most MOST_CASES."""
MOST_CASES = 1 << 23

_TOGETHER = 32
_FEWEST, _MOST_BITS_EACH = 6, 5
"""Fewer candidates, or wider ones, are scored exactly at once."""
_UNIT = math.log(2) / 2**23
_C0, _C1, _C2, _C3, _C4 = (c / _UNIT for c in (-1.04863269, 2.12802954, -1.46994461, 0.44718053, -0.05657205))
"""The polynomial that is nearest to ln m − (m − 1)·ln 2, for m from 1 to 2."""
_BIAS = round(127 * 2**23 - _C0)


@inline
def screen(
    packed: Packed,
    space: Workspace,
    record: Counts,
    family: Family,
    candidates: Ints,
    terms: Terms,
    request: int,
    own: float,
    bounds: Floats,
) -> float:
    """Return a bar. A candidate is not kept if its entry of `bounds` is at most that. Either may be NaN.

    `own` is the family's score. Candidates that have `space.marks` are in the family.
    """
    priors, kind, alike = terms.prior[request], terms.kind, True
    in_range = family.cases < MOST_CASES and record[WIDTH] < MOST_SCREENED and (family.likelihood or terms.divisor == 1)
    if terms.keep == ALL or len(candidates) < (3 * NEAREST if terms.keep == NEAR else _FEWEST) or not in_range:
        return np.nan
    for prior in priors:
        alike &= prior == priors[0]
    end, slack = 0, 0.0
    while end < len(candidates):  # take a run of candidates that have the same prior
        start, prior = end, priors[kind[candidates[end]]]
        end, low, high = (len(candidates), 0, integer(record[WIDTH])) if alike else (end, integer(record[WIDTH]), 0)
        while end < len(candidates) and priors[np.uint32(kind[np.uint32(candidates[end])])] == prior:
            first_bit, bits = packed.first_bit[candidates[end]], packed.arity[candidates[end]] - 1
            low, high = (low, high) if first_bit == NO_BITS else (min(low, first_bit), max(high, first_bit + bits))
            end += 1
        if end - start < max(_FEWEST, (high - low) // _MOST_BITS_EACH) or prior * family.states > MOST_CASES:
            for i in range(start, end):
                bounds[i] = np.nan
            continue
        sums, penalty = space.rough_sums, terms.penalty[request]
        base, error = _bound_bits(packed.spans, space.lines, record, family, prior, terms.divisor, low, high, sums)
        slack = max(slack, 2 * error)
        for i in range(start, end):
            candidate = np.uint32(candidates[np.uint64(i)])
            first_bit, bits = packed.first_bit[candidate], packed.arity[candidate] - 1
            if first_bit == NO_BITS or not bits or space.marks[candidate]:
                bounds[np.uint64(i)] = np.nan
                continue
            bound = base - penalty[np.uint32(kind[candidate])] + sums[np.uint32(first_bit)]
            for bit in range(1, bits):
                bound += sums[np.uint64(first_bit + bit)]
            bounds[np.uint64(i)] = bound
    return bar_for(terms.keep, terms.tie, own + slack, bounds, space.rough_sums) - slack


@step
def _bound_bits(
    spans: Ints,
    lines: Longs,
    record: Counts,
    family: Family,
    a: float,
    divisor: float,
    low: int,
    high: int,
    sums: Floats,
) -> tuple[float, float]:
    """Fill `sums[low:high]`. Return a base that, with the sums of its bits, bounds a candidate's terms from above.

    Also return the largest error. The terms are taken as f(x) + x, since x cancels between cells and margins.
    """
    for bit in range(low, high + INTS):
        sums[np.uint64(bit)] = 0.0
    base = a_state = error_a_state = 0.0
    widest = 0
    for kind in range(CELLS, LARGE_MARGINS + 1):
        own = lines[list_of(lines, kind)]
        singles = family.single_cells if kind == CELLS else family.single_margins if kind == MARGINS else 0
        prior, sign = (a * family.states, -1.0) if kind & MARGINS else (a, 1.0)
        shift = extra = offset = 0.0
        if prior and (len(own) or singles):
            shift, extra = prior - 0.5, SHIFT
            offset = 0.5 * math.log(2 * math.pi) - SHIFT - shift - math.lgamma(prior)
            base += sign * singles * (math.log(prior) + 1)
            a_state += sign * (len(own) // 2) * offset * (prior >= 1)
            error_a_state += len(own) // 2 * (ERROR_A_CELL + ERROR_A_CASE * (prior + 1) + 3e-6 * abs(offset))
        for first in range(0, len(own), 2 * _TOGETHER):
            some = own[first : first + 2 * _TOGETHER]
            for bit in range(low, high, INTS):
                span, columns = load(spans, bit), record[np.uint64(bit) :]
                most = largest_lane(span)
                if 0 < prior < 1:
                    total = _add_lines(columns, span, most, some, shift, extra, offset, True)
                else:
                    total = _add_lines(columns, span, most, some, shift, extra, offset, False)
                add_to(sums, bit, total * (sign * _UNIT / divisor))
                widest = max(widest, most)
    error = 2 * ERROR_A_CASE * family.cases / divisor + 1e-6 + 1e-12 * abs(base)
    for bit in range(low, high):
        sums[np.uint64(bit)] += a_state + error_a_state
    return base + a_state + error_a_state + error, error + (widest + 1) * error_a_state


@inline
def _add_lines(
    columns: Counts, span: Any, widest: int, lines: Longs, shift: float, extra: float, offset: float, masked: bool
) -> Any:
    """Each bit's terms in the lines. A variable's first bit also gets those of its first state.

    If the formula does not hold for a count of 0, the terms are `masked`, and the others get their `offset` here.
    """
    of_bits = of_rests = zero_floats()
    for line in range(0, len(lines), 2):
        row = lines[np.uint64(line)]
        counts = load_like(columns, row, span)
        rests = lines[np.uint64(line + 1)] - counts
        for state in range(1, widest):
            rests = rests - where_positive(span - state, load_like(columns, row + state, span))
        of_bits = of_bits + _rough_term(counts, shift, extra, offset, masked)
        of_rests = of_rests + _rough_term(rests, shift, extra, offset, masked)
    return of_bits + where_positive(span, of_rests)


@inline
def _rough_term(counts: Any, shift: float, extra: float, offset: float, masked: bool) -> Any:
    x = to_floats(counts)
    term = (x + shift) * rough_log(x + (shift + extra))
    return where_positive(counts, term + offset / _UNIT) if masked else term


@inline
def rough_log(x: Any) -> Any:
    """ln x in _UNITs, and finite at 0. A float's bits are its logarithm, but for a polynomial in its mantissa."""
    bits = as_ints(x)
    m = as_floats(bits & 0x007FFFFF | 0x3F800000)
    return (((m * _C4 + _C3) * m + _C2) * m + _C1) * m + to_floats(bits - _BIAS)
