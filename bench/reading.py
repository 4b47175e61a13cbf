"""How fast, and in how much memory, tables become a Dataset.

python bench/reading.py [PART ...] [--scale 0.01]
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
from harness import command_line, duration, header, peak_megabytes, race, row

import fastk2

LABELS = ["ZERO", "LOW", "NORMAL", "HIGH"]


def chain(rows, columns, seed=0):
    """Codes in which each column mostly copies the one before it, and the same as a frame of categoricals."""
    random = np.random.default_rng(seed)
    codes = random.integers(len(LABELS), size=(rows, columns))
    for i in range(1, columns):
        codes[:, i] = np.where(random.random(rows) < 0.7, codes[:, i - 1], codes[:, i])
    return codes, pd.DataFrame({f"v{i}": pd.Categorical.from_codes(column, LABELS) for i, column in enumerate(codes.T)})


def speed(chosen):
    header(
        "`Dataset`", "From CSV", "PyArrow", "Polars", "Over the faster", "From categoricals", "From int64", "Over that"
    )
    for rows, columns in (int(1_000_000 * chosen.scale), 37), (int(20_000 * chosen.scale), 724):
        with tempfile.TemporaryDirectory() as folder:
            path, (codes, frame) = Path(folder, "table.csv"), chain(rows, columns)
            pyarrow.csv.write_csv(pyarrow.table(frame), path, pyarrow.csv.WriteOptions(quoting_style="none"))
            jobs = [partial(read, path) for read in (fastk2.Dataset, pyarrow.csv.read_csv, pl.read_csv)]
            jobs += [partial(fastk2.Dataset, table) for table in (frame, codes)]
            best = [seconds for seconds, _ in race(dict(enumerate(jobs)), 4).values()]
        files, memory = f"{best[0] / min(best[1:3]):.2f}×", f"{best[3] / best[4]:.2f}×"
        row(f"{rows:,} × {columns}", *map(duration, best[:3]), files, *map(duration, best[3:]), memory)


def memory(chosen):
    rows = int(100_000 * chosen.scale)
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        for seed in range(100):
            options = pyarrow.csv.WriteOptions(include_header=not seed, quoting_style="none")
            pyarrow.csv.write_csv(pyarrow.table(chain(rows, 37, seed)[1]), file, options)
        file.flush()
        peak = peak_megabytes(f"fastk2.learn({file.name!r})")
    print(f"\n`learn` on a CSV of {100 * rows:,} × 37 peaks at {peak:,.0f} MB.")


if __name__ == "__main__":
    command_line(__doc__, speed, memory)
