"""Measure how many families this machine scores a second."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from fastk2.cli import flags
from fastk2.cli.terminal import print_json, say
from fastk2.errors import InputError

if TYPE_CHECKING:
    from fastk2.data.dataset import Dataset

_ROW = "{:8}{:>8}  {:16}{:>8}{:>15}{:>15}"


def whole_numbers(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--score", action="append", metavar="S", help="a score, as often as you like (default: k2, bdeu and bic)")
    add("--parents", type=whole_numbers, metavar="N,N", help="numbers of parents (default: 0,1,2,3,4)")
    add("--threads", type=whole_numbers, metavar="N,N", help="numbers of CPU threads (default: 1 and all cores)")
    add("--backend", action="append", choices=["cpu", "gpu"], help="(default: the CPU, and the GPU if there is one)")
    add("--seconds", type=float, default=0.2, metavar="T", help="about how long each line takes (default: 0.2)")
    add("--seed", type=int, default=0, metavar="K", help="picks the families")
    flags.add_json(parser)
    flags.add_data(parser, optional=True)


def run(chosen: Namespace) -> None:
    from fastk2.experiments.speed import speeds
    from fastk2.scoring.backends import describe_gpu
    from fastk2_kernels.threads import available_cores

    data = _default_data(chosen) if chosen.file is None else flags.read_data(chosen)
    measured = speeds(
        data,
        chosen.score or ["k2", "bdeu", "bic"],
        chosen.parents or range(min(5, len(data.names))),
        chosen.backend or (["cpu"] if describe_gpu().startswith("none") else ["cpu", "gpu"]),
        chosen.threads or sorted({1, available_cores()}),
        chosen.seconds,
        chosen.seed,
    )
    if chosen.json:
        print_json({"rows": data.n_rows, "variables": len(data.names), "speeds": [row._asdict() for row in measured]})
        return
    where = chosen.file or "a random network"
    say(f"Families scored a second, on {data.n_rows:,} rows and {len(data.names):,} variables of {where}", "")
    say(_ROW.format("backend", "threads", "score", "parents", "alone", "as candidates"))
    for *settings, alone, together in measured:
        say(_ROW.format(*settings, f"{alone:,.0f}", "" if together is None else f"{together:,.0f}").rstrip())


def _default_data(chosen: Namespace) -> "Dataset":
    from fastk2.experiments.random_networks import random_network

    reading = ArgumentParser()
    flags.add_data(reading, optional=True)
    if unused := flags.given(chosen, *vars(reading.parse_args([]))):
        raise InputError(f"--{next(iter(unused)).replace('_', '-')} applies only with a FILE.")
    return random_network(37, 1.25, 3).sample(10_000)
