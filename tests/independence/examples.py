"""Small tables with known structure."""

import itertools

import numpy as np
from hypothesis import strategies as st

import fastk2
from tests.strategies import generators


def from_rows(names, rows):
    """Rows written as strings, one character a column."""
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}


def zhao():
    counts = {"1111": 54, "1110": 1, "1011": 7, "1010": 27, "0111": 3, "0010": 2, "0001": 4, "0000": 2}
    return fastk2.Dataset(from_rows("GMBL", counts), weights=list(counts.values()))


def noisy(edges, names, rows=4000, seed=0):
    """Binary columns, parents first in `names`. Each parent that is 1 makes its child likelier to be."""
    random, columns = np.random.default_rng(seed), {}
    for name in names:
        parents = [columns[a] for a, b in edges if b == name]
        chance = 0.1 + 0.8 * np.mean(parents, axis=0) if parents else 0.5
        columns[name] = (random.random(rows) < chance).astype(int)
    return columns


CHAIN = [("a", "b"), ("b", "c")]
COLLIDER = [("a", "b"), ("c", "b")]
DIAMOND = [("a", "b"), ("a", "c"), ("b", "d"), ("c", "d"), ("d", "e")]


def skeleton(graph):
    return set(map(frozenset, getattr(graph, "edges", graph)))


def tangled(seed, rows=400, variables=9):
    """Mixed arities and hidden causes in few rows, so that tests conflict."""
    random = np.random.default_rng(seed)
    hidden = random.normal(size=(rows, variables)) @ (random.random((variables, variables)) < 0.25)
    hidden += random.normal(size=hidden.shape) / 2
    return np.stack([np.digitize(column, [0] if i % 3 else [-1, 1]) for i, column in enumerate(hidden.T)], axis=1)


@st.composite
def dags(draw, most=8):
    random, n, density = draw(generators), draw(st.integers(1, most)), draw(st.sampled_from([0.2, 0.4, 0.7]))
    pairs = itertools.combinations(random.permutation(n).tolist(), 2)
    return fastk2.Dag(range(n), [pair for pair in pairs if random.random() < density])
