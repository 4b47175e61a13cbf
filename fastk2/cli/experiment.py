"""Run a benchmark grid, or resume it."""

from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.cli import INTERRUPTED, flags
from fastk2.cli.search_flags import add_scheduler, executor_of
from fastk2.cli.terminal import note, print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("grid", metavar="GRID.toml", help="the data, sizes, seeds and methods to cross: see docs/experiments.md")
    add("-o", "--output", metavar="FOLDER", help="where the results go (default: GRID-results, beside the grid)")
    add("--format", choices=["csv", "parquet"], help="of the table of runs (default: csv)")
    add("--no-plots", dest="plots", action="store_false", help="write only the tables")
    add("--retry-failed", action="store_true", help="do again the runs that failed before")
    add("--time-limit", type=float, metavar="T", help="seconds, after which no further run starts")
    add("--no-progress", dest="progress", action="store_false", default=None, help="hide the progress bar")
    add_scheduler(parser)
    flags.add_json(parser)


def run(chosen: Namespace) -> int:
    options = flags.given(chosen, "output", "format", "plots", "retry_failed", "time_limit", "progress")
    with executor_of(chosen) as executor:
        result = fastk2.experiment(chosen.grid, executor=executor, **options)
    for line in result.notes:
        note(line)
    if chosen.json:
        counts = {"runs": len(result.runs), "new": result.new, "failed": len(result.failed), "left": result.left}
        print_json({**counts, "files": list(map(str, result.files)), "summary": result.summary})
    else:
        say(*result.lines())
    return INTERRUPTED if result.interrupted else 0
