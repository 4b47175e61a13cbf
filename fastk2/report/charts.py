"""The report's small charts, as the coordinates that its template draws."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

LEFT, RIGHT, TOP, BOTTOM = 84, 520, 12, 190
"""The edges of the plotting area."""


class Chart(NamedTuple):
    title: str
    remark: str
    path: str
    """The `d` of an SVG path."""
    filled: bool
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def spread(scores: Sequence[float]) -> Chart:
    """A histogram of the runs' scores."""
    counts, edges = np.histogram(np.round(scores, 3), bins=min(max(len(scores) // 4, 5), 30))
    x, x_ticks = _axis(edges[0], edges[-1], LEFT, RIGHT)
    y, y_ticks = _axis(0, max(counts.max(), 3), BOTTOM, TOP)
    bins = zip(counts, pairwise(edges), strict=True)
    bars = (f"M{x(a) + 0.5},{BOTTOM}V{y(n)}H{x(b) - 0.5}V{BOTTOM}Z" for n, (a, b) in bins)
    remark = (
        f"{len(scores):,} runs: the best scored {max(scores):,.1f}, the median {np.median(scores):,.1f} "
        f"and the worst {min(scores):,.1f}."
    )
    return Chart("Spread of the restarts", remark, "".join(bars), True, "score (higher is better)", x_ticks, y_ticks)


def climb(trace: Sequence[Sequence[float]], seconds: float) -> Chart:
    """The best score so far, against time."""
    trace = trace[1:] if len(trace) > 2 else trace  # the start is so far below the rest that it would flatten them
    times, scores = zip(*trace, strict=True)
    x, x_ticks = _axis(0, max(seconds, *times), LEFT, RIGHT)
    y, y_ticks = _axis(min(scores), max(scores), BOTTOM, TOP)
    steps = "".join(f"H{x(time)}V{y(score)}" for time, score in trace)
    remark = f"The best score came after {times[scores.index(max(scores))]:.2g} s of {seconds:.2g} s."
    path = f"M{x(times[0])},{y(scores[0])}{steps}H{RIGHT}"
    return Chart("Trace of the search", remark, path, False, "seconds", x_ticks, y_ticks)


def _axis(low: float, high: float, start: int, end: int) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """The function that places a value, and three to five round ticks."""
    if high - low < 1e-6:
        low, high = low - 1, high + 1
    power = int(np.floor(np.log10((high - low) / 5)))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power * 5 > high - low)
    decimals = max(-int(np.floor(np.log10(step) + 1e-9)), 0)

    def place(value: float) -> float:
        return round(float(start + (value - low) / (high - low) * (end - start)), 1)

    ticks = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0
    return place, [(place(tick), f"{tick:,.{decimals}f}") for tick in ticks]
