"""Time reading BIF and sampling, on one thread, beside pgmpy and pyAgrum.

The targets: at least 5 times pgmpy's speed, and no slower than pyAgrum. The networks come from pgmpy's wheel.
"""

import argparse
import importlib.util
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from fastk2.network.files import read_network


def seconds(work, repeats):
    """The fastest of up to `repeats` runs. One that takes over a second is not repeated."""
    times = []
    while len(times) < repeats and min(times, default=0) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def fastk2_jobs(path, rows):
    network = read_network(path)
    network.sample(1)  # loads the kernel
    return partial(read_network, path), partial(network.sample, rows, threads=1)


def pgmpy_jobs(path, rows):
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling

    sampler = BayesianModelSampling(read_network(path).to_pgmpy())
    return lambda: BIFReader(str(path)).get_model(), partial(sampler.forward_sample, rows, seed=0, show_progress=False)


def pyagrum_jobs(path, rows):
    import pyagrum

    model = read_network(path).to_pyagrum()
    return partial(pyagrum.loadBN, str(path)), lambda: pyagrum.BNDatabaseGenerator(model).drawSamples(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", default=["alarm", "hepar2", "andes", "barley", "munin1", "link"])
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    pgmpy = importlib.util.find_spec("pgmpy")
    if pgmpy is None:
        raise SystemExit("The networks come from pgmpy. Install it with: pip install pgmpy")
    tools = {"fastk2": fastk2_jobs, "pgmpy": pgmpy_jobs, "pyagrum": pyagrum_jobs}
    if importlib.util.find_spec("pyagrum") is None:
        print("pyagrum: skipped, not installed")
        del tools["pyagrum"]

    print(f"| Network | Job | {' | '.join(tools)} |\n|---|---|{'---|' * len(tools)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in options.networks:
            # Written again by fastk2, because pyAgrum refuses some labels of the originals.
            packed = next(Path(pgmpy.origin).parent.rglob(f"{name}.bif.gz"))
            path = Path(folder, f"{name}.bif")
            read_network(packed).save(path)
            jobs = zip(*(tool(path, options.rows) for tool in tools.values()), strict=True)
            for job, works in zip(["read", f"sample {options.rows:,}"], jobs, strict=True):
                ours, *peers = (seconds(work, options.repeats) for work in works)
                cells = [f"{ours * 1e3:.1f} ms", *(f"{peer * 1e3:.1f} ms ({peer / ours:.1f}×)" for peer in peers)]
                print(f"| {name} | {job} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
