import numpy as np
import pytest

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.network import evidence
from fastk2.network.evidence import complete
from fastk2.network.files import read_network
from fastk2.network.network import Network
from tests.network.examples import MISSING, frequencies, joint, random_network, rows_of, with_gaps, with_random_tables


def consistent(table, row):
    """The joint distribution with every cell that contradicts the row set to 0."""
    kept = np.zeros_like(table)
    cells = tuple(slice(None) if code == MISSING else code for code in row)
    kept[cells] = table[cells]
    return kept


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
@pytest.mark.parametrize("seed", range(6))
def test_log_likelihood_sums_missing_cells_out(seed, share):
    network, weights = random_network(seed), np.arange(40)
    table, data = joint(network), with_gaps(network.sample(40), share)
    expected = np.log([consistent(table, row).sum() for row in data.codes.T])
    assert network.log_likelihood(data) == pytest.approx(expected.sum())
    assert network.log_likelihood(data.with_codes(data.codes, weights)) == pytest.approx(expected @ weights)


@pytest.mark.parametrize("seed", range(6))
def test_impute_finds_the_likeliest_completion(seed):
    network = random_network(seed)
    table, data = joint(network), with_gaps(network.sample(40), 0.5)
    for row, filled in zip(data.codes.T, network.impute(data).codes.T, strict=True):
        assert consistent(table, row)[tuple(filled)] == pytest.approx(consistent(table, row).max())


@pytest.mark.parametrize("room", [evidence.QUICK_ROOM, 1], ids=["exact", "gibbs"])
@pytest.mark.parametrize("seed", range(4))
def test_draws_follow_the_posterior(monkeypatch, seed, room):
    monkeypatch.setattr(evidence, "QUICK_ROOM", room)
    network, m = random_network(seed, arities=(2, 3), concentration=2), 10_000
    row = [MISSING, 1, MISSING, MISSING, 0, MISSING]
    posterior = consistent(joint(network), row)
    posterior /= posterior.sum()
    cold = complete(network, rows_of(network, [row]), m, seed=1)
    warm = complete(network, rows_of(network, [row]), m, seed=2, previous=cold)
    for completed in cold, warm:
        assert (np.abs(frequencies(completed) - posterior) <= 5 * np.sqrt(posterior / m)).all()


def test_completed_data_counts_each_row_m_times_on_any_number_of_threads():
    network = random_network(0)
    data = with_gaps(network.sample(9000), 0.1)
    data = data.with_codes(data.codes, np.arange(9000) % 4)
    one, three = (complete(network, data, 5, seed=1, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.codes, three.codes)
    assert (one.n_rows, one.incomplete) == (5 * data.n_rows, ())


def test_a_thousand_children_do_not_underflow():
    dag = Dag(range(1500), [(0, child) for child in range(1, 1500)])
    network = with_random_tables(dag, dict.fromkeys(dag.nodes, ("a", "b", "c")), concentration=5)
    data = network.sample(10)
    hidden = data.with_codes(np.where(np.arange(1500)[:, None] == 0, np.uint8(MISSING), data.codes))
    assert np.array_equal(network.impute(hidden, "draw").codes, data.codes)
    assert network.log_likelihood(hidden) == pytest.approx(network.log_likelihood(data))


def test_impossible_rows():
    network = Network([("a", "b")], {"a": [0, 1], "b": [0, 1]}, {"a": [0.3, 0.7], "b": [[1, 0], [1, 0]]})
    for row in [0, 1], [MISSING, 1]:
        assert network.log_likelihood(rows_of(network, [row])) == -np.inf
    assert network.impute(rows_of(network, [[MISSING, 1]])).codes.tolist() == [[1], [1]]


def test_a_row_too_tangled_has_no_likelihood_but_is_imputed():
    pairs = [(a, b) for a in range(30) for b in range(a)]
    dag = Dag([*range(30), *map(str, pairs)], [(end, str(pair)) for pair in pairs for end in pair])
    network = with_random_tables(dag, dict.fromkeys(dag.nodes, (0, 1)))
    data = rows_of(network, [[MISSING] * 30 + [0] * len(pairs)])
    with pytest.raises(InputError, match="Row 1 misses too many"):
        network.log_likelihood(data)
    assert not network.impute(data).incomplete


def test_new_data_is_matched_by_name_and_label():
    network = Network([], {"a": ["y", "x"], "b": ["1", "0"]}, {"a": [0.3, 0.7], "b": [0.1, 0.9]})
    columns = {"b": [0, 0], "other": ["p", "q"], "a": ["x", "x"]}
    for data in columns, Dataset(columns):
        assert network.log_likelihood(data) == pytest.approx(2 * np.log(0.7 * 0.9))
    with pytest.raises(InputError, match="'z'"):
        network.log_likelihood({"a": ["z"], "b": [0]})
    with pytest.raises(InputError, match="'b'"):
        network.log_likelihood({"a": ["x"]})


def test_new_numbers_are_binned_like_the_old(tmp_path):
    Dag(["x"]).fit(Dataset({"x": [0.5, 1.5, 2.5, 9.5]}, discretize={"x": [5.0]}), "mle").save(tmp_path / "n.bif")
    network = read_network(tmp_path / "n.bif")
    assert network.log_likelihood({"x": [-3.0, 4.9, 70.0]}) == pytest.approx(np.log(0.75 * 0.75 * 0.25))
