"""Batches of requests, from lists of positions."""

from collections.abc import Sequence

import numpy as np

from fastk2_kernels.contract import Ints, Requests

Family = tuple[int, Sequence[int]]
"""A child and its parents, by position."""


def padded(lists: Sequence[Sequence[int]]) -> Ints:
    """The lists as the rows of an array, filled up with −1."""
    width = max(map(len, lists), default=0)
    if not width:
        return np.empty((len(lists), 0), np.int32)
    return np.array([[*items, *[-1] * (width - len(items))] for items in lists], np.int32)


def expansions(families: Sequence[Family], candidates: Sequence[int] | Ints = ()) -> Requests:
    """One request a family, all with the same candidates."""
    n, step = len(families), len(candidates) + 1
    children, parents = np.array([child for child, _ in families], np.int32), padded([p for _, p in families])
    pool = np.array(candidates, np.int32)
    return Requests(
        np.zeros(n, np.int32), children, parents, pool, np.zeros(n, np.int64), np.arange(0, n * step + 1, step)
    )


def unpack(requests: Requests, request: int) -> tuple[int, Ints, Ints]:
    """One request's child, parents and candidates."""
    parents, count = requests.parents[request], requests.start[request + 1] - requests.start[request] - 1
    return int(requests.child[request]), parents[parents >= 0], requests.pool[requests.first[request] :][:count]
