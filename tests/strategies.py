"""Hypothesis strategies for awkward tables. Hypothesis picks the shape, and a seeded generator fills the cells."""

from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)

FEW_ROWS = st.integers(1, 40) | st.sampled_from([63, 64, 65, 127, 129, 255, 256, 257])
ROWS = FEW_ROWS | st.sampled_from([511, 1000, 2049, 8191, 8192, 8193])
FEW_STATES = st.sampled_from([2, 3, 1, 4, 5])
STATES = st.one_of(FEW_STATES, FEW_STATES, st.sampled_from([2, 9, 17, 64, 65, 255, 256, 300, 600]))
SHAPES = ("uniform", "skewed", "dependent", "rare", "constant", "copy", "gaps")
WEIGHTS = ("small", "ones", "mostly zero", "zero", "huge", "one huge")


class Table(NamedTuple):
    codes: np.ndarray
    """Variables × rows."""
    arity: np.ndarray


def column(rng, shape, arity, rows, earlier):
    """One variable's codes. Any state may turn out the most frequent."""
    uniform = rng.integers(arity, size=rows)
    source = earlier[rng.integers(len(earlier))] % arity if earlier else uniform
    if shape == "copy":
        return source
    if shape == "dependent":
        return np.where(rng.random(rows) < 0.8, source, uniform)
    if shape == "gaps":
        return rng.choice(rng.integers(arity, size=2), size=rows)
    share = {"uniform": 1, "skewed": 0.3, "rare": 0.01, "constant": 0}[shape]
    return np.where(rng.random(rows) < share, uniform, rng.integers(arity))


def make_table(rng, arity, rows, shapes=None, wide_codes=False):
    columns = []
    for states, shape in zip(arity, shapes or rng.choice(SHAPES, len(arity)), strict=True):
        columns.append(column(rng, shape, states, rows, columns))
    return Table(
        np.array(columns, np.uint16 if wide_codes or max(arity) > 255 else np.uint8), np.array(arity, np.int32)
    )


@st.composite
def tables(draw, rows=ROWS, states=STATES, variables=(1, 7)):
    described = draw(st.lists(st.tuples(states, st.sampled_from(SHAPES)), min_size=variables[0], max_size=variables[1]))
    arity, shapes = zip(*described, strict=True)
    return make_table(draw(generators), arity, draw(rows), shapes, wide_codes=draw(st.booleans()))


@st.composite
def wide_tables(draw):
    """Many variables of few states, with over 256 or over 512 states in all."""
    rng = draw(generators)
    return make_table(rng, rng.integers(2, 7, size=draw(st.sampled_from([100, 200]))).tolist(), draw(FEW_ROWS))


def make_weights(rng, kinds, rows):
    """Samples × rows, in the smallest type that holds them or in int64. Huge ones take cells past 2³¹."""
    makers = {
        "small": lambda: rng.poisson(1.0, rows),
        "ones": lambda: np.ones(rows, np.int64),
        "mostly zero": lambda: rng.integers(1, 300, rows) * (rng.random(rows) < 0.2),
        "zero": lambda: np.zeros(rows, np.int64),
        "huge": lambda: rng.integers(2**34, size=rows),
        "one huge": lambda: np.where(np.arange(rows) == rng.integers(rows), 2**40 + 1, 1),
    }
    weights = np.array([makers[kind]() for kind in kinds], np.int64)
    return weights.astype(np.min_scalar_type(weights.max())) if weights.max() < 2**32 and rng.integers(2) else weights


@st.composite
def samples(draw, rows):
    """What `Backend.reweight` takes."""
    kinds = draw(st.none() | st.lists(st.sampled_from(WEIGHTS), min_size=1, max_size=3))
    return kinds and make_weights(draw(generators), kinds, rows)
