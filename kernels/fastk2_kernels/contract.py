"""What every backend does. Drivers and scores see nothing else of it.

Data is `codes`, a C-contiguous variables × rows array of uint8 or uint16 with no missing cell, and `arity`, the int32
number of states of each variable. A *sample* is a vector of whole-number row weights over that data: the user's own
weights, a bootstrap replicate or a fold. Backends check nothing, so callers must.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.unsignedinteger[Any]]
Weights = NDArray[np.integer[Any]]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_STATES = 65_535
"""The largest value of a code's type marks a missing cell, so uint8 holds 255 states and uint16 this many."""

MAX_TOTAL_WEIGHT = 2**50
SMALLEST_PRIOR = 1e-290

# Which candidates of an expansion the caller keeps.
ALL = 0
BEST = 1  # the best and its equals if they gain, for a search that may take any candidate
GAINS = 2  # all that improve the family
NEAR = 3  # those, and at least the NEAREST best of all, for a search that also moves downhill
NEAREST = 32


class Requests(NamedTuple):
    """A batch of expansions: for a child and its parents, what does each candidate add?

    Request i is answered in `start[i]:start[i + 1]` of the result: first the family alone, then the family with each
    candidate added. A candidate that is already in the family gets −inf. Every array is C-contiguous.
    """

    sample: Ints
    """The row of the weights that each request counts under."""
    child: Ints
    parents: Ints
    """Requests × any width, each row padded at its end with −1."""
    pool: Ints
    """Request i's candidates are the `start[i + 1] - start[i] - 1` variables from `pool[first[i]]` on."""
    first: Longs
    start: Longs


class Terms(NamedTuple):
    """How counts become a score: Σ f(a, N_jk) − Σ f(r·a, N_j) − penalty, for a child with r states.

    f(a, x) is lnΓ(a + x) − lnΓ(a), or x·ln x where a is 0. Counts are divided by `divisor` first.
    """

    prior: Floats
    """Requests × kinds: a. Column 0 is for the family alone."""
    penalty: Floats
    """Requests × kinds."""
    kind: Ints
    """For each variable, the column of `prior` and `penalty` that applies when it is the candidate."""
    divisor: float = 1.0
    keep: int = ALL
    """The other candidates may get −inf. `selection.bar_for` has the rule."""
    tie: float = 0.0
    """Scores closer than this are equal."""


class Cells(NamedTuple):
    """Raw counts of one expansion, for a run of whole parent configurations.

    The *groups* are the cells of the family that have weight in any sample, and perhaps some that have none. So the
    tables of all samples line up. Groups are sorted by the parents' states, first parent slowest, then by the child's.
    """

    states: Ints
    """Groups × (parents + 1): each parent's state, then the child's."""
    counts: Longs
    """Samples × groups × columns. Column 0 is the group's size. Then come all the states of each candidate in turn."""


class Backend(Protocol):
    """Counts over one table of codes. One thread at a time may call it."""

    name: str
    samples_at_once: int
    """It is fastest with about this many samples, if that is not 0."""

    def reweight(self, weights: Weights | None) -> None:
        """Replace the samples by the rows of `weights`, samples × rows. None is one sample of all the rows."""

    def scores(self, requests: Requests, terms: Terms) -> Floats:
        """Score a batch of any size."""

    def family_score(self, child: int, parents: Sequence[int], prior: float) -> float:
        """`scores` for `one_family`, with the least delay."""

    def cells(self, child: int, parents: Ints, candidates: Ints) -> Iterator[Cells]:
        """Yield one expansion's counts under every sample, in pieces of bounded size. No candidate is in the family."""


def one_family(child: int, parents: Sequence[int], prior: float, n_variables: int) -> tuple[Requests, Terms]:
    """A batch of one family of the first sample, with no candidate and no penalty."""
    ints, longs = np.array([0, child, *parents], np.int32), np.arange(2)
    requests = Requests(ints[:1], ints[1:2], ints[None, 2:], ints[:0], longs[:1], longs)
    return requests, Terms(np.array([[prior]], np.float64), np.zeros((1, 1)), np.zeros(n_variables, np.int32))


def fixed_point_scale(total_weight: int) -> float:
    """The power of two by which backends multiply each f(a, x), to round it to a 64-bit integer before summing.

    Integer sums do not depend on their order, so neither threads, batches nor the counting method can change a score.
    `total_weight` is that of the heaviest sample. No sum exceeds 1,024 a row, and the rounding step is finer than a
    double's at the size of the largest term.
    """
    return math.ldexp(1.0, 53 - max(total_weight, 1).bit_length())
