"""Every score against the reference, and against values from bnlearn 5.1."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastk2
from fastk2 import InputError, Scorer, scores
from fastk2.regret import EXACT_ROWS, regret
from fastk2.scoring.splits import fold_weights
from tests import reference, strategies
from tests.search.examples import dataset_of, reference_of, structured
from tests.test_reference import KNOWN_SCORES, ROWS


def table(rows, **options):
    return fastk2.Dataset(dict(zip("abc", map(list, zip(*rows.split(), strict=True)), strict=True)), **options)


@pytest.mark.parametrize(("score", "expected"), KNOWN_SCORES)
def test_known_scores(score, expected):
    assert Scorer(table(ROWS), score).local("c", ["a", "b"]) == pytest.approx(expected, abs=1e-9)
    assert Scorer(table(ROWS), score).candidates("c", ["a"]) == {"b": pytest.approx(expected, abs=1e-9)}


def test_a_declared_state_counts_and_an_empty_configuration_does_not():
    declared = table(ROWS, states={"c": list("pqrs")})
    assert Scorer(declared, "bdeu").local("c", ["a", "b"]) == pytest.approx(-16.8931980771, abs=1e-9)
    assert Scorer(table("00x 00y 11z 11z"), "k2").local("c", ["a", "b"]) == pytest.approx(-4.2766661190, abs=1e-9)


@settings(max_examples=150)
@given(strategies.tables(), st.sampled_from(reference.SCORES), st.sampled_from([1, 0.01, 7.5]), strategies.generators)
def test_every_score_equals_the_reference(table, name, prior, rng):
    n, rows = table.codes.shape
    if name == "qnml":  # the reference's regret takes a step for each row and each cell
        table = table._replace(codes=table.codes[:, :200] % 5, arity=table.arity.clip(max=5))
        rows = min(rows, 200)
    data = dataset_of(table, rng.integers(1, 4, rows) if rng.integers(2) else None)
    child, *parents = rng.permutation(n)[: rng.integers(1, 5)].tolist()
    parameter = {"k2": {"alpha": prior}, "bdeu": {"ess": prior}, "bds": {"ess": prior}}.get(name, {})
    scorer, truth = Scorer(data, scores.BY_NAME[name](**parameter), threads=rng.integers(1, 4)), reference_of(data)

    def expected(*others):
        return pytest.approx(truth.local(child, [*parents, *others], name, **parameter), rel=1e-10, abs=1e-8)

    assert scorer.local(child, parents) == expected()
    assert scorer.candidates(child, parents) == {v: expected(v) for v in range(n) if v not in [child, *parents]}


@pytest.mark.parametrize("name", ["k2", "bdeu", "bds", "loglik"])
def test_seventy_parents_are_scored_exactly(name):
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(40, 71))[rng.integers(40, size=500)]
    data = fastk2.Dataset(np.column_stack([patterns, rng.integers(3, size=500)]))
    found = Scorer(data, name).candidates(71, range(70))
    assert found == {70: pytest.approx(reference_of(data).local(71, range(71), name), rel=1e-11)}


def test_thousands_of_states_and_counts_beyond_32_bits():
    rng = np.random.default_rng(0)
    codes = np.column_stack([np.arange(6000) % 5000, rng.integers(300, size=6000), rng.integers(2, size=6000)])
    data = fastk2.Dataset(codes, weights=rng.integers(1, 2**33, 6000))
    for child, parents in (0, [2]), (2, [0, 1]), (1, []):
        expected = reference_of(data).local(child, parents, "bic")
        assert Scorer(data, "bic").local(child, parents) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("states", [2, 5, 400, 5000])
def test_the_approximate_regret_continues_the_exact_one(states):
    exact, approximate = (regret(rows, np.array([float(states)]))[0] for rows in (EXACT_ROWS, EXACT_ROWS + 1))
    assert exact == pytest.approx(reference.regret(EXACT_ROWS, states), rel=1e-9)
    assert approximate == pytest.approx(reference.regret(EXACT_ROWS + 1, states), abs=0.1)


@pytest.mark.parametrize(("score", "tested"), [(scores.CrossValidated(4, 2), 4), (scores.Holdout(4, 2), 1)])
def test_held_out_rows_are_scored_under_the_others(score, tested):
    codes = structured(1).codes.T.copy()
    codes[0, 0] = 3  # a state that one fold alone has
    data, expected = fastk2.Dataset(codes), 0.0
    r, q = data.arity[0], data.arity[1] * data.arity[2]
    for fold in fold_weights(data, 4, seed=3)[:tested]:
        rest = reference.Reference(data.codes, data.arity, 1 - fold)
        cells, margins = rest.counts([1, 2, 0]), rest.counts([1, 2])
        for a, b, c in data.codes[[1, 2, 0]].T[fold == 1].tolist():
            expected += math.log((cells[a, b, c] + 2 / (q * r)) / (margins[a, b] + 2 / q))
    assert Scorer(data, score, seed=3).local(0, [1, 2]) == pytest.approx(expected)
    assert Scorer(data, score, seed=3).candidates(0, [1])[2] == pytest.approx(expected)
    assert Scorer(data, score, seed=4).local(0, [1, 2]) != pytest.approx(expected)


def test_bde_takes_its_prior_from_the_network():
    data = structured(2)
    network = fastk2.hill_climb(structured(2, rows=300)).fit()
    prior = 5 * (network.sample(2000, 0).counts(0, [1]) + 1 / data.counts(0, [1]).size) / 2001
    counts, rising = data.counts(0, [1]), np.vectorize(reference.log_rising)
    expected = rising(prior, counts).sum() - rising(prior.sum(axis=1), counts.sum(axis=1)).sum()
    scorer = Scorer(data, scores.BDe(5, network, rows=2000))
    assert scorer.local(0, [1]) == pytest.approx(expected)
    assert scorer.candidates(0)[1] == pytest.approx(expected)


def test_a_custom_score_sees_the_family_s_table():
    def aic(counts):
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        return np.log(shares[counts > 0]) @ counts[counts > 0] - counts.size + len(counts)

    data = structured(3)
    assert Scorer(data, scores.Custom(aic)).candidates(0, [4]) == pytest.approx(Scorer(data, "aic").candidates(0, [4]))
    with pytest.raises(InputError, match="finite number"):
        Scorer(data, scores.Custom(lambda counts: math.nan)).local(0)


@pytest.mark.parametrize("name", scores.BY_NAME)
@pytest.mark.parametrize(("penalty", "cost"), [(2.5, 2.5), ("auto", math.log(6 * 300))])
def test_each_edge_costs_its_penalty(name, penalty, cost):
    data = structured(4)
    plain, penalised = Scorer(data, name), Scorer(data, f"{name}:edge_penalty={penalty}")
    assert penalised.local(0, [1, 2]) == pytest.approx(plain.local(0, [1, 2]) - 2 * cost)
    assert penalised.candidates(0, [1])[2] == pytest.approx(plain.local(0, [1, 2]) - 2 * cost)


@pytest.mark.parametrize(
    ("score", "cause"),
    [
        ("k2:alpha=0", "alpha must be a number above 0"),
        ("bdeu:ess=-1", "ess must be"),
        ("bdeu:es=1", "Did you mean 'ess'"),
        ("bdeu:ess=ten", "must be a number"),
        ("bci", "Unknown score 'bci'"),
        ("bic:edge_penalty=-1", "edge_penalty"),
        ("cv:folds=1", "folds"),
        (scores.BIC, "an object such as"),
    ],
)
def test_a_bad_score_is_refused(score, cause):
    with pytest.raises(InputError, match=cause):
        Scorer(table(ROWS), score)


def test_a_score_prints_as_it_is_typed():
    assert [str(scores.as_score(text)) for text in ("BIC", "bdeu: ess = 10")] == ["bic", "bdeu:ess=10"]
