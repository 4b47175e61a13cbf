"""What mmhc and sparse_candidate share with the other learners by tests is in tests/independence/test_learners.py."""

import numpy as np
import pytest
from hypothesis import given

import fastk2
from fastk2.independence.result import open_tester
from fastk2.independence.skeleton import Skeleton
from fastk2.search.job import Job
from tests.independence.examples import CHAIN, DIAMOND, dags, noisy, skeleton, tangled


@given(dag=dags())
def test_max_min_finds_the_true_neighbours_given_d_separation(dag):
    job = Job("mmhc", np.eye(2, len(dag.nodes), dtype=int), {}, {"test": dag.d_separated})
    found = Skeleton(job, open_tester(job))
    found.grow()
    assert skeleton(np.argwhere(found.adjacent).tolist()) == skeleton(dag)


@pytest.mark.parametrize("search", ["hill_climb", "tabu", "order_search"])
def test_mmhc_searches_only_the_edges_that_tests_leave(search):
    data = noisy(CHAIN, "abc")
    assert len(fastk2.hill_climb(data, score="loglik").dag.edges) == 3
    assert skeleton(fastk2.mmhc(data, score="loglik", search=search).dag) == skeleton(CHAIN)


def test_mmhc_may_keep_the_edges_of_its_start():
    assert ("a", "c") in fastk2.mmhc(noisy(CHAIN, "abc"), score="loglik", start=[("a", "c")]).dag.edges


@pytest.mark.parametrize("candidates", [1, 2])
def test_no_variable_has_more_parents_than_candidates(candidates):
    result = fastk2.sparse_candidate(tangled(1, 5000), candidates=candidates)
    assert max(map(len, result.dag.parent_positions)) == candidates


def test_later_rounds_replace_candidates_that_only_repeat_a_parent():
    data = noisy([("a", "y"), ("b", "y")], "aby")
    data["y"] = np.where(np.arange(4000) % 2, data["a"], data["y"])
    data["copy"] = data["a"]
    assert fastk2.sparse_candidate(data, ["a", "copy", "b", "y"], candidates=2).dag.parents("y") == ["a", "b"]


def test_with_an_order_and_room_for_all_it_is_k2():
    data, order = tangled(2, 2000), [3, 1, 4, 0, 5, 8, 2, 6, 7]
    assert fastk2.learn(data, order, "sparse_candidate", score="k2").dag == fastk2.k2(data, order).dag


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": 0}, "at least 1"),
        ({"search": "taboo"}, "Did you mean 'tabu'"),
        ({"search": "tabu", "order": list("abcde")}, "searches by K2"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(fastk2.InputError, match=message):
        fastk2.sparse_candidate(noisy(DIAMOND, "abcde", 20), **options)
