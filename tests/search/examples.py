"""Small tables with real structure, and the link between a Dataset and the reference scorer."""

import itertools

import numpy as np

import fastk2
from tests.reference import Reference


def dataset_of(table, weights=None):
    """A table of `tests.strategies` as a Dataset that keeps its unused states."""
    states = {name: range(arity) for name, arity in enumerate(table.arity)}
    return fastk2.Dataset(table.codes.T, states=states, weights=weights)


def reference_of(data):
    return Reference(data.codes, data.arity, data.weights)


def graph_of(dag):
    """As `Reference.total` takes it."""
    return dict(enumerate(dag.parent_positions))


def structured(seed, variables=6, rows=300):
    """Each column is a noisy function of up to two others. The columns are shuffled."""
    rng, columns = np.random.default_rng(seed), []
    for place in range(variables):
        arity, parents = rng.integers(2, 4), rng.permutation(place)[: rng.integers(1, 3)]
        effect = np.minimum(sum(columns[parent] for parent in parents), arity - 1)
        columns.append(np.where(rng.random(rows) < (0.7 if place else 0), effect, rng.integers(arity, size=rows)))
    return fastk2.Dataset(np.array(columns)[rng.permutation(variables)].T)


def neighbours(dag):
    """Every graph that one addition, deletion or reversal reaches."""
    edges = set(dag.edges)
    for a, b in itertools.permutations(dag.nodes, 2):
        for changed in [edges - {(a, b)}, edges - {(a, b)} | {(b, a)}] if (a, b) in edges else [edges | {(a, b)}]:
            try:
                yield fastk2.Dag(dag.nodes, changed)
            except fastk2.InputError:
                continue
