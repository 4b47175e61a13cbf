"""Each of fastk2's features as a job on a table, and the same job in every peer that has it."""

from dataclasses import dataclass
from functools import cached_property, partial

import bnlearn
import numpy as np
from baseline import Baseline
from harness import apart, as_frame, installed, pyagrum_learner

import fastk2

LEARNERS = ["hill_climb", "tabu", "order_search", "anneal", "genetic", "pc", "mmhc", "tpda", "sparse_candidate"]
FEATURES = ["k2", "restarts", "bootstrap", *LEARNERS, "structural_em", "score", "fit", "sample", "validate"]
RUNS = 10
MISSING = 255

IN_BNLEARN = {
    "hill_climb": "hc(data, maxp=limit)",
    "tabu": "tabu(data, maxp=limit)",
    "pc": "pc.stable(data)",
    "mmhc": "mmhc(data, maximize.args=list(maxp=limit))",
    "structural_em": "structural.em(data, maximize.args=list(maxp=limit))",
    "score": "score(graph, data)",
    "fit": 'bn.fit(graph, data, method="bayes")',
    "sample": "rbn(network, nrow(data))",
}


@dataclass
class Case:
    codes: np.ndarray
    """Rows × columns, in a causal order."""
    limit: int

    @cached_property
    def order(self):
        return list(range(self.codes.shape[1]))

    @cached_property
    def dag(self):
        return fastk2.k2(self.codes, self.order, score="bic", max_parents=self.limit).dag

    @cached_property
    def incomplete(self):
        """Variables × rows, with 2% of the cells missing."""
        return np.where(
            np.random.default_rng(0).integers(50, size=self.codes.T.shape, dtype="u1"), self.codes.T, MISSING
        )


def ours(feature, case):
    codes, options = case.codes, {"max_parents": case.limit, "threads": 1, "progress": False}
    makers = {
        "k2": lambda: partial(fastk2.k2, codes, case.order, **options),
        "restarts": lambda: partial(fastk2.restarts, codes, RUNS, **options),
        "bootstrap": lambda: partial(fastk2.bootstrap, codes, RUNS, order=case.order, **options),
        "structural_em": lambda: partial(
            fastk2.structural_em, fastk2.Dataset(codes).with_codes(case.incomplete), search="hill_climb", **options
        ),
        "score": lambda: partial(fastk2.score, codes, case.dag, "bic", threads=1),
        "fit": lambda: partial(case.dag.fit, codes),
        "sample": lambda: partial(case.dag.fit(codes).sample, len(codes), threads=1),
        "validate": lambda: partial(fastk2.validate, codes, case.dag, threads=1),
    }
    return makers[feature]() if feature in makers else partial(fastk2.learn, codes, method=feature, **options)


def _baseline(feature, case):
    codes, random = case.codes, np.random.default_rng(0)

    def restarts():
        baseline = Baseline(codes)
        for _ in range(RUNS):
            baseline.k2(random.permutation(case.order).tolist(), case.limit)

    def bootstrap():
        for rows in random.integers(len(codes), size=(RUNS, len(codes))):
            Baseline(codes.T.take(rows, axis=1).T).k2(case.order, case.limit)

    return {"restarts": restarts, "bootstrap": bootstrap}.get(
        feature, lambda: Baseline(codes).k2(case.order, case.limit)
    )


def _pyagrum(feature, case):
    learner = pyagrum_learner(case.codes)
    learner.useLocalSearchWithTabuList() if feature == "tabu" else learner.useGreedyHillClimbing()
    learner.useScoreBIC().useNoPrior().setMaxIndegree(case.limit)
    return learner.learnDAG


def _pybnesian(feature, case):
    import pybnesian as peer

    frame = as_frame(case.codes)
    if feature == "hill_climb":
        return partial(peer.hc, frame, peer.DiscreteBNType(), score="bic", operators=["arcs"], max_indegree=case.limit)
    graph = peer.DiscreteBN(list(frame), [(f"v{a}", f"v{b}") for a, b in case.dag.edges])
    if feature == "sample":
        graph.fit(frame)
        return partial(graph.sample, len(frame), 0)
    return (lambda: peer.BIC(frame).score(graph)) if feature == "score" else lambda: graph.clone().fit(frame)


def _bnlearn(feature, case, patience):
    setup = f"limit <- {case.limit}\n"
    if feature in ("score", "fit", "sample"):
        ends = ",\n".join(f'"v{end}"' for edge in case.dag.edges for end in edge)
        setup += "graph <- empty.graph(names(data))\n"
        setup += f"arcs(graph, check.cycles=FALSE) <- matrix(c(character(), {ends}), ncol=2, byrow=TRUE)\n"
    if feature == "sample":
        setup += f"network <- {IN_BNLEARN['fit']}"
    return bnlearn.run(
        IN_BNLEARN[feature], case.incomplete.T if feature == "structural_em" else case.codes, setup, patience
    )


def fastest_peer(feature, case, patience):
    """Its seconds and its name. The name is None if all ran out of `patience`, and both are if no peer has the job."""
    makers = {
        "C": feature in ("k2", "restarts", "bootstrap") and _baseline,
        "PyBNesian": feature in ("hill_climb", "score", "fit", "sample") and installed("pybnesian") and _pybnesian,
        "pyAgrum": feature in ("hill_climb", "tabu") and installed("pyagrum") and _pyagrum,
    }
    runs = {name: apart(partial(make, feature, case), patience) for name, make in makers.items() if make}
    if feature in IN_BNLEARN and bnlearn.available():
        runs["bnlearn"] = _bnlearn(feature, case, patience)
    return min(((run.seconds, name) for name, run in runs.items() if run), default=(patience if runs else None, None))
