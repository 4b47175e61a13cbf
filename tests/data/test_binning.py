import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastk2.data.dataset import Dataset

VALUES = st.sampled_from([0.0, 1.0, np.inf, -np.inf]) | st.floats(-1e9, 1e9)


@pytest.mark.parametrize("method", ["frequency:4", "width:5", "hartemink:3", "entropy:y"])
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(VALUES, min_size=2, max_size=60).filter(lambda values: len(set(values)) > 1))
def test_no_bin_is_empty_and_no_column_becomes_constant(method, values):
    data = Dataset({"x": values, "y": np.arange(len(values)) % 2}, discretize={"x": method})
    assert len(data.states["x"]) > 1
    assert data.counts("x").all()
    assert np.array_equal(data.codes[0], np.searchsorted(data.cuts["x"], values))


def test_a_common_value_gets_a_bin_of_its_own_and_the_rest_share():
    assert Dataset({"x": [0] * 920 + list(range(1, 91))}).counts("x").tolist() == [920, 30, 30, 30]
    assert Dataset({"x": [40] * 500 + list(range(121))}).counts("x").tolist() == [40, 501, 40, 40]


def test_weights_count_like_repeated_rows():
    values, weights = np.linspace(0, 1, 30), np.arange(30) % 7
    assert Dataset({"x": values}, weights=weights).counts("x").tolist() == (
        Dataset({"x": values.repeat(weights)}).counts("x").tolist()
    )


@pytest.mark.parametrize("method", ["entropy:y", "hartemink:3"])
def test_informed_methods_find_where_another_column_changes(method):
    x = np.repeat(np.arange(100), 5)
    assert Dataset({"x": x, "y": np.digitize(x, [10, 35])}, discretize=method).cuts == {"x": [9, 34]}


def test_hartemink_bins_several_columns_together():
    x = np.random.default_rng(0).normal(size=2000)
    data = Dataset({"a": x, "b": np.exp(x)}, discretize="hartemink:3")
    assert np.count_nonzero(data.counts("a", "b")) == 3


def test_dates_are_binned_in_time_order():
    days = [f"{day}/{month}/2024" for month in (1, 2, 3) for day in (5, 25)]
    data = Dataset({"d": days}, discretize="d=2024-01-31,2024-02-29")
    assert data.codes.tolist() == [[0, 0, 1, 1, 2, 2]]
