"""The searches without an order: speed and accuracy beside their peers. A peer that is not installed is skipped.

    python bench/searches.py [PART ...] [--seed N] [--networks alarm,win95pts] [--tables FILE ...]

`tables` searches your own tables of complete data under BIC. bnlearn takes minutes for `missing`.
"""

import statistics
import time
from functools import partial

import bnlearn
import numpy as np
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

SPEED = [("alarm", 10_000), ("alarm", 100_000), ("andes", 10_000)]
ACCURACY = ["child", "insurance", "alarm", "hailfinder", "hepar2"]


def pybnesian_climb(codes):
    import pybnesian

    frame = as_frame(codes)
    return partial(pybnesian.hc, frame, pybnesian.DiscreteBNType(), score="bic", operators=["arcs"])


def pyagrum_climb(codes):
    learner = pyagrum_learner(codes)
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    return learner.learnDAG


def speed(chosen):
    header("BIC", "Rows", "`hill_climb`", "PyBNesian", "pyAgrum", "bnlearn hc", "`tabu`", "bnlearn tabu")
    table = []
    for name, rows in [(name, 10_000) for name in chosen.networks] or SPEED:
        codes = sample(name, rows, chosen.seed)[0]
        jobs = {m: partial(fastk2.learn, codes, method=m, score="bic", threads=1) for m in ("hill_climb", "tabu")}
        peers = {"pybnesian": pybnesian_climb, "pyagrum": pyagrum_climb}
        jobs |= {peer: make(codes) for peer, make in peers.items() if installed(peer)}
        best = {job: seconds for job, (seconds, _) in race(jobs).items()}
        if bnlearn.available():
            best |= {f"R {m}": bnlearn.run(f'{m}(data, score="bic")', codes).seconds for m in ("hc", "tabu")}
        pairs = [(peer, "hill_climb") for peer in (*peers, "R hc")] + [("R tabu", "tabu")]
        table.append([best[peer] / best[ours] if peer in best else None for peer, ours in pairs])
        *climbs, tabu = (times(ratio) or "skipped" for ratio in table[-1])
        row(name, f"{rows:,}", duration(best["hill_climb"]), *climbs, duration(best["tabu"]), tabu)
    *climbs, tabu = (times(mean_ratio(column)) for column in zip(*table, strict=True))
    row("Geometric mean", "", "", *climbs, "", tabu)


def quality(chosen):
    methods = ["tabu", "anneal", "genetic", "order_search"]
    header("BIC gained over `hill_climb`", "Rows", *(f"`{method}`" for method in methods))
    for name, rows in [(name, 10_000) for name in chosen.networks] or SPEED:
        data = fastk2.Dataset(sample(name, rows, chosen.seed)[0])
        climbed, *others = (fastk2.learn(data, method=method, score="bic") for method in ["hill_climb", *methods])
        row(name, f"{rows:,}", *(f"{r.score - climbed.score:+,.0f} in {duration(r.seconds)}" for r in others))


def distances(title, learners, chosen, rows=10_000):
    """A table of the mean SHD on three samples. A learner is a function from codes to a graph."""
    header(title, *learners)
    table = []
    for name in chosen.networks or ACCURACY:
        samples = [sample(name, rows, chosen.seed + i) for i in range(3)]
        table.append([statistics.mean(fastk2.shd(f(c), truth) for c, truth in samples) for f in learners.values()])
        row(name, *(f"{mean:.1f}" for mean in table[-1]))
    row("Sum", *(f"{sum(column):.1f}" for column in zip(*table, strict=True)))


def pyagrum_graph(codes):
    return fastk2.Dag(range(codes.shape[1]), pyagrum_learner(codes).learnDAG().arcs())


def accuracy(chosen):
    learners = {"`learn`": fastk2.learn}
    for method in ("hc", "tabu", "mmhc", "pc.stable") if bnlearn.available() else ():
        learners[f"bnlearn {method}"] = lambda codes, m=method: bnlearn.run(f"{m}(data)", codes).graph(codes.shape[1])
    distances("SHD", learners | ({"pyAgrum MIIC": pyagrum_graph} if installed("pyagrum") else {}), chosen)


def scores(chosen):
    names = ["k2", "bdeu", "bic", "mdl", "qnml", "bdeu:edge_penalty=auto", "qnml:edge_penalty=auto"]
    for rows in 1000, 10_000:
        distances(f"SHD, {rows:,} rows", {f"`{s}`": partial(fastk2.learn, score=s) for s in names}, chosen, rows)


def missing(chosen):
    codes, truth = sample("alarm", 10_000, chosen.seed)
    codes = np.where(np.random.default_rng(chosen.seed).random(codes.shape) < 0.1, 255, codes)
    seconds, result = race({0: lambda: fastk2.learn(np.where(codes == 255, np.nan, codes), threads=1)})[0]
    header("alarm, 10,000 rows, 10% missing", "SHD", "Time", "Ratio")
    row("`learn`", fastk2.shd(result, truth), duration(seconds), "")
    if bnlearn.available():
        theirs = bnlearn.run("structural.em(data)", codes)
        distance = fastk2.shd(theirs.graph(codes.shape[1]), truth)
        row("bnlearn structural.em", distance, duration(theirs.seconds), times(theirs.seconds / seconds))


def wide(chosen):
    network = "from fastk2.experiments.random_networks import random_network as r; n = r(1000, arity=3)"
    start = time.perf_counter()
    peak = peak_megabytes(f"{network}; fastk2.learn(n.sample(10_000, {chosen.seed}))")
    print(f"\n`learn` on 1,000 variables × 10,000 rows: {duration(time.perf_counter() - start)} and {peak:,.0f} MB")


def tables(chosen):
    header("BIC", "Rows × columns", "`learn` for 10 s", "`learn`", "Its time", "bnlearn tabu", "Its time")
    for path in chosen.tables:
        data, theirs = fastk2.Dataset(path), ["skipped", ""]
        free, limited = (fastk2.learn(data, score="bic", time_limit=limit) for limit in (None, 10))
        if bnlearn.available() and len(data.names) <= 500:
            codes, run = data.codes.T, bnlearn.run('tabu(data, score="bic")', data.codes.T)
            theirs = [f"{fastk2.score(codes, run.arcs, 'bic'):,.0f}", duration(run.seconds)]
        shape = f"{data.n_rows:,} × {len(data.names):,}"
        row(
            path.name.split(".")[0],
            shape,
            f"{limited.score:,.0f}",
            f"{free.score:,.0f}",
            duration(free.seconds),
            *theirs,
        )


if __name__ == "__main__":
    command_line(__doc__, speed, quality, accuracy, scores, missing, wide, tables)
