"""Long jobs: two workers against one, where scaling ends, a grid's overhead, and memory.

python bench/scaling.py [workers] [estimate] [overhead] [memory] [parquet] [--scale 0.01]

The memory figures need Linux. The Parquet file takes about 1 GB of the temporary folder.
"""

import contextlib
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from distributed import Client, LocalCluster
from harness import command_line, duration, header, network_path, peak_megabytes, race, row, times

import fastk2
from fastk2.experiments.grid_file import read_grid
from fastk2.experiments.trials import Trials
from fastk2.search.chunks import CHUNK_SECONDS

ALARM = network_path("alarm")
LOAD = f"network = fastk2.read_network({str(ALARM)!r}); order = network.dag.topological_order(); "


@contextlib.contextmanager
def cluster(workers):
    """One-thread worker processes, with the scheduler in this process."""
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}, "silence_logs": 50}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **quiet) as local,
        Client(local) as client,
    ):
        yield client


def timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def jobs():
    """{name: (function of n and the executor, a small n)}"""
    network = fastk2.read_network(ALARM)
    data, order = network.sample(10_000), network.dag.topological_order()
    return {
        "bootstrap of K2": (lambda n, client: fastk2.bootstrap(data, n, order=order, executor=client), 1_000),
        "restarts": (lambda n, client: fastk2.restarts(data, n, executor=client), 100_000),
    }


def workers(chosen):
    header("alarm, 10,000 rows", "n", "one worker", "two workers", "speed-up (target 1.7×)")
    for name, (job, small) in jobs().items():
        with cluster(1) as client:
            job(small // 10, client)
            n = int(small * 40 * chosen.scale / timed(lambda job=job, small=small: job(small, client))[0]) + 1
            while (one := timed(lambda job=job, n=n: job(n, client)))[0] < 30 * chosen.scale:
                n = int(n * 40 * chosen.scale / one[0])
        with cluster(2) as client:
            job(small // 10, client)
            two = timed(lambda job=job, n=n: job(n, client))
        assert one[1].extras() == two[1].extras()
        row(name, f"{n:,}", duration(one[0]), duration(two[0]), f"{one[0] / two[0]:.2f}×")


def estimate(chosen):
    """The caller and the scheduler are serial, so scaling ends where their time for a task fills a task's length."""
    header("alarm, 10,000 rows", "tasks", "a task's length", "caller and scheduler, a task", "estimated most workers")
    for name, (job, small) in jobs().items():
        with cluster(1) as client:
            job(small // 10, client)
            n = int(small * 10 * chosen.scale / timed(lambda job=job, small=small: job(small, client))[0]) + 1
            before, start = finished_tasks(client), time.process_time()
            seconds = timed(lambda job=job, n=n: job(n, client))[0]
            serial, tasks = time.process_time() - start, finished_tasks(client) - before
            start = time.process_time()
            time.sleep(seconds)
            serial -= time.process_time() - start  # heartbeats and monitors, which do not grow with the tasks
        each = max(serial, 1e-6) / tasks
        row(name, tasks, duration(seconds / tasks), duration(each), f"{CHUNK_SECONDS / each:,.0f}")
    size = len(pickle.dumps(fastk2.read_network(ALARM).sample(10_000)))
    print(
        f"\nAn estimate, not a measurement: {CHUNK_SECONDS} s a task over its serial cost. The data is {size:,} bytes."
    )


def finished_tasks(client):
    return client.run_on_scheduler(
        lambda dask_scheduler: sum(prefix.state_counts["memory"] for prefix in dask_scheduler.task_prefixes.values())
    )


def overhead(chosen):
    """A grid against bare loops, with everything imported. A run is all that goes into its row, SHD included."""
    network, n = fastk2.read_network(ALARM), max(int(1000 * chosen.scale), 1)
    order, test = network.dag.topological_order(), network.sample(1000, 2**40)
    grid = {"data": network, "rows": 1000, "seeds": n, "threads": 1, "methods": {"method": "k2", "order": "true"}}

    def learn(seed):
        return fastk2.k2(network.sample(1000, seed, threads=1), order, threads=1)

    def measure(seed):
        result = learn(seed)
        return fastk2.compare(result, network), result.dag.fit(result.data).log_likelihood(test)

    def experiment(plots):
        with tempfile.TemporaryDirectory() as folder:
            assert not fastk2.experiment(grid, folder, plots=plots, progress=False).failed

    trials = Trials(read_grid(grid).runs, 1)
    loops = {
        "the runs themselves": lambda number: trials([number]),
        "public calls for the same row": measure,
        "only sampling and learning": learn,
    }
    contest = {name: lambda run=run: all(map(run, range(n))) for name, run in loops.items()}
    best = race(contest | {"grid": lambda: experiment(False), "grid with plots": lambda: experiment(True)}, 10, 5)
    header(f"{n:,} runs of K2 on 1,000 rows of alarm", "time", *(f"over {name}" for name in loops))
    for name, (seconds, _) in best.items():
        row(name, duration(seconds), *(f"{seconds / best[loop][0] - 1:+.0%}" for loop in loops))
    clock = "import time; start = time.perf_counter(); import matplotlib.figure; print(time.perf_counter() - start)"
    loading = float(subprocess.run([sys.executable, "-c", clock], check=True, stdout=subprocess.PIPE).stdout)
    print(f"\nThe target is under +20%. Plots also import matplotlib, which takes {duration(loading)} once a process.")


def memory(chosen):
    header("alarm, 10,000 rows", "n", "peak at n/10", "peak at n", "growth")
    for name, n, keywords in [("restarts", 100_000, ""), ("bootstrap", 10_000, "order=order")]:
        n, call = int(n * chosen.scale), f"fastk2.{name}(network.sample(10_000), {{}}, progress=False, {keywords})"
        _, few, many = (
            peak_megabytes(LOAD + call.format(count)) for count in (2, max(n // 10, 1), n)
        )  # the first compiles
        row(name, f"{n:,}", f"{few:,.0f} MB", f"{many:,.0f} MB", times(many / few))


def parquet(chosen):
    network, rows, piece = fastk2.read_network(ALARM), int(100_000_000 * chosen.scale), 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        path, writer = Path(folder, "alarm.parquet"), None
        for start in range(0, rows, piece):
            data = network.sample(min(piece, rows - start), start)
            labelled = zip(data.names, data.codes, data.states.values(), strict=True)
            table = pa.table({name: pa.DictionaryArray.from_arrays(c.view("i1"), s) for name, c, s in labelled})
            writer = writer or pyarrow.parquet.ParquetWriter(path, table.schema)
            writer.write_table(table)
        writer.close()
        peak = peak_megabytes(LOAD + f"fastk2.k2({str(path)!r}, order, progress=False)")
    print(f"\nK2 on {rows:,} rows × 37 from Parquet: a peak of {peak / 1000:.2f} GB (target 12 GB)")


if __name__ == "__main__":
    command_line(__doc__, workers, estimate, overhead, memory, parquet)
