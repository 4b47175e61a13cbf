"""What every learner promises alike."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastk2
from fastk2.methods import METHODS
from tests import strategies
from tests.search.examples import graph_of, reference_of, structured

BY_TESTS = ("pc", "sgs", "tpda", "markov_network")


def demands(rng, order):
    """Options that the order can meet."""
    forward = list(itertools.combinations(order, 2))
    required, start, *rest = (forward[i] for i in rng.permutation(len(forward)))
    rest += [(child, parent) for parent, child in forward]
    knowledge = {
        "required": [required],
        "forbidden": [edge for edge in rest if rng.random() < 0.3],
        "allowed": [start, *(edge for edge in rest if rng.random() < 0.7)],
        "tiers": [order[:2], order[3:]],
    }
    return {
        "knowledge": fastk2.Knowledge(**{kind: edges for kind, edges in knowledge.items() if rng.integers(2)}),
        "max_parents": [None, 2, 1 + (start[1] == required[1])][rng.integers(3)],
        "start": [start] if rng.integers(2) else None,
        "seed": rng.integers(100),
        "score": "bic",
    }


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(rng=strategies.generators, resampled=st.sampled_from([False, False, True]))
def test_every_learner_keeps_to_its_options(method, rng, resampled):
    data, order = structured(rng.integers(1000), 5, 1500), rng.permutation(5).tolist()
    options = demands(rng, order) | {"method": method} | ({"order": order} if method == "k2" else {})
    if method in BY_TESTS:
        del options["start"]
    run = (lambda data, **options: fastk2.bootstrap(data, 3, **options)) if resampled else fastk2.learn
    result, knowledge = run(data, threads=1, **options), options["knowledge"]

    edges = set(result.dag.edges)
    assert edges >= set(knowledge.required)
    assert not edges & set(knowledge.forbidden)
    assert knowledge.allowed is None or edges <= {*knowledge.allowed, *knowledge.required}
    assert not knowledge.tiers or not edges & set(itertools.product(*reversed(knowledge.tiers)))
    assert max(map(len, result.dag.parent_positions)) <= (options["max_parents"] or 4)
    assert result.score == pytest.approx(reference_of(data).total(graph_of(result.dag), score="bic"), rel=1e-10)
    if options.get("start") and not resampled:
        assert result.score >= fastk2.score(data, {*options["start"], *knowledge.required}, "bic") - 1e-6
    assert not result.cut_short
    assert run(data, threads=3, **options).dag.edges == result.dag.edges


@pytest.mark.parametrize("method", METHODS)
def test_a_time_limit_gives_a_legal_graph_marked_as_cut_short(method):
    data, knowledge = structured(0, 5, 1500), fastk2.Knowledge(required=[(0, 1)])
    order = range(5) if method == "k2" else None
    result = fastk2.learn(data, order, method, time_limit=1e-9, knowledge=knowledge, score="bic")
    assert result.cut_short
    assert "Cut short by the time limit" in repr(result)
    assert (0, 1) in result.dag.edges
    assert result.score == pytest.approx(fastk2.score(data, result.dag, "bic"))


@pytest.mark.parametrize("method", METHODS)
def test_no_parents_means_no_edges_and_nothing_is_printed(method, capfd):
    order = range(5) if method == "k2" else None
    assert not fastk2.learn(structured(0, 5, 1500), order, method, max_parents=0).dag.edges
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("method", ["order_search", "genetic", "restarts"])
def test_threads_do_not_change_a_larger_search(method):
    data = structured(0, 70, 5000)
    one, many = (getattr(fastk2, method)(data, threads=threads) for threads in (1, 4))
    assert (one.dag.edges, one.score) == (many.dag.edges, many.score)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "structural_em"])
def test_missing_cells_are_refused_with_the_ways_forward(method):
    data = {"a": [0, 1, np.nan, 1], "b": [0, 1, 1, 0]}
    with pytest.raises(fastk2.InputError, match=r"'a'.*missing='state'.*missing='drop'.*structural_em"):
        fastk2.learn(data, ["a", "b"] if method == "k2" else None, method)


@pytest.mark.parametrize("method", ["order_search", "tabu", "restarts", "mmhc"])
def test_the_gpu_finds_the_same_graph(method, device):
    data = structured(0, 5)
    cpu, gpu = (fastk2.learn(data, method=method, backend=backend) for backend in ("cpu", "gpu"))
    assert (gpu.backend, gpu.dag.edges) == ("gpu", cpu.dag.edges)
    assert gpu.score == pytest.approx(cpu.score, rel=1e-10)
