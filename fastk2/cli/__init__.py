"""The command line. A command is a module with `add_arguments` and `run`, which imports Numba only once it runs."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

import fastk2
from fastk2.errors import InputError

COMMANDS = ("learn", "score", "compare", "validate", "sample", "draw", "jkl", "experiment", "speed", "info")

BAD_INPUT = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    chosen = _parser().parse_args(arguments)
    chosen.command_line = ["fastk2", *arguments]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from fastk2.progress import announce_compilation
        from fastk2_kernels.jit import compilation

        compilation.on_first = announce_compilation
        status: int = chosen.run(chosen) or 0
        sys.stdout.flush()
    except InputError as error:
        print(f"fastk2: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("fastk2: Stopped by Ctrl-C.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastk2", description="Learn the structure of discrete Bayesian networks.")
    parser.add_argument("--version", action="version", version=f"fastk2 {fastk2.__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"fastk2.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
