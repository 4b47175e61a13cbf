"""Each of the CPU's counting methods keeps the contract, whatever the cost estimates would choose."""

import numpy as np
import pytest

from fastk2_kernels.contract import GAINS, Terms
from fastk2_kernels.cpu import backend as backend_module
from fastk2_kernels.cpu.backend import CpuBackend
from fastk2_kernels.cpu.encoding import encode_integers
from fastk2_kernels.cpu.planning import Costs
from tests.kernels.checks import PROPERTIES, Expansion, Trial, as_requests, holds
from tests.strategies import make_table, make_weights

METHODS = {
    "popcount": Costs(mask=0.0, popcount=0.0, sorting=1e9, cell=0.0),
    "list": Costs(popcount=1e9, sorting=1e15, cell=0.0),
    "sort": Costs(mask=1e9, cell=0.0),
    "codes": Costs(cell=1e12),
}


def forcing(costs, threads=1):
    def make(codes, arity, order):
        backend = CpuBackend(codes, arity, threads, order)
        backend.costs = costs
        return backend

    return make


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("check", PROPERTIES)
def test_each_method_keeps_the_contract(method, check):
    holds(check, forcing(METHODS[method]), examples=12)


def grow_all(trial, rounds=3):
    """Scores of several families that share variables, grown one parent at a time."""
    order, n_samples = trial.order, len(trial.references)
    return [
        trial.check_scores(
            [Expansion(v, [u for u in order[:4] if u != v][:size], order, v % n_samples) for v in order[:3]]
        )
        for size in range(rounds)
    ]


@pytest.mark.parametrize("method", ["popcount", "list", "sort"])
@pytest.mark.parametrize("kinds", [None, ["small", "mostly zero"]])
def test_many_blocks_of_rows_in_waves(method, kinds):
    rng, rows = np.random.default_rng(0), 4096 * 3 + 1
    table = make_table(rng, [2, 3, 2, 4], rows, ["uniform", "dependent", "skewed", "uniform"])
    make = forcing(METHODS[method]._replace(cache_bytes=0.0), threads=2)
    grow_all(Trial(make, table, rng, kinds and make_weights(rng, kinds, rows)))


def test_a_block_of_the_most_rows_with_counts_beyond_the_memo():
    rng = np.random.default_rng(1)
    table = make_table(rng, [2, 2, 3], 2**17 + 5, ["rare", "uniform", "skewed"])
    for method in "popcount", "list", "sort":
        Trial(forcing(METHODS[method]._replace(cache_bytes=1e9)), table, rng).check_scores([Expansion(1, [], [0, 2])])


@pytest.mark.parametrize("variables", [30, 60, 120, 250, 600])
def test_rows_of_every_width(variables):
    rng = np.random.default_rng(variables)
    table = make_table(rng, [3] * variables, 600, ["dependent"] * variables)
    for weights in None, make_weights(rng, ["small"], 600):
        trial = Trial(forcing(METHODS["list"]), table, rng, weights)
        trial.check_scores([Expansion(0, [1], trial.order)])


@pytest.mark.parametrize("kinds", [None, ["small"]])
def test_merging_equal_rows_changes_no_score(monkeypatch, kinds):
    monkeypatch.setattr(backend_module, "MERGE_AFTER", 4)
    rng, rows = np.random.default_rng(2), 9000
    table = make_table(rng, [2, 3, 2, 4, 5], rows, ["skewed"] * 5)
    trial = Trial(forcing(Costs()), table, rng, kinds and make_weights(rng, kinds, rows))
    grow_all(trial)
    assert trial.backend._packed.segments[:, 1].sum() < rows / 2
    trial.backend.costs = METHODS["codes"]
    trial.check_scores([Expansion(4, [3, 2, 1], trial.order)])


@pytest.mark.parametrize("prior", [0.0, 0.01, 1.0])
def test_rough_scores_rule_out_what_is_clearly_below_the_bar(prior):
    rng, order = np.random.default_rng(4), list(range(40))
    table = make_table(rng, [2, 3] * 20, 2000, ["uniform"] * 40)
    table.codes[8] = table.codes[0]
    terms = Terms(np.array([[prior, prior]]), np.array([[0.0, 30.0]]), np.ones(40, np.int32), keep=GAINS)
    scores = CpuBackend(*table).scores(as_requests([Expansion(0, [1], order)], order), terms)
    assert np.flatnonzero(scores[1:] > -np.inf).tolist() == [8]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16, np.int32, np.int64, np.uint64, ">i4", np.bool_])
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
@pytest.mark.parametrize("shape", [(1, 1), (70, 3), (333, 37)])
def test_encoding_numbers_each_columns_values_in_rising_order(dtype, layout, shape):
    rng = np.random.default_rng(3)
    for values in [0, 1, 2], [1, 5, 127], [-3, 0, 4], [0, 255], [7, 70_000]:
        array = np.asarray(rng.choice(values, shape).astype(dtype), order="F" if layout == "F" else "C")
        array = array[::-1, ::2] if layout == "strided" else array
        encoded = encode_integers(array, threads=2)
        for i, column in enumerate(array.T):
            distinct, codes = np.unique(column, return_inverse=True)
            assert encoded.values(i).tolist() == distinct.tolist()
            assert encoded.codes[i].tolist() == codes.tolist()
