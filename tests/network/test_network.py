import pickle

import numpy as np
import pytest

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.network.network import Network
from fastk2.scores import BDeu
from tests.network.examples import difference, frequencies, joint, random_network, with_gaps

STATES = {"rain": ["no", "yes"], "wet": ["0", "1"]}
TABLES = {"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.25, 0.75]]}
RAIN = Network([("rain", "wet")], STATES, TABLES)


def test_probability_reads_one_cell():
    assert RAIN.probability("rain", "yes") == 0.2
    assert pickle.loads(pickle.dumps(RAIN)).probability("wet", 1, given={"rain": "yes"}) == 0.75
    with pytest.raises(InputError, match="each parent of 'wet'"):
        RAIN.probability("wet", "1")
    with pytest.raises(InputError, match="Did you mean 'yes'"):
        RAIN.probability("rain", "yess")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([0.5, 0.4], "add up to 0.9"),
        ([1.5, -0.5], "negative"),
        ([np.nan, 1], "nan"),
        ([1.0], "shape"),
        ("x", "numbers"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        Network(RAIN.dag, STATES, TABLES | {"rain": table})


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_joint_distribution(seed):
    network, n = random_network(seed), 200_000
    expected = joint(network)
    assert (np.abs(frequencies(network.sample(n, seed)) - expected) < 5 * np.sqrt(expected / n) + 1e-5).all()


def test_a_sample_depends_only_on_its_seed():
    network = random_network(1)
    codes = network.sample(10_000, 5, threads=1).codes
    assert np.array_equal(network.sample(20_000, 5, threads=3).codes[:, :10_000], codes)
    assert not np.array_equal(network.sample(10_000, 6).codes, codes)


def test_many_states_and_impossible_ones():
    table = np.zeros(300)
    table[[1, 256, 298]] = 1 / 3
    assert set(Network([], {"x": range(300)}, {"x": table}).sample(1000).codes[0]) == {1, 256, 298}


@pytest.mark.parametrize("options", [{"n": 0}, {"n": 2.5}, {"n": 10**18}, {"n": 5, "seed": -1}, {"n": 5, "threads": 0}])
def test_bad_sampling_options_are_refused(options):
    with pytest.raises(InputError):
        RAIN.sample(**options)


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ({"method": "mle"}, 3 / 4),
        ({}, (3 + 1 / 4) / (4 + 1 / 2)),
        ({"prior": "k2"}, 4 / 6),
        ({"prior": BDeu(ess=8)}, 5 / 8),
    ],
)
def test_fit_gives_the_posterior_mean(options, seen):
    data = Dataset({"b": ["x", "y"], "other": ["u", "v"], "a": ["p", "p"]}, weights=[3, 1], states={"a": ["p", "q"]})
    network = Dag(["a", "b"], [("a", "b")]).fit(data, **options)
    assert network.probability("b", "x", {"a": "p"}) == pytest.approx(seen)
    assert network.probability("b", "x", {"a": "q"}) == 0.5


@pytest.mark.parametrize(
    "options", [{"method": "ml"}, {"prior": "bic"}, {"prior": "bds"}, {"method": "mle", "prior": "k2"}]
)
def test_bad_fit_options_are_refused(options):
    with pytest.raises(InputError):
        RAIN.dag.fit(RAIN.sample(5), **options)


def test_a_huge_table_is_refused_by_name():
    data = Dataset(np.eye(71, dtype=int))
    with pytest.raises(InputError, match="table of 70 given its 70 parents"):
        Dag(range(71), [(parent, 70) for parent in range(70)]).fit(data)


def test_em_corrects_what_dropping_rows_would_bias():
    data = RAIN.sample(40_000)
    codes = data.codes.copy()
    codes[0, (codes[1] == 1) & (np.arange(40_000) % 3 > 0)] = 255  # rain goes unrecorded on most wet days
    assert difference(RAIN.dag.fit(data.with_codes(codes)), RAIN) < 0.015


def test_em_is_seeded():
    network = random_network(3)
    data = with_gaps(network.sample(50_000), 0.2)
    assert difference(network.dag.fit(data, "mle"), network.dag.fit(data, "mle")) == 0


def test_networks_go_to_other_libraries_and_back():
    network = random_network(2, arities=(2, 3))
    model = network.to_pgmpy()
    assert difference(Network.from_pgmpy(model), network) < 1e-15
    gum = network.to_pyagrum()
    back = Network.from_pyagrum(gum)
    for name, table in network.tables.items():
        given = {parent: network.states[parent][-1] for parent in network.dag.parents(name)}
        cell, expected = given | {name: "a"}, pytest.approx(network.probability(name, "a", given))
        assert gum.cpt(str(name))[{str(v): state for v, state in cell.items()}] == expected
        assert model.get_cpds(name).to_factor().reduce(list(cell.items()), inplace=False).values == expected
        assert back.tables[str(name)] == pytest.approx(table)
