"""Choosing cut points for measurements.

Each method sees a column as its sorted distinct values and their counts, and returns *ends*: for every bin but the
last, the position of its largest value.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastk2.data.cells import DATES
from fastk2.data.column import Column, Cuts, objects
from fastk2.errors import InputError
from fastk2_kernels.contract import Floats, Longs

HARTEMINK_START = 20
"""Hartemink's method starts from this many bins of equal frequency, or five times the bins asked for."""
_MOST_CELLS = 50_000_000


def equal_frequency(counts: Longs, bins: int) -> list[int]:
    """Bins of nearly equal weight. A value that fills more than one bin's share gets a bin of its own."""
    held = np.flatnonzero(counts)
    counts = counts[held]
    if len(counts) <= bins:
        return [int(end) for end in held[:-1]]
    edges = {0, len(counts)}
    alone: list[int] = []
    rest = int(counts.sum())
    for value in np.argsort(-counts, kind="stable")[: bins - 1].tolist():
        if int(counts[value]) * (bins - len(alone)) <= rest or len(edges | {value, value + 1}) > bins + 1:
            break
        edges |= {value, value + 1}
        alone.append(value)
        rest -= int(counts[value])
    runs = list(itertools.pairwise(sorted(edges)))
    weight = np.array([counts[start:stop].sum() for start, stop in runs])
    room = np.array([stop - start for start, stop in runs])
    shares = np.ones(len(runs), int)
    for _ in range(bins - len(runs)):
        shares[np.argmax(np.where(shares < room, weight / shares, -1))] += 1
    ends = [start + end for (start, stop), n in zip(runs, shares, strict=True) for end in _even(counts[start:stop], n)]
    return [int(end) for end in held[ends[:-1]]]


def _even(counts: Longs, bins: int) -> list[int]:
    """The ends of all a run's bins. Each takes its share of what is left, and leaves a value for each later one."""
    total = np.cumsum(counts)
    ends, start, used = [], 0, 0
    for left in range(bins, 0, -1):
        end = start + int(np.argmin(np.abs(total[start : len(total) - left + 1] - used - (total[-1] - used) / left)))
        ends.append(end)
        start, used = end + 1, total[end]
    return ends


def equal_width(column: Column, counts: Longs, bins: int) -> Cuts:
    """Cuts at equal steps over the finite values. A bin that would be empty joins the one above it."""
    values = _axis(column.values)[counts > 0]
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        return cuts_at(column, equal_frequency(counts, bins))
    steps = np.linspace(finite[0], finite[-1], bins + 1)[1:-1]
    ends, first = np.unique(np.searchsorted(values, steps, side="right") - 1, return_index=True)
    if column.values.dtype == DATES:
        return cuts_at(column, np.flatnonzero(counts)[ends].tolist())
    inner = ends < len(values) - 1
    pairs = zip(steps[first][inner], ends[inner], strict=True)
    return [_short(step, values[end], values[end + 1], digits=6) for step, end in pairs]


def fayyad_irani(table: Longs) -> list[int]:
    """Split where the target's entropy falls most, for as long as the description gets shorter (Fayyad and Irani 1993).

    `table` is values × target states. The first split is always made, so that a column never becomes constant.
    """
    held = np.flatnonzero(table.sum(axis=1))
    ends: list[int] = []
    waiting = [(0, len(held))]
    while waiting:
        start, stop = waiting.pop()
        if stop - start < 2:
            continue
        below = np.cumsum(table[held[start:stop]], axis=0)
        whole = below[-1]
        best = int(np.argmin(_cost(below[:-1]) + _cost(whole - below[:-1])))
        parts = np.array([whole, below[best], whole - below[best]])
        cost, classes = _cost(parts), np.count_nonzero(parts, axis=1)
        spread = classes * cost / parts.sum(axis=1)
        price = math.log(whole.sum() - 1) + math.log(3 ** int(classes[0]) - 2) - spread[0] + spread[1] + spread[2]
        pays = cost[0] - cost[1] - cost[2] > price
        if pays or not ends:
            ends.append(int(held[start + best]))
        if pays:
            waiting += [(start, start + best + 1), (start + best + 1, stop)]
    return sorted(ends)


def hartemink(columns: Sequence[Column], bins: Sequence[int], others: Sequence[Column], weights: Longs | None) -> Any:
    """Start from fine bins, and merge the neighbours that lose least mutual information with all other columns.

    The columns take turns, one merge each (Hartemink 2001). Returns each column's ends.
    """
    ends = [
        equal_frequency(column.counts(weights), max(HARTEMINK_START, 5 * wanted))
        for column, wanted in zip(columns, bins, strict=True)
    ]
    fine = [binned(column, cuts_at(column, found)) for column, found in zip(columns, ends, strict=True)]
    everyone = [*fine, *others]
    starts = np.cumsum([0, *(len(column.values) for column in everyone)])
    _check_size(starts[len(fine)] * starts[-1], "Hartemink's method")
    # One table holds every pair: a row for each fine bin, and a column for each fine bin or state.
    joint = np.block([[cross_table(one, other, weights) for other in everyone] for one in fine])
    alive = [list(range(start, stop)) for start, stop in itertools.pairwise(starts[: len(fine) + 1])]
    while turn := [i for i, wanted in enumerate(bins) if len(alive[i]) > wanted]:
        for i in turn:
            rows = joint[alive[i]]
            rows[:, starts[i] : starts[i + 1]] = 0
            apart, merged = (_block_cost(table, starts) for table in (rows, rows[:-1] + rows[1:]))
            # Among equal losses, as when there is no other column, the lightest pair merges.
            weight = joint[alive[i], starts[i] : starts[i + 1]].sum(axis=1)
            best = np.lexsort((weight[:-1] + weight[1:], np.round(merged - apart[:-1] - apart[1:], 6)))[0]
            kept, gone = alive[i][best], alive[i].pop(best + 1)
            for side in (joint, joint.T):
                side[kept] += side[gone]
                side[gone] = 0
            del ends[i][best]
    return ends


def cross_table(one: Column, other: Column, weights: Longs | None) -> Longs:
    """Count the rows by the values of two columns, leaving out those that lack either."""
    shape = (len(one.values) + 1, len(other.values) + 1)
    _check_size(shape[0] * shape[1], f"Binning {one.name!r} against {other.name!r}")
    cells = (one.codes.astype(np.intp) + 1) * shape[1] + other.codes + 1
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)[1:, 1:].astype(np.int64)


def _check_size(cells: int, job: str) -> None:
    if cells > _MOST_CELLS:
        raise InputError(
            f"{job} needs a table of {cells:,} cells, and the limit is {_MOST_CELLS:,}. "
            "Use discretize='frequency' (--discretize), or fewer columns."
        )


def _x_log_x(counts: Longs) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


def _cost(table: Longs) -> Floats:
    """Each row's total times its entropy."""
    return np.asarray(_x_log_x(table.sum(axis=-1)) - _x_log_x(table).sum(axis=-1))


def _block_cost(table: Longs, starts: Longs) -> Floats:
    """`_cost` added up over blocks of columns."""
    totals = np.add.reduceat(table, starts[:-1], axis=1)
    return np.asarray(_x_log_x(totals).sum(axis=1) - _x_log_x(table).sum(axis=1))


def cuts_at(column: Column, ends: Sequence[int]) -> Cuts:
    """Cut points that are short to read, each at or just above the largest value of its bin."""
    values = column.values
    if values.dtype == DATES:
        return [str(np.datetime_as_string(values[end], unit="auto")) for end in ends]
    return [_short(values[end].item(), values[end].item(), values[end + 1].item(), digits=4) for end in ends]


def _short(near: float, low: float, high: float, digits: int) -> float:
    """A number of few digits, close to `near`, that is at least `low` and below `high`."""
    if isinstance(near, int):
        return near
    if low == -math.inf:
        return math.floor(min(high, 0)) - 1
    for precision in range(digits, 18):
        for guess in (near, near + abs(near) * 0.5 * 10.0 ** (1 - precision)):
            if low <= (cut := float(f"{guess:.{precision}g}")) < high:
                return cut
    return low


def _axis(values: Any) -> Floats:
    return np.asarray(values.astype(np.int64) if values.dtype == DATES else values, float)


def bin_labels(cuts: Cuts) -> list[str]:
    """Labels such as <=5, (5, 10] and >10."""
    texts = [str(cut).removesuffix(".0") for cut in cuts]
    if not texts:
        return ["all"]
    return [f"<={texts[0]}", *(f"({low}, {high}]" for low, high in itertools.pairwise(texts)), f">{texts[-1]}"]


def binned(column: Column, cuts: Cuts) -> Column:
    """Replace a cleaned column's measurements by their bins."""
    dated = column.values.dtype == DATES
    if cuts and len(column.values) and dated != isinstance(cuts[0], str):
        raise InputError(
            f"Column {column.name!r} holds {'dates' if dated else 'numbers'}, so it cannot be cut at {cuts[0]!r}. "
            "Give cut points of the same kind in discretize= (--discretize)."
        )
    positions = np.searchsorted(np.array(cuts, DATES if dated else None), column.values) if len(column.values) else []
    return replace(column.recoded(objects(bin_labels(cuts)), positions), declared=True, cuts=cuts)
