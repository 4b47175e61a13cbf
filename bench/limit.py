"""How close the counting kernel comes to reading its bytes and doing nothing else, on one thread.

    python bench/limit.py

Each of 512 binary variables is expanded with all as candidates. A row is then 64 bytes, and half of the rows are read.
The time includes everything from the requests to the scores.
"""

from functools import partial

import numba
import numpy as np
from harness import header, race, row

import fastk2
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import expansions

VARIABLES = 512


@numba.njit
def read_all(words, times):
    seen = 0
    for turn in range(times):
        for i in range(len(words)):
            seen ^= words[i]
        seen += turn
    return seen


def expand(engine, requests):
    engine.reweight(None)  # which forgets all counts
    engine.scores(requests)


def main():
    header("Packed rows", "Counting reads", "A bare loop over them reads", "Cells counted", "Rows × candidates scored")
    for rows in 8192, 131_072, 2_097_152:
        data = fastk2.Dataset(np.random.default_rng(0).integers(2, size=(VARIABLES, rows), dtype=np.uint8).T)
        engine = Engine(data, fastk2.scores.K2(), backend="cpu")
        requests = expansions([(child, ()) for child in range(256)], range(VARIABLES))
        jobs = partial(expand, engine, requests), partial(read_all, np.ones(8 * rows, np.int64), 128)
        ours, bare = (128 * rows * 64 / seconds for seconds, _ in race(dict(enumerate(jobs))).values())
        rates = (
            f"{ours / 1e9:.0f} GB/s",
            f"{bare / 1e9:.0f} GB/s",
            *(f"{ours * n / 1e9:,.0f} billion/s" for n in (8, 16)),
        )
        row(f"{rows * 64 / 2**20:g} MB", *rates)


if __name__ == "__main__":
    main()
