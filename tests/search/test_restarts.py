from collections import Counter

import numpy as np
import pytest

import fastk2
from fastk2 import InputError, Knowledge
from fastk2.experiments.random_networks import random_network
from fastk2.scoring import cache
from fastk2.search.restarts import Runner
from tests.experiments.stopping import interrupt_call, tick_at_each_look

DATA = random_network(9, density=1.4, arity=3, seed=2).sample(500)
ORDERS = [list(np.random.default_rng(seed).permutation(DATA.names)) for seed in range(25)]
KNOWLEDGE = Knowledge(required=[("v0", "v1")], forbidden=[("v2", "v3"), ("v3", "v2")], tiers=[["v4"], ["v5", "v6"]])


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("fastk2.search.restarts._FAMILIES_A_CHUNK", 4 * len(DATA.names))


def check_against_k2(orders, select=None, **options):
    result = fastk2.restarts(DATA, orders=orders, select=select, **options)
    runs = [fastk2.k2(DATA, order, **options) for order in orders]
    scores = [run.score if select is None else fastk2.score(DATA, run.dag, select) for run in runs]
    winner = next(i for i, score in enumerate(scores) if score > max(scores) - 1e-6)
    assert result.scores == pytest.approx(scores, abs=1e-8)
    assert (result.order, result.dag) == (orders[winner], runs[winner].dag)
    assert result.score == pytest.approx(scores[winner], abs=1e-8)
    joined = Counter(frozenset(edge) for run in runs for edge in run.dag.edges)
    assert all(result.strength(*pair) == count / len(runs) for pair, count in joined.items())


@pytest.mark.parametrize(
    "options", [{}, {"score": "bic"}, {"score": "bds"}, {"max_parents": 1}, {"max_parents": 0}, {"select": "bdeu"}]
)
def test_is_the_best_of_explicit_runs(options):
    check_against_k2(ORDERS, **options)


def test_is_the_best_of_explicit_runs_under_knowledge():
    fitting = [order for order in ORDERS if order.index("v0") < order.index("v1")]
    check_against_k2(fitting, knowledge=Knowledge(KNOWLEDGE.required, KNOWLEDGE.forbidden))
    check_against_k2(fitting, start=[("v0", "v1")])


@pytest.mark.usefixtures("small_chunks")
def test_a_full_cache_costs_work_and_changes_nothing(monkeypatch):
    roomy = fastk2.restarts(DATA, orders=ORDERS)
    monkeypatch.setattr(cache, "BUDGET", 0)
    check_against_k2(ORDERS)
    assert fastk2.restarts(DATA, orders=ORDERS).families_scored > roomy.families_scored


def test_random_orders_respect_the_knowledge():
    result = fastk2.restarts(DATA, 80, knowledge=KNOWLEDGE)
    assert (result.strength("v0", "v1"), result.strength("v2", "v3")) == (1, 0)
    assert result.order.index("v4") < min(result.order.index("v5"), result.order.index("v6"))
    assert result.dag == fastk2.k2(DATA, result.order, knowledge=KNOWLEDGE).dag


def test_a_run_depends_only_on_the_seed_and_its_number():
    scores = fastk2.restarts(DATA, 150, seed=3, threads=1).scores
    assert fastk2.restarts(DATA, 70, seed=3, threads=3).scores.tolist() == scores[:70].tolist()
    assert fastk2.restarts(DATA, 70, seed=4).scores.tolist() != scores[:70].tolist()


def test_the_time_limit_keeps_only_finished_runs(monkeypatch):
    whole = fastk2.restarts(DATA, 500)
    tick_at_each_look(monkeypatch)
    cut = fastk2.restarts(DATA, 500, time_limit=15)
    assert cut.cut_short
    assert 0 < len(cut.scores) < 500
    assert set(cut.scores) <= set(whole.scores)
    assert cut.dag == fastk2.k2(DATA, cut.order).dag


def test_without_a_finished_run_the_graph_is_the_start():
    result = fastk2.restarts(DATA, 10, time_limit=1e-9, start=[("v0", "v1")])
    assert (result.cut_short, len(result.scores), result.dag.edges) == (True, 0, [("v0", "v1")])
    assert result.score == pytest.approx(fastk2.score(DATA, [("v0", "v1")], "k2"))


@pytest.mark.usefixtures("small_chunks")
def test_ctrl_c_keeps_the_finished_runs(monkeypatch):
    eight = fastk2.restarts(DATA, 8)
    interrupt_call(monkeypatch, Runner, "run", 3)
    cut = fastk2.restarts(DATA, 100, progress=False)
    assert (cut.interrupted, cut.scores.tolist(), cut.dag) == (True, eight.scores.tolist(), eight.dag)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must be"),
        ({"n": 3, "orders": ORDERS}, "25 orders are given"),
        ({"orders": []}, "orders is empty"),
        ({"orders": [ORDERS[0][1:]]}, "omits"),
        ({"orders": ORDERS, "knowledge": KNOWLEDGE}, "runs against an order"),
        ({"executer": None}, "Did you mean 'executor'"),
        ({"executor": "tcp://127.0.0.1:1"}, "must be a concurrent.futures.Executor or a Dask Client"),
        ({"checkpoint": True}, "path of a file"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        fastk2.restarts(DATA, **options)


@pytest.mark.parametrize(("second", "cause"), [([0, 1, 1], "repeats 1"), ([0, 1], "omits 2"), ([0, 1, 3], "Unknown")])
def test_every_given_order_is_checked(second, cause):
    with pytest.raises(fastk2.InputError, match=cause):
        fastk2.restarts(np.eye(3, dtype=int), orders=[[2, 1, 0], second])
