"""How fast, and in how much memory, tables become a Dataset.

python bench/reading.py [--scale 0.01]
"""

import argparse
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

from fastk2.data.dataset import Dataset

LABELS = ["ZERO", "LOW", "NORMAL", "HIGH"]
SHAPES = [(1_000_000, 37), (20_000, 724)]
LARGE = (10_000_000, 37)
LEARN = """
import re, sys, pathlib, fastk2
fastk2.learn(sys.argv[1], progress=False)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def sample(rows: int, columns: int) -> np.ndarray:
    """Codes in which each column mostly copies the one before it."""
    random = np.random.default_rng(0)
    codes = random.integers(len(LABELS), size=(rows, columns))
    for i in range(1, columns):
        codes[:, i] = np.where(random.random(rows) < 0.7, codes[:, i - 1], codes[:, i])
    return codes


def labelled(codes: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({f"v{i}": pd.Categorical.from_codes(column, LABELS) for i, column in enumerate(codes.T)})


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def compare(rows: int, columns: int, path: Path) -> None:
    codes = sample(rows, columns)
    frame = labelled(codes)
    pyarrow.csv.write_csv(pyarrow.table(frame), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    ours, arrow, polars = (
        seconds(lambda read=read: read(path)) for read in (Dataset, pyarrow.csv.read_csv, pl.read_csv)
    )
    from_frame, from_array = seconds(lambda: Dataset(frame)), seconds(lambda: Dataset(codes))
    ratio = ours / min(arrow, polars)
    print(f"{rows:,} × {columns}")
    print(f"  CSV {ours:.3f} s, PyArrow {arrow:.3f} s, Polars {polars:.3f} s: {ratio:.2f}× (target 1.5×)")
    print(f"  categoricals {from_frame:.4f} s, array {from_array:.4f} s: {from_frame / from_array:.2f}× (target 2×)")


def peak_memory(rows: int, columns: int, path: Path) -> None:
    """Learn from a large file in a process of its own. Linux only."""
    header, _, body = labelled(sample(rows // 100, columns)).to_csv(index=False).partition("\n")
    with path.open("w") as file:
        file.writelines([header, "\n", *[body] * 100])
    kilobytes = int(subprocess.run([sys.executable, "-c", LEARN, path], check=True, stdout=subprocess.PIPE).stdout)
    print(f"{rows:,} × {columns}: learned from CSV in {kilobytes * 1024 / 1e9:.2f} GB (target 2 GB)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the rows to use")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for rows, columns in SHAPES:
            compare(int(rows * scale), columns, path)
        peak_memory(int(LARGE[0] * scale), LARGE[1], path)


if __name__ == "__main__":
    main()
