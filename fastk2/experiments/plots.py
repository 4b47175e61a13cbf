"""Plots of accuracy and time against size. Only this file needs matplotlib."""

import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from fastk2.output import replacing
from fastk2.running.journal import Record

_TITLES = {"shd": "SHD", "held_out_loglik": "held-out log-likelihood a row", "score": "score", "seconds": "seconds"}
_MARKERS = "osD^vP*X"
_WIDTH, _HEIGHT, _LEGEND_LINE = 4.8, 3.6, 0.22
"""Inches."""
_STYLE = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "fastk2"}


def plot(summary: Sequence[Record], measures: Sequence[str], path: Path) -> None:
    """Draw a panel for each set of data and a line for each method. A panel shows the first measure that it has."""
    size, panels = _panels([line for line in summary if line["failed"] < line["runs"]])
    labels = list(dict.fromkeys(_label(line) for lines in panels.values() for line in lines))
    across = min(len(panels), 3)
    down, legend = math.ceil(len(panels) / across), _LEGEND_LINE * (len(labels) + 1)
    width, height = max(_WIDTH * across, 0.085 * max(map(len, labels)) + 1), _HEIGHT * down + legend
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(), replacing(path) as draft:  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text
        figure, handles = Figure(figsize=(width, height)), {}
        for place, (title, lines) in enumerate(panels.items()):
            left, top = _WIDTH * (place % across), height - _HEIGHT * (place // across)
            box = (
                (left + 1) / width,
                (top - _HEIGHT + 0.55) / height,
                (_WIDTH - 1.25) / width,
                (_HEIGHT - 0.95) / height,
            )
            axes = figure.add_axes(box)
            measure = next(key for key in measures if any(line[key] is not None for line in lines))
            for number, label in enumerate(labels):
                own = [line for line in lines if _label(line) == label and line[measure] is not None]
                if points := sorted((line[size], line[measure]) for line in own):
                    style = f"C{number % 10}{_MARKERS[number % len(_MARKERS)]}-"
                    handles[label] = axes.plot(*zip(*points, strict=True), style, markersize=4)[0]
            axes.set(xscale="log", xlabel=size, ylabel=_TITLES[measure])
            axes.set_title(_printable(title), fontsize=10, y=1)
            ticks = sorted({line[size] for line in lines})
            ticks = ticks[:: math.ceil(len(ticks) / 5)]
            axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
            if measure == "seconds":
                axes.set_yscale("log")
                low, high = axes.get_ylim()
                axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
                axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            for axis in axes.xaxis, axes.yaxis:
                axis.set_minor_locator(NullLocator())
            axes.grid(alpha=0.3)
        figure.legend(list(handles.values()), list(map(_printable, handles)), loc="lower left", frameon=False)
        figure.savefig(draft, metadata={"Date": None})


def _panels(summary: Sequence[Record]) -> tuple[str, dict[str, list[Record]]]:
    """Size is the number of rows, unless no data has several and the number of variables is what varies."""
    by_data: dict[str, list[Record]] = {}
    by_rest: dict[str, list[Record]] = {}
    for line in summary:
        by_data.setdefault(line["data"], []).append(line)
        by_rest.setdefault(f"{re.sub(r' variables=[0-9]+', '', line['data'])}, {line['rows']:,} rows", []).append(line)
    several_sizes = any(len({line["rows"] for line in lines}) > 1 for lines in by_data.values())
    return ("rows", by_data) if several_sizes or len(by_rest) == len(by_data) else ("variables", by_rest)


def _label(line: Record) -> str:
    return " ".join(filter(None, [line["method"], line["options"], line["backend"] != "auto" and line["backend"]]))


def _printable(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)
