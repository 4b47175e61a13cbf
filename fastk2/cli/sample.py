"""Draw rows from a network."""

import sys
from argparse import ArgumentParser, Namespace

import fastk2


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("network", metavar="NETWORK", help="a network file, or a result saved as .json")
    parser.add_argument("-n", "--rows", type=int, default=1000, metavar="N", help="how many rows (default: 1000)")
    parser.add_argument("--seed", type=int, default=0, metavar="K", help="the same seed gives the same rows")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: all cores)")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="a .csv, .tsv or .parquet file (default: standard output)"
    )


def run(chosen: Namespace) -> None:
    from fastk2.data.saving import check_table_path, write_text

    if chosen.output is not None:
        check_table_path(chosen.output)
    data = fastk2.read_network(chosen.network).sample(chosen.rows, chosen.seed, threads=chosen.threads)
    if chosen.output is None:
        write_text(data, sys.stdout)
    else:
        data.save(chosen.output)
