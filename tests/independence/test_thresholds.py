"""tpda and markov_network under thresholds in nats."""

import numpy as np
import pytest

import fastk2
from tests.independence.examples import CHAIN, DIAMOND, noisy, skeleton, zhao


def test_zhaos_example():
    result = fastk2.markov_network(zhao(), 0.01, 0.001)
    assert skeleton(result.dag) == skeleton(["GB", "MB", "ML"])
    assert set(result.pdag.edges) == {("B", "M"), ("L", "M")}


def test_without_the_second_test_the_parents_of_a_collider_stay_joined():
    assert skeleton(fastk2.markov_network(zhao(), 0.01, mi_threshold=0).dag) == skeleton(["GB", "MB", "ML", "BL"])


def test_the_score_settles_open_directions():
    data = {"few": np.arange(600) % 6 // 3, "many": np.arange(600) % 6}
    best = max([[("few", "many")], [("many", "few")]], key=lambda edges: fastk2.score(data, edges, "k2"))
    assert fastk2.markov_network(data, score="k2").dag.edges == best
    assert fastk2.markov_network(dict(reversed(data.items())), score="k2").dag.edges == best


@pytest.mark.parametrize("thresholds", [(), (0.01, 0.001)])
def test_data_that_cannot_support_the_conditional_test_is_refused(thresholds):
    with pytest.raises(fastk2.InputError, match=r"too many for 1,000 rows.*Use pc"):
        fastk2.markov_network(np.random.default_rng(0).integers(2, size=(1000, 12)), *thresholds)


def test_a_determined_variable_keeps_its_edges_and_is_reported():
    data = noisy([], "ab")
    data["or"] = data["a"] | data["b"]
    data["effect"] = data["or"] ^ (np.random.default_rng(1).random(4000) < 0.1)
    result = fastk2.markov_network(data, 0.01, 0.001)
    assert {"or", "effect"} in skeleton(result.dag)
    assert result.unreliable_tests > 0


def test_a_constant_column_joins_nothing_without_the_second_test():
    codes = np.stack([*noisy(CHAIN, "abc").values(), np.zeros(4000, int)], axis=1)
    assert fastk2.markov_network(codes, 0.01, 0).dag.isolated == [3]


def test_tpda_thickens_a_tree_and_its_threshold_is_in_nats():
    data = noisy(DIAMOND, "abcde")
    assert fastk2.shd(fastk2.tpda(data, 0.01), DIAMOND) == 0
    pair = {name: data[name] for name in "ab"}
    information = fastk2.mutual_information(pair, "a", "b")
    assert [len(fastk2.tpda(pair, information * factor).dag.edges) for factor in (0.99, 1.01)] == [1, 0]


def test_tpda_thins_a_drafted_edge_that_the_true_ones_explain():
    """The ends of five parallel paths share more information than either does with a middle."""
    random = np.random.default_rng(0)
    source = random.integers(2, size=20_000)
    middles = {f"m{i}": source ^ (random.random(20_000) < 0.15) for i in range(5)}
    data = {"x": source, "y": (sum(middles.values()) > 2) ^ (random.random(20_000) < 0.01), **middles}
    assert fastk2.mutual_information(data, "x", "y") > fastk2.mutual_information(data, "x", "m0")
    assert skeleton(fastk2.tpda(data, 0.003).dag) == {frozenset((end, middle)) for end in "xy" for middle in middles}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: fastk2.tpda(data, -1), "threshold must be a number"),
        (lambda data: fastk2.markov_network(data, 0.01, 0, significance=0.1), "no effect"),
        (lambda data: fastk2.markov_network(data, "low"), "cmi_threshold must be"),
    ],
)
def test_bad_thresholds_are_refused(call, message):
    with pytest.raises(fastk2.InputError, match=message):
        call(zhao())
