"""Print the versions, the threads and the GPU found."""

import platform
from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.cli import flags
from fastk2.cli.terminal import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_json(parser)


def run(chosen: Namespace) -> None:
    import llvmlite.binding
    import numba
    import numpy as np

    from fastk2.scoring.backends import describe_gpu
    from fastk2_kernels.threads import available_cores

    facts = {
        "fastk2": fastk2.__version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "Numba": numba.__version__,
        "CPU": f"{platform.machine()}, compiled for {numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()}",
        "threads": available_cores(),
        "GPU": describe_gpu(),
    }
    if chosen.json:
        print_json(facts)
    else:
        say(*(f"{name:8}{value}" for name, value in facts.items()))
