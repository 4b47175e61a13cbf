import math

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import chi2

import fastk2
from fastk2.independence.tester import Tester
from fastk2.scores import LogLikelihood
from fastk2.scoring.engine import Engine
from fastk2_kernels.independence.evidence import critical_value
from tests.independence.examples import from_rows, zhao
from tests.reference import Reference
from tests.strategies import FEW_ROWS, tables

ROWS = (
    "1000 0101 1111 1101 0000 1101 0100 1101 2111 1000 0001 0001 0000 1101 2110 2120 1101 2011 2111 1000 "
    "1101 0020 1100 1100 2010 1101 0101 2110 1101 1111 1100 0000 1111 2120 0000 1010 1100 1111 2111 1100"
)
SPARSE = from_rows("abcd", ROWS.split())


@pytest.mark.parametrize(
    ("test", "given", "statistic", "df", "p_value"),
    [
        ("g", "", 8.2441508492, 2, 0.0162108351),
        ("g", "c", 9.7065026298, 6, 0.1375684465),
        ("g", "cd", 14.6989019665, 12, 0.2583170521),
        ("chi2", "", 8.5759507982, 2, 0.0137327004),
        ("chi2", "c", 8.8543030754, 6, 0.1819392880),
        ("chi2", "cd", 12.5125000000, 12, 0.4054457669),
    ],
)
def test_agrees_with_bnlearn_where_cells_and_strata_are_empty(test, given, statistic, df, p_value):
    """The values are those of bnlearn 5.1's ci.test, with "mi" and "x2"."""
    found = fastk2.independence_test(SPARSE, "a", "b", list(given), test)
    assert found == pytest.approx((statistic, df, p_value, True), abs=1e-9)


def test_cooper_and_herskovits_example():
    data = from_rows(["x1", "x2", "x3"], ["100", "111", "001", "111", "000", "011", "111", "000", "111", "000"])
    assert fastk2.independence_test(data, "x1", "x2")[:3] == pytest.approx((3.8548951404, 1, 0.0496010272), abs=1e-9)


def test_zhaos_example():
    assert fastk2.mutual_information(zhao(), "B", "L", ["G", "M"]) == pytest.approx(0.0172609243, abs=1e-10)
    assert fastk2.mutual_information(zhao(), "B", "L") == pytest.approx(2.58999e-5, abs=1e-10)


@given(tables(rows=FEW_ROWS, variables=(5, 5)))
def test_information_between_lists_is_a_sum_of_entropies(table):
    reference = Reference(table.codes)

    def entropy(*variables):
        return -sum(n * math.log(n / reference.n_rows) for n in reference.counts(variables).values()) / reference.n_rows

    data = fastk2.Dataset(table.codes.T)
    expected = entropy(0, 1, 4) + entropy(2, 3, 4) - entropy(0, 1, 2, 3, 4) - entropy(4)
    assert fastk2.mutual_information(data, [0, 1], [2, 3], 4) == pytest.approx(expected, abs=1e-9)
    assert fastk2.mutual_information(data, 0, 0) == pytest.approx(entropy(0), abs=1e-9)


@pytest.mark.parametrize("test", ["g", "chi2"])
def test_no_degree_of_freedom_gives_no_nan(test):
    data = np.array([[0, 0, 1], [0, 1, 0], [0, 1, 1]])
    assert fastk2.independence_test(data, 0, 1, [2], test) == (0, 0, 1, True)


@pytest.mark.parametrize("test", ["g", "chi2"])
def test_weights_count_like_repeated_rows(test):
    repeated = zhao().with_codes(zhao().codes.repeat(zhao().weights, axis=1))
    assert fastk2.independence_test(zhao(), "B", "L", "M", test) == pytest.approx(
        fastk2.independence_test(repeated, "B", "L", "M", test)
    )


def test_a_copy_passes_as_independent_in_a_test_that_is_not_reliable():
    data = np.arange(30)[:, None].repeat(2, axis=1)
    found = fastk2.independence_test(data, 0, 1)
    assert found.p_value > 0.99
    assert not found.reliable
    assert fastk2.independence_test(data, 0, 1, rows_per_df=0.01).reliable


def test_seventy_conditioning_variables():
    data = np.random.default_rng(0).integers(2, size=(50, 72))
    assert fastk2.independence_test(data, 0, 1, range(2, 72)) == (0, 2**70, 1, False)


@pytest.mark.parametrize("significance", [0.05, 1e-6])
@pytest.mark.parametrize("df", [1, 7, 2047, 2048, 10**6])
def test_critical_values_are_those_of_chi_squared(significance, df):
    level = Tester(Engine(zhao(), LogLikelihood()), significance=significance).level
    assert critical_value.py_func(level, float(df)) == pytest.approx(chi2.isf(significance, df), rel=1e-4)


def test_only_the_variables_named_must_be_complete():
    data = {"a": ["x", "y", "x", "y"], "b": ["x", "y", "x", "y"], "c": ["x", None, "y", "x"]}
    assert fastk2.mutual_information(data, "a", "b") == pytest.approx(math.log(2))
    with pytest.raises(fastk2.InputError, match="missing in 'c'"):
        fastk2.mutual_information(data, "a", "b", "c")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("B", "B"), "more than one"),
        (("B", "L", ["L"]), "'L' is in more than one"),
        ((["B", "G"], "L"), "one variable"),
        (("B", "LL"), "Did you mean 'L'"),
        (("B", "L", (), "chi"), "Did you mean 'chi2'"),
    ],
)
def test_bad_tests_are_refused(arguments, message):
    with pytest.raises(fastk2.InputError, match=message):
        fastk2.independence_test(zhao(), *arguments)
