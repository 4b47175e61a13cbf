"""The reference judges everything else, so it is held to values from bnlearn 5.1 and from the papers."""

import math

import pytest

from tests.reference import Reference, log_rising


def reference(rows, **options):
    columns = zip(*rows.split(), strict=True)
    return Reference([[sorted(set(column)).index(label) for label in column] for column in columns], **options)


ROWS = "axp axq axr byp byp byq cxr cyr"
KNOWN_SCORES = [
    ("k2", -9.6927665212),
    ("bdeu", -14.8661783432),
    ("bds", -13.8372739314),
    ("loglik", -5.2053793709),
    ("aic", -17.2053793709),
    ("bic", -17.6820286210),
    ("mdl", -17.6820286210 - 2 * math.log(3)),
    ("qnml", -10.2761040710),
]


@pytest.mark.parametrize(("score", "expected"), KNOWN_SCORES)
def test_known_scores(score, expected):
    assert reference(ROWS).local(2, [0, 1], score) == pytest.approx(expected, abs=1e-9)
    merged = reference("axp axq axr byp byq cxr cyr cyp", weights=[1, 1, 1, 2, 1, 1, 1, 0])
    assert merged.local(2, [0, 1], score) == pytest.approx(expected, abs=1e-9)


def test_an_unused_state_counts():
    assert reference(ROWS, arity=[3, 2, 4]).local(2, [0, 1], "bdeu") == pytest.approx(-16.8931980771, abs=1e-9)


def test_an_empty_configuration_adds_nothing():
    assert reference("00x 00y 11z 11z").local(2, [0, 1]) == pytest.approx(-4.2766661190, abs=1e-9)


def test_alpha_is_the_prior_of_each_cell():
    assert reference("a a b").local(0, alpha=2) == pytest.approx(math.log(2 / 4 * 3 / 5 * 2 / 6))


def test_cooper_and_herskovits_example():
    cases = reference("100 111 001 111 000 011 111 000 111 000")
    graph = cases.k2([0, 1, 2])
    assert graph == {0: [], 1: [0], 2: [1]}
    assert math.exp(cases.total(graph)) == pytest.approx(2.2268540787e-9, rel=1e-9, abs=0)
    assert math.exp(cases.total({1: [0], 2: [0]})) == pytest.approx(2.2268540787e-10, rel=1e-9, abs=0)


@pytest.mark.parametrize("a", [1e-290, 0.5, 1e4, 1e12])
def test_log_rising_is_a_sum_of_logs(a):
    assert log_rising(a, 7) == pytest.approx(math.fsum(math.log(a + i) for i in range(7)), rel=1e-13)
