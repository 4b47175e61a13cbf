"""Small networks, and their joint distribution worked out cell by cell."""

import itertools
import math

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.graph.dag import Dag
from fastk2.network.network import Network

MISSING = 255


def with_random_tables(dag, states, seed=0, concentration=0.7, cuts=None):
    rng = np.random.default_rng(seed)
    tables = {
        name: rng.dirichlet([concentration] * len(states[name]), [len(states[p]) for p in dag.parents(name)])
        for name in dag.nodes
    }
    return Network(dag, states, tables, cuts)


def random_network(seed, size=6, density=0.5, arities=(1, 2, 2, 3, 3), concentration=0.7):
    rng = np.random.default_rng(seed)
    pairs = itertools.combinations(rng.permutation(size).tolist(), 2)
    dag = Dag(range(size), [pair for pair in pairs if rng.random() < density])
    return with_random_tables(dag, {v: list("abc"[: rng.choice(arities)]) for v in dag.nodes}, seed, concentration)


def joint(network):
    """One axis a variable."""
    table = np.zeros([len(labels) for labels in network.states.values()])
    for cell in np.ndindex(table.shape):
        row = {name: labels[k] for (name, labels), k in zip(network.states.items(), cell, strict=True)}
        table[cell] = math.prod(
            network.probability(name, row[name], {p: row[p] for p in network.dag.parents(name)}) for name in row
        )
    return table


def frequencies(data):
    table = np.zeros(data.arity)
    np.add.at(table, tuple(data.codes), 1)
    return table / table.sum()


def with_gaps(data, share, seed=0):
    gaps = np.random.default_rng(seed).random(data.codes.shape) < share
    return data.with_codes(np.where(gaps, np.uint8(MISSING), data.codes))


def rows_of(network, rows):
    return Dataset.from_codes(np.array(rows, np.uint8).T.copy(), network.dag.nodes, network.states)


def difference(a, b):
    """The largest difference between two networks' probabilities, whatever the order of their variables."""
    assert (a.dag, a.states) == (b.dag, b.states)
    return max(
        np.abs(table - b.tables[name].transpose(*map(b.dag.parents(name).index, a.dag.parents(name)), -1)).max()
        for name, table in a.tables.items()
    )
