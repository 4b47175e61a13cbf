"""Compare a learned graph with the true one."""

import dataclasses
from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.cli import flags
from fastk2.cli.terminal import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("learned", metavar="LEARNED", help="a graph, network or result file")
    parser.add_argument("truth", metavar="TRUTH", help="another")
    flags.add_json(parser)


def run(chosen: Namespace) -> None:
    from fastk2.graph.files import read_pair

    comparison = fastk2.compare(*read_pair(chosen.learned, chosen.truth))
    if chosen.json:
        print_json(dataclasses.asdict(comparison))
    else:
        say(*str(comparison).splitlines())
