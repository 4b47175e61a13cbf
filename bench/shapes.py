"""Awkward shapes of data, through each feature and each way in, to find the slow corners. Linux only.

    python bench/shapes.py [PART ...] [--scale 10] [--features k2,pc]

`--scale` multiplies the rows. All on one thread, with at most 4 parents except for "ten parents".
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from features import FEATURES, Case, fastest_peer, ours
from harness import apart, as_frame, command_line, duration, header, peak_megabytes, race, row, times

import fastk2

PATIENCE = 60
"""Seconds, for each of fastk2's jobs."""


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


def cases(scale):
    tiny = Case(fastk2.Dataset(chained(5000, 12, 3, 0.6, np.random.default_rng(0)).T).codes.T, 2)
    for feature in FEATURES:  # so that the forks find the kernels loaded
        ours(feature, tiny)()
    return {name: Case(codes, limit) for name, codes, limit in shapes(scale)}


def peers(chosen):
    """Each cell is fastk2's time, and the fastest peer's over that. A peer is stopped once it is clearly slower."""
    table = cases(chosen.scale)
    header("", *table)
    row("Rows × columns", *("{:,} × {:,}".format(*case.codes.shape) for case in table.values()))
    for feature in chosen.features or FEATURES:
        cells = []
        for case in table.values():
            if (used := apart(partial(ours, feature, case), PATIENCE)) is None:
                cells.append(f"over {PATIENCE} s")
                continue
            patience = max(2 * used.seconds, 3)
            seconds, peer = fastest_peer(feature, case, patience)
            verdict = f"{times(seconds / used.seconds)} {peer}" if peer else f"> {times(patience / used.seconds)}"
            cells.append(duration(used.seconds) + (f", {verdict}" if seconds else ""))
        row(f"`{feature}`", *cells)


def growth(chosen):
    """Each cell is the time on ten times the rows over that on the usual ones, and the memory of the two."""
    usual, larger = cases(chosen.scale), cases(10 * chosen.scale)
    header("Ten times the rows", *usual)
    for feature in chosen.features or FEATURES:
        cells = []
        for name in usual:
            a = apart(partial(ours, feature, usual[name]), PATIENCE)
            b = a and apart(partial(ours, feature, larger[name]), PATIENCE)
            cell = b and f"{times(b.seconds / a.seconds)}, {a.megabytes:,.0f} → {b.megabytes:,.0f} MB"
            cells.append(cell or f"over {PATIENCE} s")
        row(f"`{feature}`", *cells)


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
    command_line(__doc__, peers, growth, interfaces)
