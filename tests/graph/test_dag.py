import itertools
import pickle
import random
from collections import defaultdict

import networkx as nx
import pytest

from fastk2.errors import InputError
from fastk2.graph.comparison import compare, shd
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.knowledge import Knowledge
from fastk2.graph.pattern import Pattern
from fastk2.graph.pdag import Pdag

CHAIN = [("a", "b"), ("b", "c")]
COLLIDER = [("a", "b"), ("c", "b")]


def random_dag(seed, size, density=0.5):
    rng = random.Random(seed)
    pairs = itertools.combinations(rng.sample(range(size), size), 2)
    return Dag(range(size), [pair for pair in pairs if rng.random() < density])


def colliders(edges):
    joined = set(map(frozenset, edges))
    return {(a, x, b) for a, x in edges for b, y in edges if x == y and a < b and {a, b} not in joined}


def members(dag):
    """Every DAG with the same skeleton and colliders."""
    for edges in itertools.product(*[(edge, edge[::-1]) for edge in dag.edges]):
        if colliders(edges) == colliders(dag.edges) and nx.is_directed_acyclic_graph(nx.DiGraph(edges)):
            yield set(edges)


def test_a_dag_answers_by_name():
    dag = Dag([2, 0, "x", "alone"], [("x", 0), (2, 0), ("x", 2)])
    assert dag.edges == [("x", 2), (2, 0), ("x", 0)]
    assert (dag.parents(0), dag.children("x"), dag.isolated) == ([2, "x"], [2, 0], ["alone"])
    assert dag.topological_order() == ["x", 2, 0, "alone"]
    assert dag == pickle.loads(pickle.dumps(dag)) == Dag.from_networkx(dag.to_networkx())
    assert len({dag, Dag(reversed(dag.nodes), dag.edges), Dag(dag.nodes)}) == 2
    dag.edges.clear()
    assert len(dag.edges) == 3


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (["a", "b", "c"], [*CHAIN, ("c", "a")], "cycle: 'a' → 'b' → 'c' → 'a'"),
        (["a"], [("a", "a")], "cycle: 'a' → 'a'"),
        (["a", "a"], [], "'a' appears twice"),
        (["smoke", "b"], [("smok", "b")], "Did you mean 'smoke'"),
        (["a", "b"], ["ab"], "pairs"),
        ("ab", [], "must be a list"),
        ([1.5], [], "string or an integer"),
    ],
)
def test_bad_graphs_are_refused(nodes, edges, message):
    with pytest.raises(InputError, match=message):
        Dag(nodes, edges)


def test_as_dag_adds_isolated_nodes_and_checks_names():
    assert as_dag(CHAIN, ["c", "d", "b", "a"]).nodes == ["c", "d", "b", "a"]
    assert as_dag(nx.DiGraph(CHAIN)) == as_dag(CHAIN)
    with pytest.raises(InputError, match="'z'"):
        as_dag(Dag(["a", "z"]), ["a", "b"])


@pytest.mark.parametrize("seed", range(60))
def test_the_class_directs_what_all_members_agree_on(seed):
    dag = random_dag(seed, 5, 0.65)
    everyone = list(members(dag))
    assert set(dag.cpdag().edges) == set.intersection(*everyone)
    assert set(dag.cpdag().to_dag().edges) in everyone

    required = random.Random(seed).sample(dag.edges, min(2, len(dag.edges)))
    knowledge, willing = Knowledge(required=required), [edges for edges in everyone if edges >= set(required)]
    assert set(dag.cpdag(knowledge).edges) == set.intersection(*willing)
    assert set(dag.cpdag().to_dag(knowledge).edges) in willing


def test_a_direction_travels_down_a_long_chain():
    dag = Dag(range(3000), [(i + 1, i) for i in range(2999)])
    assert dag.cpdag().edges == []
    assert dag.cpdag(Knowledge(required=[(2999, 2998)])).undirected == []


@pytest.mark.parametrize("seed", range(20))
def test_conflicting_orientations_make_no_cycle(seed):
    rng, edges = random.Random(seed), random_dag(seed, 9).edges
    pattern = Pattern(9, edges)
    for edge in rng.sample(edges, len(edges) // 2):
        pattern.orient(*rng.sample(edge, 2))
    pattern.propagate()
    assert nx.is_directed_acyclic_graph(nx.DiGraph(pattern.directed()))
    assert len(pattern.directed() + pattern.undirected()) == len(edges)


def test_a_missing_extension_is_reported():
    with pytest.raises(InputError, match="No consistent extension"):
        Pdag(range(4), [], [(0, 1), (1, 2), (2, 3), (3, 0)]).to_dag()
    chain = as_dag(CHAIN).cpdag()
    for knowledge in Knowledge(required=COLLIDER), Knowledge(required=[("a", "c")]), Knowledge(allowed=[]):
        with pytest.raises(InputError, match="No consistent extension"):
            chain.to_dag(knowledge)


def test_d_separation_agrees_with_networkx():
    answers = defaultdict(int)
    for seed in range(300):
        dag = random_dag(seed, 8, 0.3)
        x, y, *given = random.Random(seed).sample(range(8), 2 + seed % 4)
        assert dag.d_separated(x, y, given) == nx.is_d_separator(dag.to_networkx(), x, y, set(given))
        answers[dag.d_separated([x], [y], given)] += 1
    assert min(answers[True], answers[False]) > 50


def test_shd_is_between_classes():
    assert shd(CHAIN, [("b", "a"), ("c", "b")]) == 0
    assert shd(CHAIN, COLLIDER) == shd(as_dag(CHAIN).cpdag(), COLLIDER) == 2
    assert shd([], CHAIN) == 2


def test_compare_lists_the_differences():
    result = compare([("b", "a"), ("b", "c"), ("a", "d"), ("d", "e")], [*CHAIN, ("c", "d")])
    assert (result.missing, result.extra, result.reversed) == ([("c", "d")], [("a", "d"), ("d", "e")], [("b", "a")])
    assert (result.shd, result.precision, result.recall, result.f1) == pytest.approx((3, 1 / 2, 2 / 3, 4 / 7))
    assert "Missing: 'c' → 'd'" in str(result)
    with pytest.raises(InputError, match="different variables"):
        compare(as_dag(CHAIN), [("A", "b")])
