"""The searches without an order, judged by the reference scorer and by `exact`."""

import functools
import itertools

import numpy as np
import pytest

import fastk2
from fastk2 import InputError
from fastk2.scoring import cache
from fastk2.search.order_search import _Search
from fastk2.search.scored import Scored, crossed
from tests.search.examples import graph_of, neighbours, reference_of, structured

SEARCHES = ["order_search", "hill_climb", "tabu", "anneal", "genetic"]


@pytest.mark.parametrize("score", ["k2", "bdeu", "bic", "aic"])
@pytest.mark.parametrize("limit", [None, 1])
@pytest.mark.parametrize("seed", range(3))
def test_exact_equals_the_best_of_all_orders(score, limit, seed):
    data = structured(seed, 5, 150)
    local = functools.cache(functools.partial(reference_of(data).local, score=score))

    def best(child, earlier):
        sizes = range((limit or 4) + 1)
        return max(local(child, parents) for size in sizes for parents in itertools.combinations(sorted(earlier), size))

    optimum = max(sum(best(v, order[:i]) for i, v in enumerate(order)) for order in itertools.permutations(range(5)))
    assert fastk2.exact(data, score=score, max_parents=limit).score == pytest.approx(optimum, abs=1e-6)


def test_exact_refuses_at_once_what_cannot_fit():
    with pytest.raises(InputError, match="at most 30 variables"):
        fastk2.exact(np.eye(40, dtype=int))


@pytest.mark.parametrize("method", SEARCHES)
@pytest.mark.parametrize(("seed", "score"), [(0, "bic"), (1, "k2"), (2, "bdeu"), (3, "aic")])
def test_no_single_move_improves_the_result(method, seed, score):
    data = structured(seed, 8)
    result, local = getattr(fastk2, method)(data, score=score), functools.cache(reference_of(data).local)
    for other in neighbours(result.dag):
        total = sum(local(child, tuple(parents), score) for child, parents in graph_of(other).items())
        assert total <= result.score + 1e-5


@pytest.mark.parametrize("seed", range(8))
def test_order_search_finds_the_optimum_and_the_others_pass_hill_climbing(seed):
    data = structured(seed, 12, 1000)
    optimum, climbed = fastk2.exact(data, score="bic").score, fastk2.hill_climb(data, score="bic").score
    assert fastk2.order_search(data, score="bic").score == pytest.approx(optimum, abs=1e-5)
    for search in fastk2.tabu, fastk2.anneal, fastk2.genetic, functools.partial(fastk2.hill_climb, restarts=10):
        assert climbed - 1e-5 <= search(data, score="bic").score <= optimum + 1e-5


@pytest.mark.parametrize(
    "search", [fastk2.tabu, fastk2.anneal, fastk2.genetic, functools.partial(fastk2.hill_climb, restarts=10)]
)
def test_leaving_a_local_optimum_pays(search):
    tables = [structured(seed, 12, 1000) for seed in range(20)]
    assert sum(search(data).score > fastk2.hill_climb(data).score + 1 for data in tables) >= 5


@pytest.mark.parametrize("method", [*SEARCHES, "exact"])
@pytest.mark.parametrize("score", [*fastk2.scores.BY_NAME, fastk2.scores.Custom(lambda counts: counts.max(1).sum())])
def test_every_score_works_in_every_search(method, score):
    data = structured(0, 4)
    result = getattr(fastk2, method)(data, score=score, max_parents=2)
    assert result.score == pytest.approx(fastk2.score(data, result.dag, score))
    assert result.score > fastk2.score(data, [], score)


@pytest.mark.parametrize("method", [*SEARCHES, "exact"])
def test_a_search_with_no_legal_move_returns_its_start(method):
    knowledge = fastk2.Knowledge(required=[(0, 1)], allowed=[])
    assert getattr(fastk2, method)(structured(0), knowledge=knowledge).dag.edges == [(0, 1)]


@pytest.mark.parametrize("method", [*SEARCHES, "exact", "restarts"])
@pytest.mark.parametrize(("codes", "edges"), [([[0, 1]], 0), ([[0], [1]], 0), ([[0, 0, 0, 7], [1, 1, 1, 7]] * 20, 2)])
def test_one_row_one_column_and_identical_columns(method, codes, edges):
    assert len(getattr(fastk2, method)(np.array(codes), score="bdeu", max_parents=1).dag.edges) == edges


@pytest.mark.parametrize("method", ["hill_climb", "tabu", "restarts", "order_search"])
def test_a_cache_that_overflows_gives_true_scores(method, monkeypatch):
    data = structured(1, 12, 1000)
    expected = getattr(fastk2, method)(data)
    monkeypatch.setattr(cache, "BUDGET", 2000)
    monkeypatch.setattr(cache, "_FEWEST_FILLS", 3)
    result = getattr(fastk2, method)(data)
    assert result.score == pytest.approx(fastk2.score(data, result.dag, result.criterion))
    if method != "order_search":  # whose chains go only where the cache reaches
        assert result.dag == expected.dag


def test_order_search_uses_its_time_limit_and_traces_its_gains():
    result = fastk2.order_search(structured(0, 12), time_limit=0.3)
    assert result.cut_short
    assert result.seconds >= 0.3
    assert (np.diff(result.trace, axis=0) > 0).all()
    assert result.trace[-1][1] == pytest.approx(result.score)


def test_ctrl_c_returns_the_best_so_far(monkeypatch):
    data, fill, calls = structured(0, 12), cache.Cache.fill, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 12:
            raise KeyboardInterrupt
        fill(*arguments)

    monkeypatch.setattr(cache.Cache, "fill", interrupted)
    result = fastk2.order_search(data)
    assert result.interrupted
    assert result.dag.edges
    assert result.score == pytest.approx(fastk2.score(data, result.dag))


def test_crossing_takes_each_region_from_the_better_graph():
    a = Scored(np.array([[-1], [0], [1], [2]]), np.array([-1.0, -1, -5, -5]))  # 0 → 1 → 2 → 3
    b = Scored(np.array([[1, -1], [-1, -1], [1, 3], [-1, -1]]), np.array([-2.0, -2, -4, -4]))  # 0 ← 1 → 2 ← 3
    assert crossed(a, b, 1e-6).lists() == crossed(b, a, 1e-6).lists() == [[], [0], [1, 3], []]


def test_order_search_drops_a_parent_that_later_ones_made_needless(monkeypatch):
    monkeypatch.setattr(_Search, "_climb", lambda search: None)
    rng = np.random.default_rng(0)
    causes = rng.integers(2, size=(3, 4000))
    proxy = np.where(rng.random(4000) < 0.7, causes.sum(axis=0), rng.integers(4, size=4000))
    data = np.column_stack([*causes, proxy, np.zeros(4000, int), causes.sum(axis=0)])
    last = fastk2.Knowledge(required=[(0, 4), (1, 4), (2, 4), (3, 4), (4, 5)])  # so that no order leaves the proxy out
    assert fastk2.k2(data, range(6), score="bic", knowledge=last).dag.parents(5) == [0, 1, 2, 3, 4]
    assert fastk2.order_search(data, score="bic", knowledge=last).dag.parents(5) == [0, 1, 2, 4]


def test_a_longer_tabu_list_escapes_further():
    tables = [structured(seed, 12, 1000) for seed in range(20)]
    short, long = (sum(fastk2.tabu(data, tenure=tenure).score for data in tables) for tenure in (1, 5))
    assert long > short + 10
