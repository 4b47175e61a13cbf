import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastk2
from fastk2 import InputError
from tests import strategies
from tests.search.examples import dataset_of, reference_of, structured

PAIR = {"a": [0, 1] * 5, "b": [0, 1] * 5}


def test_cooper_and_herskovits_example():
    rows = [100, 111, 1, 111, 0, 11, 111, 0, 111, 0]
    data = {"x1": [r // 100 for r in rows], "x2": [r // 10 % 10 for r in rows], "x3": [r % 10 for r in rows]}
    result = fastk2.k2(data, ["x1", "x2", "x3"])
    assert result.dag.edges == [("x1", "x2"), ("x2", "x3")]
    assert math.exp(result.score) == pytest.approx(2.2268540787e-9, rel=1e-9, abs=0)


@settings(max_examples=120)
@given(
    strategies.tables(rows=strategies.FEW_ROWS | st.sampled_from([600, 2049])),
    st.sampled_from(["k2", "bdeu", "bds", "bic", "aic", "mdl"]),
    st.sampled_from([None, 0, 1, 2]),
    strategies.generators,
)
def test_k2_equals_the_reference(table, score, limit, rng):
    data = dataset_of(table, rng.integers(1, 4, table.codes.shape[1]) if rng.integers(2) else None)
    order, truth = rng.permutation(len(data.names)).tolist(), reference_of(data)
    expected = truth.k2(order, math.inf if limit is None else limit, score=score)
    result = fastk2.k2(data, order, score=score, max_parents=limit, threads=rng.integers(1, 4))
    assert set(result.dag.edges) == {(parent, child) for child in expected for parent in expected[child]}
    assert result.score == pytest.approx(truth.total(expected, score=score), rel=1e-10, abs=1e-8)


@pytest.mark.parametrize("order", ["abc", "bac"])
def test_the_earliest_of_equal_candidates_wins(order):
    assert fastk2.k2(PAIR | {"c": PAIR["a"]}, list(order)).dag.parents("c") == [order[0]]


def test_columns_are_addressed_by_label():
    frame = pd.DataFrame({2: [0, 1] * 8, 0: [0, 0, 1, 1] * 4, 1: [0, 1] * 8})
    assert fastk2.k2(frame, [0, 1, 2]).dag.edges == [(1, 2)]


def test_the_start_graph_is_kept_and_added_to():
    data = PAIR | {"noise": [0, 0, 1, 1, 0, 0, 1, 1, 0, 0]}
    result = fastk2.k2(data, ["noise", "a", "b"], start=[("noise", "b")])
    assert set(result.dag.edges) == {("noise", "b"), ("a", "b")}


def test_the_summary_names_what_needs_a_look():
    result = fastk2.k2(PAIR | {"still": [0] * 10}, ["a", "b", "still"], max_parents=1)
    assert result.at_limit == ["b"]
    for part in "k2: 1 edge among 3 variables", "Score (k2)", "Without any edge: 'still'", "max_parents=1: 'b'":
        assert part in repr(result)


@pytest.mark.parametrize(
    ("data", "order", "options", "cause"),
    [
        (PAIR, ["a"], {}, "omits 'b'"),
        (PAIR, ["a", "b", "a"], {}, "repeats 'a'"),
        (PAIR, ["a", "bb"], {}, "Did you mean 'b'"),
        (PAIR, {"a", "b"}, {}, "is a list"),
        (PAIR, None, {}, "needs an order"),
        (np.eye(2, dtype=int), [0.0, 1.0], {}, "string or an integer"),
        (np.eye(2, dtype=int), [False, True], {}, "string or an integer"),
        (PAIR, ["a", "b"], {"max_parents": -1}, "max_parents"),
        (PAIR, ["a", "b"], {"max_parent": 1}, "Did you mean 'max_parents'"),
        (PAIR, ["a", "b"], {"threads": 0}, "threads"),
        (PAIR, ["a", "b"], {"backend": "tpu"}, "Unknown backend"),
        (PAIR, ["a", "b"], {"time_limit": 0}, "time_limit"),
        (PAIR, ["a", "b"], {"start": [("b", "a")]}, "against an order"),
        (PAIR, ["a", "b"], {"knowledge": fastk2.Knowledge(required=[("b", "a")])}, "against the order"),
        (np.empty((0, 2), int), [0, 1], {}, "no rows"),
        ({"a": ["x", None, "y", "x"], "b": [0, 1, 1, 0]}, ["a", "b"], {}, "cells are missing in 'a'"),
    ],
)
def test_bad_input_is_refused(data, order, options, cause):
    with pytest.raises(InputError, match=cause):
        fastk2.k2(data, order, **options)


def test_the_rough_order_puts_the_most_informative_first():
    data = structured(0)
    shared = {x: sum(fastk2.mutual_information(data, x, y) for y in data.names if y != x) for x in data.names}
    assert fastk2.mutual_information_order(data) == sorted(shared, key=shared.get, reverse=True)


def test_learn_chooses_by_what_it_is_given():
    data, order = structured(0), list(range(6))
    assert fastk2.learn(data).method == "order_search"
    assert fastk2.learn(data, method="k2").method == "restarts"
    assert str(fastk2.learn(data, order).criterion) == fastk2.scores.DEFAULT
    assert str(fastk2.learn(data, order, method="k2").criterion) == "k2"
    with pytest.raises(InputError, match="tabu takes no order"):
        fastk2.learn(data, order, method="tabu")


@pytest.mark.parametrize(("copies", "parents"), [(6, [1]), (7, [0, 1])])
def test_a_parent_that_just_pays_its_penalty_is_not_pruned(copies, parents):
    rows = [[a, b, 3 * a + b] for a in range(2) for b in range(3)] * copies
    assert fastk2.k2(np.array(rows), range(3), score="bic").dag.parents(2) == parents
