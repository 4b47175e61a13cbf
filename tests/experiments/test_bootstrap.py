import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import fastk2
from fastk2 import Dataset, InputError, Knowledge
from fastk2.experiments.bootstrap import Replicates
from fastk2.experiments.confidence import Votes
from fastk2.search.rules import as_rules
from tests.experiments.stopping import interrupt_call, tick_at_each_look


def votes_of(confidence):
    """Each arrow's votes, an undirected edge giving half a vote either way."""
    pairs = itertools.permutations(confidence.data.names, 2)
    votes = {(a, b): confidence.n * confidence.strength(a, b) * confidence.direction(a, b) for a, b in pairs}
    return {edge: round(count, 6) for edge, count in votes.items() if count}


def weighted(data):
    return data.with_codes(data.codes, np.random.default_rng(0).integers(0, 4, data.n_rows))


@pytest.mark.parametrize("score", ["bic", "k2", "bds"])
@pytest.mark.parametrize("resample", ["replace", "half"])
@pytest.mark.parametrize("prepare", [lambda data: data, weighted], ids=["rows", "weights"])
def test_a_replicate_with_an_order_is_k2_on_its_resample(data, prepare, resample, score):
    table, options = prepare(data), {"order": data.names, "score": score, "max_parents": 3}
    confidence = fastk2.bootstrap(table, 6, resample=resample, seed=5, **options)
    samples = [confidence.resample(i) for i in range(6)]
    assert {sample.n_rows for sample in samples} == {table.n_rows if resample == "replace" else (table.n_rows + 1) // 2}
    assert votes_of(confidence) == Counter(e for sample in samples for e in fastk2.k2(sample, **options).dag.edges)
    assert confidence.score == pytest.approx(fastk2.score(table, confidence.dag, score))
    assert all(row.orientation == "assumed" and row.direction == 1 for row in confidence.table())


@pytest.mark.parametrize(("resample", "prepare"), [("replace", lambda data: data), ("half", weighted)])
@pytest.mark.parametrize("options", [{}, {"restarts": 5}, {"method": "hill_climb"}], ids=str)
def test_a_replicate_without_an_order_is_the_class_that_learn_finds(data, prepare, resample, options):
    confidence, expected = fastk2.bootstrap(prepare(data), 4, resample=resample, seed=2, **options), Counter()
    for i in range(4):
        found = fastk2.learn(confidence.resample(i), seed=2, **options).dag.cpdag()
        expected.update(found.edges)
        expected.update({edge: 0.5 for a, b in found.undirected for edge in [(a, b), (b, a)]})
    assert votes_of(confidence) == expected


def test_half_draws_no_row_twice_and_resamples_keep_every_state():
    data = Dataset({"row": range(11), "x": [0] * 10 + [1]}, states={"row": range(11)})
    confidence = fastk2.bootstrap(data, 10, resample="half", order=data.names)
    for sample in map(confidence.resample, range(10)):
        assert (sample.states, sample.counts("row").max(), sample.n_rows) == (data.states, 1, 6)


@pytest.mark.parametrize("options", [{"method": "hill_climb"}, {"order": [f"v{i}" for i in range(8)]}], ids=str)
def test_the_seed_alone_decides(data, options):
    first = fastk2.bootstrap(data, 12, seed=1, threads=1, **options)
    again = fastk2.bootstrap(data, 12, seed=1, threads=3, **options)
    assert (again.table(), again.dag, again.score) == (first.table(), first.dag, first.score)
    assert fastk2.bootstrap(data, 12, seed=2, **options).table() != first.table()
    assert (fastk2.bootstrap(data, 3, seed=1, **options).resample(2).codes == first.resample(2).codes).all()


def test_the_weakest_edge_of_a_cycle_gives_way():
    votes = Votes.of_arrows(10, Counter({(0, 1): 9, (1, 2): 7, (2, 0): 8}))
    rules = as_rules(Dataset(np.eye(3, dtype=int)), None, None, None)
    assert votes.consensus(rules, 0.5) == [[2], [0], []]


def test_a_direction_is_certain_only_if_the_data_or_the_knowledge_decides_it():
    random = np.random.default_rng(0)
    a, b, c = random.integers(2, size=(3, 2000))
    noise = random.random((2, 2000)) < 0.1
    table = Dataset({"a": a, "b": b, "both": (a & b) ^ noise[0], "c": c, "copy": c ^ noise[1]})
    confidence = fastk2.bootstrap(table, 10, score="bic")
    assert confidence.edge("c", "copy")[2:] == (1, pytest.approx(0.5, abs=0.06), "open")
    assert confidence.edge("a", "both")[2:] == (1, 1, "decided")
    knowing = fastk2.bootstrap(table, 10, knowledge=Knowledge(tiers=[["copy"], ["c"]]))
    assert knowing.edge("copy", "c")[2:] == (1, 1, "assumed")


def test_by_default_noise_gets_no_strong_edge():
    """The table is like the Titanic's: a few variables of few states, in a few thousand rows."""
    random, n = np.random.default_rng(0), 2200
    deck = random.choice(4, n, p=[0.15, 0.13, 0.32, 0.4])
    male, child = random.random(n) < 0.55 + 0.14 * deck, (random.random(n) < 0.08) & (deck < 3)
    saved = random.random(n) < 0.9 - 0.5 * male - 0.07 * deck + 0.2 * child
    table = Dataset({"deck": deck, "male": male, "child": child, "saved": saved, "noise": random.integers(3, size=n)})
    confidence = fastk2.bootstrap(table, 50)
    assert confidence.strength("male", "saved") == 1
    assert max(confidence.strength("noise", name) for name in table.names[:-1]) <= 0.2


@pytest.mark.parametrize("options", [{"method": "hill_climb"}, {"order": [f"v{i}" for i in range(8)]}], ids=str)
def test_the_time_limit_keeps_only_finished_replicates(data, options, monkeypatch):
    with monkeypatch.context() as patch:
        tick_at_each_look(patch)
        cuts = [fastk2.bootstrap(data, 500, time_limit=limit, threads=1, **options) for limit in range(1, 40, 3)]
    assert cuts[0].n == 0 < cuts[-1].n < 500
    for cut in cuts:
        assert cut.cut_short
        finished = Counter(votes_of(fastk2.bootstrap(data, 2 * cut.n + 1, **options)))
        assert Counter(votes_of(cut)) <= finished
        if "method" in options and cut.n:
            assert cut.table() == fastk2.bootstrap(data, cut.n, **options).table()


def test_ctrl_c_keeps_only_finished_replicates(data, monkeypatch):
    three = fastk2.bootstrap(data, 3, "hill_climb")
    interrupt_call(monkeypatch, Replicates, "_votes", 4)
    cut = fastk2.bootstrap(data, 50, "hill_climb", threads=1)
    assert (cut.interrupted, cut.n, cut.table()) == (True, 3, three.table())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must be"),
        ({"resample": "halve"}, "Did you mean 'half'"),
        ({"min_strength": 2}, "from 0 to 1"),
        ({"max_parent": 2}, "Did you mean 'max_parents'"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        fastk2.bootstrap(data, **options)


@pytest.mark.parametrize("states", [2, 4, 6])
def test_by_default_a_column_of_noise_gets_no_strong_edge(states):
    table = pd.read_csv(fastk2.example_path())[:900]
    confidence = fastk2.bootstrap(table.assign(noise=np.random.default_rng(0).integers(states, size=900)), n=50)
    assert max(confidence.strength("noise", name) for name in table) <= 0.2
