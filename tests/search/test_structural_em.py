import numpy as np
import pytest

import fastk2
from tests.search.examples import structured


def with_gaps(data, share):
    codes = data.codes.copy()
    codes[np.random.default_rng(0).random(codes.shape) < share] = 255
    return data.with_codes(codes)


@pytest.mark.parametrize("seed", range(3))
def test_em_finds_what_the_complete_data_shows(seed):
    whole = structured(seed, 8, 5000)
    result = fastk2.learn(with_gaps(whole, 0.15))
    assert result.method == "structural_em"
    assert fastk2.shd(result.dag, fastk2.learn(whole).dag) <= 1
    assert "missing at random" in repr(result)


def test_every_row_is_used_though_none_is_complete():
    rng = np.random.default_rng(0)
    codes = np.tile(rng.integers(2, size=600), (3, 1)).astype(float)
    codes[np.arange(600) % 3, np.arange(600)] = np.nan
    result = fastk2.learn(codes.T)
    assert (result.data.n_rows, result.dag.isolated) == (600, [])


def test_noise_gets_no_edge_however_much_of_it_is_missing():
    whole = structured(0, 6, 2000)
    noise = np.random.default_rng(1).integers(3, size=(2000, 2)).astype(float)
    noise[:1500, 0] = noise[300:1800, 1] = np.nan
    assert fastk2.learn(np.column_stack([whole.codes.T, noise])).dag.isolated == [6, 7]


def test_em_follows_an_order_and_works_under_the_bootstrap():
    data, order = with_gaps(structured(0, 5, 1000), 0.1), [3, 1, 4, 0, 2]
    result, confidence = fastk2.learn(data, order), fastk2.bootstrap(data, 5, order=order)
    assert result.dag.edges
    assert all(order.index(a) < order.index(b) for a, b in result.dag.edges)
    assert max(confidence.strength(*edge) for edge in result.dag.edges) == 1


def test_em_repeats_exactly_on_any_number_of_threads():
    data = with_gaps(structured(0, 6, 3000), 0.2)
    one, many = fastk2.learn(data, threads=1), fastk2.learn(data, threads=3)
    assert (one.dag.edges, one.score) == (many.dag.edges, many.score)
