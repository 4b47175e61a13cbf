"""Learn a network from a table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fastk2
from fastk2.cli import INTERRUPTED, flags
from fastk2.cli.search_flags import add_scheduler, add_search, executor_of, search_options
from fastk2.cli.terminal import print_json, say
from fastk2.errors import InputError

if TYPE_CHECKING:
    from fastk2.data.dataset import Dataset
    from fastk2.search.result import Result


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUT",
        help="a file to write, as often as you like. Its extension picks the format: .html (a report), .svg, .png, "
        ".json (the whole result), .bif, .xmlbif, .net, .xdsl, .dot, .graphml, .csv or .txt",
    )
    flags.add_json(parser)
    add_search(parser)
    add = parser.add_argument_group("how sure each edge is").add_argument
    add("--bootstrap", type=int, metavar="N", help="learn from N resamples, and give their consensus")
    add("--resample", choices=["replace", "half"], help="with replacement (the default), or half of the rows")
    add("--min-strength", metavar="T", help="the least strength of an edge in the consensus, or auto (default: 0.5)")
    add_scheduler(parser)
    parser.add_argument("--checkpoint", metavar="FILE", help="keep finished restarts or replicates here, and resume")
    flags.add_data(parser)


def run(chosen: Namespace) -> int:
    from fastk2.report.saving import check_output

    for path in chosen.output:
        check_output(path, source=chosen.file)
    if chosen.bootstrap is None and (unused := flags.given(chosen, "resample", "min_strength")):
        raise InputError(f"--{next(iter(unused)).replace('_', '-')} applies only with --bootstrap N.")
    data = flags.read_data(chosen)
    options = search_options(chosen, data)
    _check_long_job(chosen, options, data)
    result: Result
    with executor_of(chosen) as executor:
        options |= flags.given(chosen, "checkpoint") | ({} if executor is None else {"executor": executor})
        if chosen.bootstrap is None:
            result = fastk2.learn(data, **options)
        else:
            options |= flags.given(chosen, "resample") | _min_strength(chosen.min_strength)
            result = fastk2.bootstrap(data, chosen.bootstrap, **options)
    try:
        if chosen.json:
            print_json(_as_json(result))
        else:
            say(*result.summary(), "", *result.edge_lines())
    finally:  # even if nobody reads the output any more
        _save(result, chosen)
    return INTERRUPTED if result.interrupted else 0


def _check_long_job(chosen: Namespace, options: dict[str, Any], data: "Dataset") -> None:
    from fastk2.search.learn import choose

    if not (asked := flags.given(chosen, "scheduler", "checkpoint")):
        return
    learner = choose(options.get("method"), options.get("order"), options, bool(data.incomplete))[0]
    if chosen.bootstrap is None and learner != "restarts":
        raise InputError(f"--{next(iter(asked))} applies only to --bootstrap N, and to K2's --restarts N or --orders.")
    if chosen.checkpoint and Path(chosen.checkpoint).resolve() in [Path(path).resolve() for path in chosen.output]:
        raise InputError(f"{chosen.checkpoint} cannot be both the checkpoint and an output. Choose another name.")


def _save(result: "Result", chosen: Namespace) -> None:
    """Write every output that can be written, then report the others."""
    failures = []
    for path in chosen.output:
        try:
            result.save(path, command=chosen.command_line)
        except InputError as error:
            failures.append(str(error) if path in str(error) else f"Cannot write {path}: {error}")
    if failures:
        raise InputError("\n".join(failures))


def _min_strength(text: str | None) -> dict[str, Any]:
    try:
        return {} if text is None else {"min_strength": float(text)}
    except ValueError:
        return {"min_strength": text}


def _as_json(result: "Result") -> dict[str, Any]:
    return {
        "nodes": result.dag.nodes,
        "edges": result.dag.edges,
        "open_edges": result.open_edges,
        "score": result.score,
        "criterion": str(result.criterion),
        "method": result.method,
        "rows": result.data.n_rows,
        "seed": result.seed,
        "backend": result.backend,
        "seconds": result.seconds,
        "cut_short": result.cut_short,
        "at_limit": result.at_limit,
        "notes": result.notes,
        **result.extras(),
    }
