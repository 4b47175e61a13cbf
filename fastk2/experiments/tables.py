"""An experiment's rows and its summary, and their files."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastk2.experiments.grid_file import Run
from fastk2.graph.formats import spreadsheet_text
from fastk2.output import replacing
from fastk2.running.journal import Record

FORMATS = ("csv", "parquet")

COLUMNS = {
    "data": "string",
    "variables": "int64",
    "rows": "int64",
    "seed": "int64",
    "method": "string",
    "options": "string",
    "backend": "string",
    "threads": "int64",
    "criterion": "string",
    "score": "double",
    **dict.fromkeys(["edges", "shd", "missing", "extra", "misoriented"], "int64"),
    **dict.fromkeys(["precision", "recall", "f1", "held_out_loglik", "seconds"], "double"),
    "families_scored": "int64",
    "cut_short": "bool",
    **dict.fromkeys(["error", "backend_used", "version", "machine", "run"], "string"),
}
"""The columns of every row, with their Arrow types. One for each option of the grid's methods follows `options`."""

_GROUP = ("data", "method", "options", "backend", "rows")
_MEANS = ("score", "shd", "missing", "extra", "precision", "recall", "held_out_loglik", "seconds", "families_scored")


def tidy_rows(runs: Sequence[Run], records: dict[str, Record]) -> list[Record]:
    """A row for each run that has ended. All have the same keys."""
    contenders = dict.fromkeys(run.contender for run in runs)
    names = sorted({name for contender in contenders for name in contender.options} - {"threads"})
    options = {c: {f"option_{name}": c.shown.get(name) for name in names} for c in contenders}
    fixed = list(COLUMNS)
    place = fixed.index("options") + 1
    blank = dict.fromkeys([*fixed[:place], *(f"option_{name}" for name in names), *fixed[place:]])
    rows = []
    for run in runs:
        if (record := records.get(run.key)) is not None:
            row = {**blank, **record, **options[run.contender]}
            row["data"], row["rows"], row["seed"], row["backend"] = run.source.name, run.rows, run.seed, run.backend
            row["method"], row["options"] = run.contender.name, run.contender.options_text
            rows.append(row if len(row) == len(blank) else {key: row[key] for key in blank})
    return rows


def summarise(rows: Sequence[Record]) -> list[Record]:
    """The means over the seeds, without the runs that failed."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for row in rows:
        groups.setdefault((row["data"], row["method"], row["options"], row["backend"], row["rows"]), []).append(row)
    ranks = {name: rank for rank, name in enumerate(dict.fromkeys(group[0] for group in groups))}
    summary = []
    for group in sorted(groups, key=lambda group: (ranks[group[0]], group[-1])):
        good = [row for row in groups[group] if row["error"] is None]
        line = dict(zip(_GROUP, group, strict=True))
        line |= {key: good[0][key] if good else None for key in ("variables", "criterion")}
        line |= {"runs": len(groups[group]), "failed": len(groups[group]) - len(good)}
        line["cut_short"] = sum(row["cut_short"] for row in good)
        for key in _MEANS:
            values = [row[key] for row in good if row[key] is not None]
            line[key] = mean = sum(values) / len(values) if values else None
            if key in ("shd", "seconds"):
                spread = sum((value - mean) ** 2 for value in values)
                line[f"{key}_sd"] = math.sqrt(spread / (len(values) - 1)) if len(values) > 1 else None
        summary.append(line)
    return summary


def summary_lines(summary: Sequence[Record]) -> list[str]:
    """The summary as an aligned table, without the columns that have nothing to say."""
    numbers = {"rows": ",", "runs": ",", "failed": ",", "cut_short": ",", "score": ",.1f", "shd": ".1f"}
    numbers |= {"missing": ".1f", "extra": ".1f", "precision": ".3f", "recall": ".3f", "held_out_loglik": ".4f"}
    columns = []
    for key, form in {**dict.fromkeys([*_GROUP[:-1], "criterion"], ""), **numbers, "seconds": ".3g"}.items():
        values = [line[key] for line in summary]
        if set(values) <= {None, "", "auto"} or (key in ("failed", "cut_short") and not any(values)):
            continue
        cells = [key, *("" if value is None else format(value, form) for value in values)]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if form else cell.ljust(width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def write_table(rows: Sequence[Record], path: Path) -> None:
    """Write rows that have the same keys, as .csv or .parquet."""
    with replacing(path) as draft:
        if path.suffix == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet

            schema = pa.schema([(key, pa.type_for_alias(COLUMNS.get(key, "string"))) for key in rows[0]])
            pyarrow.parquet.write_table(pa.Table.from_pylist(rows, schema), draft)
            return
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(rows[0])
            writer.writerows(zip(*map(_cells, zip(*(row.values() for row in rows), strict=True)), strict=True))


def _cells(column: tuple[Any, ...]) -> Sequence[Any]:
    guarded = {text: safe for text in set(column) if type(text) is str and (safe := spreadsheet_text(text)) != text}
    return [guarded.get(cell, cell) for cell in column] if guarded else column
