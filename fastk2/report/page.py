"""The report: one HTML page that needs no other file."""

import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

import fastk2
from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.graph.edges import Edge
from fastk2.names import Name
from fastk2.report import charts
from fastk2.report.pictures import Picture, draw
from fastk2.report.record import SavedResult, record_of
from fastk2.search.result import Result

MOST_CELLS = 2000
"""Of one variable's table. A larger one shows its commonest configurations."""

MOST_WEAK_EDGES = 500
"""The pairs that a bootstrap's table lists besides those of the consensus."""


class Row(NamedTuple):
    """One line of the table of edges."""

    parent: Name
    child: Name
    orientation: str
    numbers: list[float]
    in_graph: bool = True


def report(result: Result | SavedResult, command: Sequence[str] | None = None) -> str:
    """The page's text. A result from a file has no rows, and so no validation."""
    record, data = record_of(result, command), result.data if isinstance(result, Result) else None
    picture = draw(record)
    columns, rows = _edge_table(result, picture)
    position = record.dag.position
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        record=record,
        svg=Picture(picture.nodes, picture.strokes, "", picture.layout).svg,
        key=picture.caption.splitlines(),
        columns=columns,
        rows=rows,
        charts=_charts(record),
        frame=charts,
        command=record.command and shlex.join(record.command),
        graph={
            "variables": [_variable(record, name, data) for name in picture.nodes],
            "edges": [[position(stroke.parent), position(stroke.child), stroke.directed] for stroke in picture.strokes],
        },
        **_validation(result),
    )


def _variable(record: SavedResult, name: Name, data: Dataset | None) -> dict[str, Any]:
    """What the page shows when a variable is clicked."""
    parents, table = record.dag.parents(name), record.tables.get(name)
    shown: dict[str, Any] = {"name": str(name), "states": list(map(str, record.states[name])), "rows": None}
    if table is None:
        return shown
    rows = table.reshape(-1, table.shape[-1])
    counts = None if data is None else data.counts(name, parents).sum(axis=-1).ravel()
    commonest = np.arange(len(rows)) if counts is None else np.argsort(-counts, kind="stable")
    chosen = np.sort(commonest[: max(MOST_CELLS // rows.shape[1], 1)])
    return shown | {
        "parents": [record.dag.position(parent) for parent in parents],
        "configurations": len(rows),
        "given": np.column_stack(np.unravel_index(chosen, (*table.shape[:-1], 1)))[:, :-1].tolist(),
        "rows": rows[chosen].round(4).tolist(),
        "counts": None if counts is None else counts[chosen].tolist(),
    }


def _edge_table(result: Any, picture: Picture) -> tuple[list[str], list[Row]]:
    """The titles of the columns of numbers, and the rows, strongest first."""
    if result.method == "bootstrap":
        joined = {frozenset(edge) for edge in result.dag.edges}
        weak = [row for row in result.table() if frozenset(row[:2]) not in joined][:MOST_WEAK_EDGES]
        return ["Strength", "Direction"], [
            Row(row.parent, row.child, row.orientation, [row.strength, row.direction], frozenset(row[:2]) in joined)
            for row in [*result.dag.table(), *weak]
        ]
    edges = [(stroke.parent, stroke.child) for stroke in picture.strokes]
    columns: dict[str, list[float]] = {}
    if isinstance(result, Result) and not result.data.incomplete:
        columns["Score lost without it"] = _losses(result, edges)
    if hasattr(result, "strength"):
        columns["Share of runs"] = [result.strength(*edge) for edge in edges]
    rows = [
        Row(stroke.parent, stroke.child, stroke.kind, numbers)
        for stroke, *numbers in zip(picture.strokes, *columns.values(), strict=True)
    ]
    return list(columns), sorted(rows, key=lambda row: row.numbers, reverse=True)


def _losses(result: Result, edges: list[Edge]) -> list[float]:
    """How far the score falls when each edge alone is removed."""
    scorer, parents = fastk2.Scorer(result.data, result.criterion, backend="cpu", seed=result.seed), result.dag.parents
    edges = [(a, b) if a in parents(b) else (b, a) for a, b in edges]
    whole = scorer.local_many([(child, parents(child)) for _, child in edges])
    less = scorer.local_many([(child, [p for p in parents(child) if p != parent]) for parent, child in edges])
    return list((whole - less).tolist())


def _charts(record: SavedResult) -> list[charts.Chart]:
    """Scores that are not finite are text in a record, and are left out."""
    extras = record.extras()
    scores = [score for score in extras.get("scores") or () if not isinstance(score, str)]
    trace = [point for point in extras.get("trace") or () if not isinstance(point[1], str)]
    return ([charts.spread(scores)] if scores else []) + ([charts.climb(trace, record.seconds)] if trace else [])


def _validation(result: Result | SavedResult) -> dict[str, Any]:
    if not isinstance(result, Result):
        return {"findings": ["A saved result has no rows to check against. Use fastk2 validate."], "validation": None}
    try:
        validation = fastk2.validate(result.data, result, seed=result.seed, progress=False)
    except InputError as error:
        return {"findings": [f"The graph could not be validated. {error}"], "validation": None}
    return {"findings": validation.findings or ["Nothing looks wrong."], "validation": validation}
