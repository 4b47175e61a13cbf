"""Write local scores for GOBNILP or BLIP."""

from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.cli import flags
from fastk2.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="the .jkl file to write")
    add("--max-parents", type=int, metavar="U", help="the largest parent sets to score (default: no limit)")
    add("--prune", action="store_true", help="leave out the sets that score no better than one of their subsets")
    add("--positions", action="store_true", help="write 0, 1, 2, … in place of the names, as BLIP requires")
    add("--no-progress", dest="progress", action="store_false", default=None, help="hide the progress bar")
    flags.add_engine(parser)
    flags.add_data(parser)


def run(chosen: Namespace) -> None:
    from fastk2.report.local_scores import check_jkl_path

    check_jkl_path(chosen.output)
    options = flags.given(chosen, "max_parents", "prune", "positions", "progress") | flags.engine_options(chosen)
    written = fastk2.save_local_scores(flags.read_data(chosen), chosen.output, **options)
    say(f"Wrote {written:,} local scores to {chosen.output}.")
