import itertools

import numpy as np
import pytest
from hypothesis import given

import fastk2
from tests.independence.examples import CHAIN, dags, noisy, skeleton, tangled


def oracle(dag):
    """Data to carry the names, and d-separation in place of a test."""
    return np.eye(2, len(dag.nodes), dtype=int), lambda x, y, given: dag.d_separated(x, y, given)


@pytest.mark.parametrize("learner", [fastk2.pc, fastk2.sgs])
@given(dag=dags())
def test_d_separation_gives_the_exact_class(learner, dag):
    data, test = oracle(dag)
    result = learner(data, test=test)
    assert result.pdag == dag.cpdag()
    assert result.consistent
    assert not result.conflicts


@given(dag=dags())
def test_forbidding_every_absent_edge_changes_nothing(dag):
    data, test = oracle(dag)
    knowledge = fastk2.Knowledge(allowed=[*dag.edges, *((b, a) for a, b in dag.edges)])
    assert fastk2.pc(data, test=test, knowledge=knowledge).pdag == dag.cpdag()


def plain_skeleton(data, test, largest):
    """PC-stable as it is printed, one test at a time."""
    edges = set(map(frozenset, itertools.combinations(data.names, 2)))
    for size in range(largest + 1):
        around = {x: [y for y in data.names if {x, y} in edges] for x in data.names}
        for x, y in itertools.permutations(data.names, 2):
            for subset in itertools.combinations([z for z in around[x] if z != y], size):
                if {x, y} in edges:
                    found = fastk2.independence_test(data, x, y, subset, test)
                    edges -= {frozenset((x, y))} if found.reliable and found.p_value >= 0.05 else set()
    return edges


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("test", "largest", "rows"), [("g", 7, 400), ("chi2", 7, 400), ("g", 1, 3000), ("g", 7, 20)])
def test_the_batched_skeleton_is_the_plain_one(seed, test, largest, rows):
    data = fastk2.Dataset(tangled(seed, rows))
    assert skeleton(fastk2.pc(data, test=test, max_conditioning=largest).dag) == plain_skeleton(data, test, largest)


def test_without_conditioning_a_chain_stays_a_triangle():
    assert len(fastk2.pc(noisy(CHAIN, "abc"), max_conditioning=0).dag.edges) == 3


def test_a_cycle_of_four_has_no_consistent_extension_and_says_so():
    separated = {("a", "c"): {"b", "d"}, ("b", "d"): {"a", "c"}}
    result = fastk2.pc(noisy([], "abcd", 10), test=lambda x, y, z: separated.get(tuple(sorted((x, y)))) == set(z))
    assert len(fastk2.Dag(list("abcd"), result.dag.edges).edges) == 4
    assert not result.consistent
    assert "No consistent extension" in str(result)


def test_of_two_conflicting_colliders_one_gives_way():
    joined = skeleton(["ab", "bc", "cd"])
    result = fastk2.pc(noisy([], "abcd", 10), test=lambda x, y, given: {x, y} not in joined and not given)
    assert result.conflicts == 1
    assert len(result.dag.edges) == 3
    assert len({child for _, child in result.pdag.edges}) == 1


def test_sgs_refuses_too_many_variables_unless_the_sets_are_small():
    data = np.random.default_rng(0).integers(2, size=(50, 17))
    with pytest.raises(fastk2.InputError, match=r"16 variables.*Use pc"):
        fastk2.sgs(data)
    assert len(fastk2.sgs(data, max_conditioning=2).dag.nodes) == 17


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"significance": 1.5}, "between 0 and 1"),
        ({"max_conditioning": -1}, "whole number"),
        ({"test": "fisher"}, "Unknown test"),
        ({"test": lambda x, y, given: 7}, "p-value"),
        ({"rows_per_df": 0}, "above 0"),
        ({"signifcance": 0.1}, "Did you mean 'significance'"),
        ({"start": CHAIN}, "no start graph"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(fastk2.InputError, match=message):
        fastk2.pc(noisy(CHAIN, "abc", 20), **options)
