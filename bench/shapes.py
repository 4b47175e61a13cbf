"""Awkward shapes of data, through each learner and each way in, to find the slow corners.

    python bench/shapes.py [PART ...] [--scale 10]

`--scale` multiplies the rows. All on one thread, with at most 4 parents except for "ten parents".
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from baseline import Baseline
from harness import as_frame, command_line, duration, header, peak_megabytes, race, row, times

import fastk2


def chained(rows, columns, states, copied, random):
    """Each column copies one of the five before it with this probability."""
    codes = random.integers(states, size=(columns, rows), dtype=np.uint8)
    for i in range(1, columns):
        codes[i] = np.where(random.random(rows) < copied, codes[random.integers(max(i - 5, 0), i)], codes[i])
    return codes


def shapes(scale):
    """Each shape's name, its rows × columns of codes in a causal order, and its limit on parents."""
    random, rows = np.random.default_rng(0), int(10_000 * scale)
    causes = random.integers(2, size=(20, 10 * rows), dtype=np.uint8)
    tables = {
        "100 rows": chained(rows // 100, 50, 3, 0.7, random),
        "5,000 columns": chained(rows // 5, 5000, 2, 0.6, random),
        "100 states": chained(5 * rows, 30, 100, 0.5, random),
        "sparse rows": (chained(2 * rows, 500, 200, 0.5, random) == 0).view(np.uint8),
        "near copies": causes[0, :rows] ^ (random.random((100, rows)) < 0.01),
        "ten parents": np.vstack([causes, *(causes[i : i + 10].sum(axis=0, dtype=np.uint8) > 5 for i in range(10))]),
    }
    for name, codes in tables.items():
        yield name, fastk2.Dataset(codes.T).codes.T, 10 if name == "ten parents" else 4


def learners(chosen):
    methods = ["hill_climb", "tabu", "order_search", "mmhc"]
    header("Shape", "Rows × columns", "`k2`", "Over the C baseline", *(f"`{method}`" for method in methods))
    for name, codes, limit in shapes(chosen.scale):
        order, options = list(range(codes.shape[1])), {"max_parents": limit, "threads": 1, "progress": False}
        jobs = {method: partial(fastk2.learn, codes, method=method, **options) for method in methods}
        jobs["k2"] = partial(fastk2.k2, codes, order, **options)
        jobs["C"] = lambda codes=codes, order=order, limit=limit: Baseline(codes).k2(order, limit)
        best = {job: seconds for job, (seconds, _) in race(jobs, 0.3).items()}
        cells = duration(best["k2"]), times(best["C"] / best["k2"]), *(duration(best[method]) for method in methods)
        row(name, "{:,} × {:,}".format(*codes.shape), *cells)


def interfaces(chosen):
    header("`hill_climb`", "Array", "Data frame", "CSV", "Command line", "Its peak memory")
    for name, codes, limit in shapes(chosen.scale):
        with tempfile.TemporaryDirectory() as folder:
            path, frame = Path(folder, "table.csv"), as_frame(codes)
            frame.to_csv(path, index=False)
            words = ["learn", str(path), "--method=hill_climb", f"--max-parents={limit}", "--threads=1", "--header"]
            jobs = [partial(fastk2.hill_climb, data, max_parents=limit, threads=1) for data in (codes, frame)]
            jobs.append(
                lambda p=path, u=limit: fastk2.hill_climb(fastk2.Dataset(p, header=True), max_parents=u, threads=1)
            )
            jobs.append(
                partial(subprocess.run, [sys.executable, "-m", "fastk2", *words], check=True, capture_output=True)
            )
            best = race(dict(enumerate(jobs)), 0.5).values()
            peak = peak_megabytes(f"import fastk2.cli; fastk2.cli.main({words})")
        row(name, *(duration(seconds) for seconds, _ in best), f"{peak:,.0f} MB")


if __name__ == "__main__":
    command_line(__doc__, learners, interfaces)
