"""Reading BIF and sampling, on one thread, beside pgmpy and pyAgrum. A peer that is not installed is skipped.

python bench/network_files.py [PART ...] [--networks alarm,win95pts]
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

from harness import command_line, duration, header, installed, network_path, race, row, times

from fastk2 import read_network

NETWORKS = ["asia", "child", "alarm", "hepar2", "andes", "barley", "munin1", "link"]
ROWS = 10_000


def fastk2_jobs(path, rows):
    return partial(read_network, path), partial(read_network(path).sample, rows, threads=1)


def pgmpy_jobs(path, rows):
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling

    sampler = BayesianModelSampling(read_network(path).to_pgmpy())
    return lambda: BIFReader(str(path)).get_model(), partial(sampler.forward_sample, rows, seed=0, show_progress=False)


def pyagrum_jobs(path, rows):
    import pyagrum

    model = read_network(path).to_pyagrum()
    return partial(pyagrum.loadBN, str(path)), lambda: pyagrum.BNDatabaseGenerator(model).drawSamples(rows)


def speed(chosen):
    warnings.simplefilter("ignore")
    peers = {name: jobs for name, jobs in [("pgmpy", pgmpy_jobs), ("pyAgrum", pyagrum_jobs)] if installed(name.lower())}
    header("Network", "Reading", *peers, f"Sampling {ROWS:,} rows", *peers)
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen.networks or NETWORKS:
            path, cells = Path(folder, "network.bif"), []
            read_network(network_path(name)).save(path)  # pyAgrum refuses some labels of the originals
            for jobs in zip(*(tool(path, ROWS) for tool in (fastk2_jobs, *peers.values())), strict=True):
                ours, *theirs = (seconds for seconds, _ in race(dict(enumerate(jobs)), 0.3).values())
                cells += [duration(ours), *(times(seconds / ours) for seconds in theirs)]
            row(name, *cells)


if __name__ == "__main__":
    command_line(__doc__, speed)
