"""Learners in threads, forks and fresh processes, and what they leave behind."""

import gc
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import fastk2
from fastk2.methods import METHODS
from tests.search.examples import structured


def outcome(result):
    return result.dag.edges, result.score


def test_learners_run_side_by_side_in_threads():
    jobs = [(structured(seed, 15, 5000), method) for seed in range(4) for method in ("order_search", "tabu", "pc")]

    def learn(job):
        return outcome(fastk2.learn(job[0], method=job[1], threads=2))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(learn, jobs)) == list(map(learn, jobs))


def test_one_scorer_serves_many_threads():
    data = structured(0, 15, 5000)
    scorer, families = fastk2.Scorer(data, cache=False), [(child, [child - 1]) for child in range(1, 15)] * 5
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda family: scorer.candidates(*family), families))
    assert found == [scorer.candidates(*family) for family in families]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_child_process_learns_the_same(start):
    data = structured(0, 30, 50_000)
    expected = outcome(fastk2.hill_climb(data, threads=2))  # the parent's threads now exist
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert outcome(pool.submit(fastk2.hill_climb, data, threads=2).result(timeout=300)) == expected


@pytest.mark.parametrize("method", [*METHODS, "bootstrap"])
def test_results_pickle_with_their_data(method):
    data = fastk2.Dataset(fastk2.example_path(), columns=["late", "stress", "coffee", "distance_km"])
    arguments = {"k2": [data.names], "bootstrap": [3]}.get(method, [])
    result = getattr(fastk2, method)(data, *arguments)
    copy = pickle.loads(pickle.dumps(result))
    assert (outcome(copy), repr(copy), copy.data.states) == (outcome(result), repr(result), data.states)


def test_a_thousand_runs_do_not_grow_the_memory():
    codes = structured(0).codes.T

    def held_after(runs):
        for run in range(runs):
            fastk2.k2(codes, range(6), score=f"bdeu:ess={run + 1}")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(10)
    tracemalloc.start()
    try:
        assert -held_after(100) + held_after(1000) < 100_000
    finally:
        tracemalloc.stop()
