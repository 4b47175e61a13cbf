"""A graph with the score of each family, and the crossing of two."""

from typing import NamedTuple, Self

import numpy as np

from fastk2.scoring.cache import Cache
from fastk2_kernels.contract import Floats, Ints


class Scored(NamedTuple):
    parents: Ints
    """Variables × any width, each row padded with −1."""
    scores: Floats

    @classmethod
    def of(cls, cache: Cache, families: Ints) -> Self:
        """A copy that outlives the cache."""
        return cls(cache.padded_parents(families), cache.families.score[families])

    @property
    def total(self) -> float:
        return float(self.scores.sum())

    def lists(self) -> list[list[int]]:
        return [[parent for parent in family if parent >= 0] for family in self.parents.tolist()]

    def gain_an_edge(self, empty: float) -> float:
        """What an edge adds on average to the score `empty`, and at least 1: the scale for a temperature."""
        return max((self.total - empty) / max(int((self.parents >= 0).sum()), 1), 1.0)


def crossed(a: Scored, b: Scored, tie: float) -> Scored:
    """The best of both graphs, region by region. It scores as well as either, and takes after `b` where they tie.

    Any cycle in a mixture lies within one strongly connected component of the graphs' union. So each component can take
    all its families from whichever graph has the better ones there.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    width = max(a.parents.shape[1], b.parents.shape[1])
    both = np.full((len(a.scores), 2, width), -1, np.int32)
    both[:, 0, : a.parents.shape[1]], both[:, 1, : b.parents.shape[1]] = a.parents, b.parents
    children, _, _ = where = np.nonzero(both >= 0)
    union = csr_array((np.ones(len(children)), (children, both[where])), shape=(len(both), len(both)))
    component = connected_components(union, connection="strong")[1]
    from_b = (np.bincount(component, b.scores - a.scores) > -tie)[component]
    return Scored(np.where(from_b[:, None], both[:, 1], both[:, 0]), np.where(from_b, b.scores, a.scores))
