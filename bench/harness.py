"""What the benchmarks share: data from the standard networks, timing in turns, and tables."""

import argparse
import ctypes
import importlib.util
import math
import multiprocessing
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastk2


def installed(package):
    return importlib.util.find_spec(package) is not None


def network_path(name):
    """A standard network from pgmpy's wheel, or any network file."""
    if Path(name).is_file():
        return Path(name)
    if not installed("pgmpy"):
        raise SystemExit("The standard networks come from pgmpy's wheel. Install it with: pip install '.[bench]'")
    return Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models" / f"{name}.bif.gz"


def sample(name, rows, seed=1):
    """Rows × columns of uint8 codes, with the columns shuffled and no state unused, and the true `Dag` over 0, 1, …"""
    network = fastk2.read_network(network_path(name))
    drawn = network.sample(rows, seed)
    shuffle = np.random.default_rng(seed).permutation(len(drawn.names))
    number = {drawn.names[old]: new for new, old in enumerate(shuffle)}
    truth = fastk2.Dag(range(len(number)), [(number[a], number[b]) for a, b in network.dag.edges])
    return fastk2.Dataset(drawn.codes[shuffle].T).codes.T, truth


def as_frame(codes):
    """The codes as the peers want them: a pandas frame of categoricals, named v0, v1, …"""
    import pandas as pd

    labels = [pd.Index([f"s{state}" for state in range(int(column.max()) + 1)], object) for column in codes.T]
    return pd.DataFrame({f"v{i}": pd.Categorical.from_codes(codes[:, i], labels[i]) for i in range(len(labels))})


def pyagrum_learner(codes):
    """pyAgrum's learner on one thread. It has read the table, and keeps no score from one search to the next."""
    import pyagrum

    learner = pyagrum.BNLearner(as_frame(codes))
    learner.setNumberOfThreads(1)
    return learner


def race(jobs, budget=2.0, turns=15):
    """Run each of {name: function} in turns, until it has used `budget` seconds. Return {name: (best time, result)}.

    A first run may compile, so there is always a second one unless the first took over ten budgets.
    """
    best, spent = dict.fromkeys(jobs, (math.inf, None)), dict.fromkeys(jobs, 0.0)
    for turn in range(turns):
        for name, job in jobs.items():
            if spent[name] < (10 * budget if turn == 1 else budget):
                start = time.perf_counter()
                result = job()
                seconds = time.perf_counter() - start
                best[name] = min(best[name][0], seconds), result
                spent[name] = seconds if turn < 2 else spent[name] + seconds
    return best


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """At the peak, beyond what the process held before."""


def apart(prepare, patience):
    """Time the function that `prepare()` returns, in a fork. Linux only.

    The result is None if a run takes over `patience` seconds, or preparing takes ten more than that.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def measure():
        signal.setitimer(signal.ITIMER_REAL, patience + 10)
        job = prepare()
        ctypes.CDLL(None).malloc_trim(0)  # or the job would reuse freed pages unseen
        Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
        before = _peak()

        def limited():
            signal.setitimer(signal.ITIMER_REAL, patience)
            job()

        sender.send(Usage(race({0: limited}, 0.3)[0][0], _peak() - before))

    process = multiprocessing.get_context("fork").Process(target=measure)
    process.start()
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        raise SystemExit(f"A timed job ended with status {process.exitcode}.")
    return receiver.recv() if receiver.poll() else None


def _peak():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def peak_megabytes(code):
    """The peak memory of a process that imports fastk2 and runs `code`. Linux only."""
    script = f"import fastk2\n{code}\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return int(subprocess.check_output([sys.executable, "-c", script]).split()[-1]) * 1024 / 1e6


def command_line(description, *parts):
    """Run the parts that the command line names, or all of them. Each gets the parsed arguments."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(by_name)} (default: all)")
    flags = {
        "--seed": {"type": int, "default": 1, "help": "of the samples"},
        "--networks": {"type": lambda names: names.split(","), "default": [], "help": "in place of the usual ones"},
        "--features": {"type": lambda names: names.split(","), "default": [], "help": "only these"},
        "--tables": {"type": Path, "nargs": "+", "default": []},
        "--scale": {"type": float, "default": 1.0, "help": "the share of the work to do"},
    }
    for flag in filter(description.__contains__, flags):
        parser.add_argument(flag, **flags[flag])
    chosen = parser.parse_args()
    if set(chosen.parts) - by_name.keys():
        parser.error(f"choose from {', '.join(by_name)}")
    for name in chosen.parts or by_name:
        by_name[name](chosen)


def header(*titles):
    """Start a Markdown table."""
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def duration(seconds):
    if seconds is None:
        return "skipped"
    scale, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def times(ratio):
    return "" if ratio is None else f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"


def mean_ratio(ratios):
    """The geometric mean of those that were measured."""
    measured = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(measured) if measured else None
