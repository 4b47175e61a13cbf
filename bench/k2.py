"""K2, restarts, the bootstrap and single scores beside their peers. A peer that is not installed is skipped.

    python bench/k2.py [PART ...] [--seed N] [--networks alarm,win95pts]

Both sides start from the same array, so encoding and packing are part of fastk2's time. The Python peers get their own
kind of table, made beforehand. All have one thread unless a column says otherwise.
"""

import logging
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings

import bnlearn
import numpy as np
from baseline import Baseline
from harness import (
    as_frame,
    command_line,
    duration,
    header,
    installed,
    mean_ratio,
    peak_megabytes,
    pyagrum_learner,
    race,
    row,
    sample,
    times,
)

import fastk2

LIMIT = 4
OPTIONS = {"score": "k2", "max_parents": LIMIT, "backend": "cpu", "progress": False}
K2_CASES = [
    *[("alarm", 10_000), ("alarm", 100_000), ("alarm", 1_000_000), ("hepar2", 100_000), ("hailfinder", 100_000)],
    *[("barley", 100_000), ("andes", 10_000), ("pigs", 10_000), ("link", 20_000), ("munin1", 50_000)],
]


def ordered(name, rows, seed):
    """Codes, column by column, and a true order."""
    codes, truth = sample(name, rows, seed)
    return np.asfortranarray(codes), truth.topological_order()


def against_baseline(title, cases, chosen, sides):
    """`sides(codes, order)` gives the baseline's function, and fastk2's function of an array and the threads."""
    header(title, "Rows", "C baseline", "fastk2", "Ratio", "From row-major int64", "Two threads over one")
    ratios = []
    for name, rows in [(name, cases[0][1]) for name in chosen.networks] or cases:
        codes, order = ordered(name, rows, chosen.seed)
        wide, (theirs, ours) = np.ascontiguousarray(codes, np.int64), sides(codes, order)
        jobs = {"one": (codes, 1), "wide": (wide, 1), "two": (codes, 2)}
        best = race({"C": theirs} | {key: lambda job=job, ours=ours: ours(*job) for key, job in jobs.items()})
        (baseline, expected), (seconds, result) = best["C"], best["one"]
        if expected and not (math.isclose(result.score, expected[0]) and set(result.dag.edges) == expected[1]):
            raise SystemExit(f"{title} on {name} disagrees with the baseline.")
        ratios.append(baseline / seconds)
        others = times(baseline / best["wide"][0]), f"{seconds / best['two'][0]:.2f}×"
        row(name, f"{rows:,}", duration(baseline), duration(seconds), times(ratios[-1]), *others)
    row("Geometric mean", "", "", "", times(mean_ratio(ratios)), "", "")


def k2(chosen):
    def sides(codes, order):
        return lambda: Baseline(codes).k2(order, LIMIT), lambda data, n: fastk2.k2(data, order, threads=n, **OPTIONS)

    against_baseline("`k2`", K2_CASES, chosen, sides)


def restarts(chosen):
    def sides(codes, order):
        orders = np.random.default_rng(0).permuted([order] * 500, axis=1).tolist()

        def theirs():
            baseline = Baseline(codes)
            return max((baseline.k2(order, LIMIT) for order in orders), key=lambda run: run[0])

        return theirs, lambda data, threads: fastk2.restarts(data, orders=orders, threads=threads, **OPTIONS)

    against_baseline("500 `restarts`", [("alarm", 10_000), ("hepar2", 10_000), ("insurance", 100_000)], chosen, sides)


def bootstrap(chosen):
    def sides(codes, order):
        def theirs():
            for rows in np.random.default_rng(0).integers(len(codes), size=(100, len(codes))):
                Baseline(codes.T.take(rows, axis=1).T).k2(order, LIMIT)

        return theirs, lambda data, threads: fastk2.bootstrap(data, 100, order=order, threads=threads, **OPTIONS)

    against_baseline("100 replicates", [("alarm", 10_000), ("hepar2", 20_000), ("andes", 5_000)], chosen, sides)


def pyagrum_seconds(codes, order):
    learner = pyagrum_learner(codes)
    learner.useK2(order).useScoreK2().useNoPrior().setMaxIndegree(LIMIT)
    return race({0: learner.learnDAG}, 1)[0][0]


def pgmpy_seconds(codes, order):
    """pgmpy has no K2 search, so this is K2's loop over its score."""
    from pgmpy.estimators import K2

    local, start = K2(as_frame(codes)).local_score, time.perf_counter()
    for place, child in enumerate(order):
        family, best, others = [], local(f"v{child}", ()), [f"v{v}" for v in order[:place]]
        while others and len(family) < LIMIT:
            score, parent = max((local(f"v{child}", (*family, other)), other) for other in others)
            if score <= best:
                break
            best, family, others = score, [*family, parent], [other for other in others if other != parent]
    return time.perf_counter() - start


def bnlearn_seconds(codes, order):
    """Nor has bnlearn. Its hill climbing, held to the order, does nearly the same."""
    names = ", ".join(f'"v{variable}"' for variable in order)
    return bnlearn.run(f'hc(data, score="k2", maxp={LIMIT}, blacklist=ordering2blacklist(c({names})))', codes).seconds


def peers(chosen):
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    tools = {
        "pyAgrum": installed("pyagrum") and pyagrum_seconds,
        "bnlearn": bnlearn.available() and bnlearn_seconds,
        "pgmpy": installed("pgmpy") and pgmpy_seconds,
    }
    header("`k2`", "Rows", "fastk2", *tools)
    ratios = {tool: [] for tool in tools}
    for name in chosen.networks or ["alarm", "hepar2"]:
        for rows in 10_000, 100_000, 1_000_000:
            codes, order = ordered(name, rows, chosen.seed)
            ours = race({0: lambda codes=codes, order=order: fastk2.k2(codes, order, threads=1, **OPTIONS)})[0][0]
            for tool, seconds in tools.items():
                timed = seconds and (tool != "pgmpy" or rows < 1_000_000)
                ratios[tool].append(seconds(codes, order) / ours if timed else None)
            row(name, f"{rows:,}", duration(ours), *(times(found[-1]) or "skipped" for found in ratios.values()))
    row("Geometric mean", "", "", *(times(mean_ratio(found)) for found in ratios.values()))


def local(chosen):
    header("`Scorer.local`, uncached, on alarm", "Parents", "fastk2", "PyBNesian", "Ratio")
    for rows in 1000, 10_000, 1_000_000:
        frame, random = as_frame(sample("alarm", rows, chosen.seed)[0]), np.random.default_rng(0)
        for size in 0, 2, 4:
            families = [(v[0], v[1 : 1 + size]) for v in (random.permutation(list(frame)).tolist() for _ in range(100))]
            ours = fastk2.Scorer(frame, "bic", cache=False, threads=1).local
            jobs = {"ours": lambda ours=ours, families=families: [ours(*family) for family in families]}
            if installed("pybnesian"):
                import pybnesian

                peer = pybnesian.BIC(frame), pybnesian.DiscreteBN(list(frame))
                jobs["theirs"] = lambda peer=peer, families=families: [
                    peer[0].local_score(peer[1], *f) for f in families
                ]
            best = {side: seconds / 100 for side, (seconds, _) in race(jobs, 0.5).items()}
            theirs = best.get("theirs")
            row(
                f"{rows:,} rows",
                size,
                duration(best["ours"]),
                duration(theirs),
                times(theirs and theirs / best["ours"]),
            )


def growth(chosen):
    header("`k2` on alarm, row-major int64", "Time", "Memory beyond the array")
    codes, order = ordered("alarm", 10_000_000, chosen.seed)
    with tempfile.TemporaryDirectory() as folder:
        for rows in 1_000_000, 10_000_000:
            array, path = np.ascontiguousarray(codes[:rows], np.int64), f"{folder}/rows.npy"
            seconds = race({0: lambda array=array: fastk2.k2(array, order, threads=1, **OPTIONS)}, 5)[0][0]
            np.save(path, array)
            peak = peak_megabytes(f"import numpy; fastk2.k2(numpy.load({path!r}), {order}, **{OPTIONS})")
            row(f"{rows:,} rows", duration(seconds), f"{peak - array.nbytes / 1e6:,.0f} MB")


def start(chosen):
    header("Command", "Time")
    with tempfile.TemporaryDirectory() as folder:

        def python(*words):
            environment = os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONDONTWRITEBYTECODE": ""}
            return lambda: subprocess.run([sys.executable, *words], env=environment, capture_output=True, check=True)

        learn = python("-m", "fastk2", "learn", "@example")
        row("`fastk2 learn @example`, which compiles", duration(race({0: learn}, turns=1)[0][0]))
        libraries = "import numba, pyarrow.csv, pyarrow.compute, charset_normalizer"
        ready = "; numba.core.registry.cpu_target.target_context.refresh()"
        jobs = {"The same again": learn, "Importing Numba and PyArrow alone": python("-c", libraries + ready)}
        for title, (seconds, _) in race(jobs | {"`fastk2 --help`": python("-m", "fastk2", "--help")}, 8).items():
            row(title, duration(seconds))


if __name__ == "__main__":
    command_line(__doc__, k2, restarts, bootstrap, peers, local, growth, start)
