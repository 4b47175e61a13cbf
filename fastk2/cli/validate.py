"""Check graphs, or a learner, against a table."""

import functools
from argparse import ArgumentParser, Namespace
from typing import Any

import fastk2
from fastk2.cli import flags
from fastk2.cli.search_flags import add_search, search_options
from fastk2.cli.terminal import print_json, say
from fastk2.errors import InputError

_SHARED = ("score", "significance", "seed", "threads", "backend", "progress")
"""The flags that steer the checks. Any other flag of a search asks for a learner."""

_TESTING = ("pc", "sgs", "tpda", "markov_network", "mmhc")


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    add = parser.add_argument_group("checking").add_argument
    add("--folds", type=int, metavar="K", help="for the held-out likelihood (default: 10)")
    add("--rebin", metavar="RULE", help="the other binning that edges should survive (default: one more bin)")
    add("--rows-per-df", type=float, metavar="F", help="the rows that a test needs a degree of freedom (default: 1)")
    add_search(parser)
    flags.add_data(parser)
    graphs = parser.add_argument(
        "graphs",
        metavar="GRAPH",
        nargs="+",
        default=[],
        help="graph or network files, or edges such as 'a->b,c->d'. With none, or with --method or another flag of "
        "the search, a learner is checked too, and run anew in each fold",
    )
    graphs.required = False  # with nargs="*", argparse would take no graph that follows a flag


def run(chosen: Namespace) -> None:
    data = flags.read_data(chosen)
    subjects: list[Any] = [flags.read_graph(text, data) for text in chosen.graphs]
    labels = [text if 0 < len(text) <= 40 else f"Graph {number}" for number, text in enumerate(chosen.graphs, 1)]
    options = search_options(chosen, data)
    if "time_limit" in options:
        raise InputError("validate takes no --time-limit: folds cut short could not be compared. Use fewer --folds.")
    if not subjects or options.keys() - _SHARED:
        if options.get("method") not in _TESTING:
            options.pop("significance", None)
        subjects.append(functools.partial(fastk2.learn, **{**options, "progress": False}))
        labels.append(options.get("method", "learn"))
    checks = flags.given(chosen, "folds", "rebin", "rows_per_df", *_SHARED)
    validation = fastk2.validate(data, *subjects, labels=labels, **checks)
    if chosen.json:
        print_json(validation.as_json())
    else:
        say(*validation.lines())
