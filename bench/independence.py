"""The learners by independence tests and the hybrids: speed and accuracy beside bnlearn's.

    python bench/independence.py [--only speed|accuracy] [--networks alarm,child] [--threads N]

bnlearn's pc.stable takes about three minutes on andes.
"""

import argparse
import functools

import bnlearn
from harness import duration, header, mean_ratio, race, row, sample, times

import fastk2

SPEED = [("alarm", 10_000), ("alarm", 100_000), ("hepar2", 10_000), ("andes", 10_000)]
ACCURACY = [(name, 10_000) for name in ("child", "insurance", "alarm", "hailfinder", "hepar2")]
SMALL = [("earthquake", 10_000), ("survey", 10_000), ("asia", 10_000), ("sachs", 1_000_000)]
"""Few enough variables for `sgs` and `markov_network`."""

PEERS = {"pc": "pc.stable", "mmhc": "mmhc"}

drawn = functools.cache(sample)


@functools.cache
def peer(method, name, rows):
    return bnlearn.run(f"{PEERS[method]}(data)", drawn(name, rows)[0]) if bnlearn.available() else None


def speed(cases, threads):
    header("Network", "Rows", *(title for m in PEERS for title in (f"`{m}`", f"bnlearn {PEERS[m]}", "Ratio")))
    ratios = {method: [] for method in PEERS}
    for name, rows in cases:
        codes, cells = drawn(name, rows)[0], []
        jobs = {m: functools.partial(getattr(fastk2, m), codes, threads=threads, progress=False) for m in PEERS}
        for method, (seconds, _) in race(jobs).items():
            theirs = peer(method, name, rows)
            ratios[method].append(theirs and theirs.seconds / seconds)
            cells += [duration(seconds), duration(theirs and theirs.seconds), times(ratios[method][-1])]
        row(name, f"{rows:,}", *cells)
    row("Geometric mean", "", *(cell for m in PEERS for cell in ("", "", times(mean_ratio(ratios[m])))))


def distance(method, name, rows):
    """The SHD from the true class, or the reason why there is none."""
    codes, truth = drawn(name, rows)
    if method.startswith("bnlearn "):
        theirs = peer(method.removeprefix("bnlearn "), name, rows)
        return fastk2.shd(theirs.graph(codes.shape[1]), truth) if theirs else "skipped"
    try:
        return fastk2.shd(fastk2.learn(codes, method=method, progress=False), truth)
    except fastk2.InputError:
        return "refused"


def accuracy(cases, methods):
    header("SHD", "Rows", *methods)
    table = []
    for name, rows in cases:
        table.append([distance(method, name, rows) for method in methods])
        row(name, f"{rows:,}", *table[-1])
    row("Sum", "", *(sum(found) if str not in map(type, found) else "" for found in zip(*table, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["speed", "accuracy"])
    parser.add_argument("--networks", help="only these, separated by commas")
    parser.add_argument("--threads", type=int, default=1, help="for fastk2 (default: 1, as bnlearn has)")
    chosen = parser.parse_args()

    def among(cases):
        return [case for case in cases if chosen.networks is None or case[0] in chosen.networks.split(",")]

    if chosen.only != "accuracy" and among(SPEED):
        speed(among(SPEED), chosen.threads)
    if chosen.only != "speed":
        ours = ["tpda", "markov_network", "sparse_candidate"]
        for cases, methods in (ACCURACY, ["pc", "bnlearn pc", "mmhc", "bnlearn mmhc"]), (SMALL, ["pc", "sgs", "mmhc"]):
            if among(cases):
                accuracy(among(cases), methods + ours)


if __name__ == "__main__":
    main()
