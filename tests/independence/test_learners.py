"""What holds for every learner by independence tests."""

import json
import pickle

import numpy as np
import pytest

import fastk2
from fastk2.cli import main
from tests.independence.examples import CHAIN, COLLIDER, DIAMOND, noisy, tangled

METHODS = ["pc", "sgs", "tpda", "markov_network"]
every_learner = pytest.mark.parametrize("method", METHODS)
with_hybrids = pytest.mark.parametrize("method", [*METHODS, "mmhc", "sparse_candidate"])


@pytest.mark.parametrize("method", ["pc", "sgs", "tpda", "mmhc", "sparse_candidate"])
def test_a_diamond_is_recovered(method):
    data = noisy(DIAMOND, "abcde", 20_000)
    result = fastk2.learn(data, method=method, score="bic", **({"search": "order_search"} if method == "mmhc" else {}))
    assert fastk2.shd(result, DIAMOND) == 0
    assert result.score == pytest.approx(fastk2.score(data, result.dag, "bic"))
    assert pickle.loads(pickle.dumps(result)).dag == result.dag


@every_learner
def test_colliders_are_directed_and_meeks_rules_follow(method):
    edges = [*COLLIDER, ("b", "d")]
    assert set(fastk2.learn(noisy(edges, "acbd"), method=method, significance=0.001).pdag.edges) == set(edges)
    assert fastk2.learn(noisy(CHAIN, "abc"), method=method).pdag.undirected == CHAIN


@every_learner
@pytest.mark.parametrize("seed", range(12))
def test_conflicting_tests_give_one_acyclic_graph_in_any_column_order(method, seed):
    codes = tangled(seed, 3000, 7 if method == "markov_network" else 11)
    shuffle = np.random.default_rng(seed).permutation(codes.shape[1]).tolist()
    result, other = (fastk2.learn(table, method=method) for table in (codes, codes[:, shuffle]))
    assert fastk2.Dag(result.dag.nodes, [(shuffle[a], shuffle[b]) for a, b in other.dag.edges]) == result.dag
    assert result.pdag.to_dag().cpdag() == result.dag.cpdag() == result.pdag


@every_learner
def test_copied_columns_do_not_make_the_column_order_matter(method):
    data = noisy(DIAMOND, "abcde")
    data["copy"] = data["b"]
    assert fastk2.learn(data, method=method).dag == fastk2.learn(dict(reversed(data.items())), method=method).dag


@pytest.mark.parametrize("method", ["pc", "sgs", "tpda"])
def test_no_edge_is_deleted_on_an_unreliable_test(method):
    copies = np.arange(30)[:, None].repeat(2, axis=1)
    result = fastk2.learn(copies, method=method)
    assert (len(result.dag.edges), result.unreliable_tests) == (1, 1)
    assert "1 unreliable" in str(result)
    assert not fastk2.learn(copies, method=method, rows_per_df=0.01).dag.edges


@pytest.mark.parametrize("method", ["pc", "sgs", "tpda"])
def test_unreliable_conditional_tests_are_counted(method):
    result = fastk2.learn(noisy(CHAIN, "abc", 1000), method=method, rows_per_df=600)
    assert len(result.dag.edges) == 3
    assert result.unreliable_tests >= 3


@with_hybrids
def test_a_required_edge_comes_back_directed(method):
    data = noisy(CHAIN, "abcd") | {"constant": np.zeros(4000, int)}
    required = [("b", "a"), ("d", "c"), ("constant", "d")]
    result = fastk2.learn(fastk2.Dataset(data, columns=list(data)), method=method, knowledge=fastk2.Knowledge(required))
    assert set(required) <= set(getattr(result, "pdag", result.dag).edges)


@every_learner
def test_a_forbidden_pair_neither_makes_nor_hides_a_collider(method):
    knowledge = fastk2.Knowledge(forbidden=[("a", "c"), ("c", "a")])
    assert fastk2.learn(noisy(CHAIN, "abc"), method=method, knowledge=knowledge).pdag.undirected == CHAIN
    assert fastk2.learn(noisy(COLLIDER, "acb"), method=method, knowledge=knowledge).pdag.edges == COLLIDER


@with_hybrids
@pytest.mark.parametrize("seed", range(5))
def test_the_dag_respects_knowledge_and_the_parent_limit_against_the_data(method, seed):
    forbidden = np.argwhere((np.random.default_rng(seed).random((7, 7)) < 0.4) & ~np.eye(7, dtype=bool)).tolist()
    forbidden = [(a, b) for a, b in forbidden if (a, b) != (0, 6)]
    knowledge = fastk2.Knowledge([(0, 6)], forbidden, tiers=[[0, 1], [2, 3]])
    dag = fastk2.learn(tangled(seed, 3000, 7), method=method, knowledge=knowledge, max_parents=1 + seed % 2).dag
    assert (0, 6) in fastk2.Dag(dag.nodes, dag.edges).edges
    assert not set(dag.edges) & {*forbidden, (2, 0), (2, 1), (3, 0), (3, 1)}
    assert max(map(len, dag.parent_positions)) <= 1 + seed % 2


@with_hybrids
@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 3), (40, 2)])
def test_tiny_and_constant_tables_work(method, shape):
    assert fastk2.learn(np.zeros(shape, int), method=method).dag == fastk2.Dag(range(shape[1]))


@with_hybrids
def test_a_time_limit_is_marked(method):
    result = fastk2.learn(tangled(0, 3000, 7), method=method, time_limit=1e-9)
    assert result.cut_short
    assert result.score == pytest.approx(fastk2.score(result.data, result.dag))


@with_hybrids
def test_threads_and_backend_change_nothing(method, device):
    data = noisy(DIAMOND, "abcde", 300)
    graphs = [
        fastk2.learn(data, method=method, **how).dag for how in ({"threads": 1}, {"threads": 3}, {"backend": "gpu"})
    ]
    assert graphs[0] == graphs[1] == graphs[2]


@with_hybrids
def test_bootstrap_leaves_a_chains_directions_open(method):
    confidence = fastk2.bootstrap(noisy(CHAIN, "abc"), 10, method, "half")
    assert confidence.strength("a", "b") == 1
    assert confidence.direction("a", "b") == pytest.approx(0.5, abs=0.11)


@with_hybrids
def test_the_command_line(method, tmp_path, capsys):
    fastk2.Dataset(noisy(COLLIDER, "acb")).save(tmp_path / "data.csv")
    assert main(["learn", str(tmp_path / "data.csv"), "--method", method, "--json", "--required", "a->b"]) == 0
    assert json.loads(capsys.readouterr().out)["edges"] == [list(edge) for edge in COLLIDER]
