import pytest

from fastk2.experiments.random_networks import random_network


@pytest.fixture(scope="session")
def network():
    return random_network(8, density=1.25, arity=3, seed=1)


@pytest.fixture(scope="session")
def data(network):
    return network.sample(400)
