"""A run of requests on the device, and cutting work into runs that fit."""

from collections.abc import Iterator

import numpy as np

from fastk2_kernels.contract import Floats, Ints, Longs, Requests, Terms
from fastk2_kernels.gpu.device import CHUNK, Device

MOST_ROWS_A_LAUNCH = 2**33
"""Keeps the grid within CUDA's limit, and a launch short enough for Ctrl-C."""


def runs(sizes: Longs, budget: int, n_rows: int) -> Iterator[slice]:
    """Cut jobs that each read `n_rows` into runs whose sizes add up to at most `budget`. No run is empty."""
    ends = np.cumsum(sizes)
    most = MOST_ROWS_A_LAUNCH // max(n_rows, CHUNK)
    at = 0
    while at < len(sizes):
        fitting = int(np.searchsorted(ends, ends[at] - sizes[at] + budget, side="right"))
        stop = max(at + 1, min(fitting, at + most))
        yield slice(at, stop)
        at = stop


def families(requests: Requests) -> Ints:
    """Requests × members: the parents, padding of −1, and last the child."""
    return np.column_stack([requests.parents, requests.child])


def part_of(requests: Requests, terms: Terms, run: slice) -> tuple[Requests, Terms]:
    """Some of the requests, with only the stretch of the pool that they use."""
    start, first = requests.start[run.start : run.stop + 1], requests.first[run]
    low, high = first.min(), (first + np.diff(start) - 1).max()
    sample, child, parents = requests.sample[run], requests.child[run], requests.parents[run]
    return (
        Requests(sample, child, parents, requests.pool[low:high], first - low, start - start[0]),
        terms._replace(prior=terms.prior[run], penalty=terms.penalty[run]),
    )


class Batch:
    """Holds what kernels declare as FAMILIES, CANDIDATES and TERMS, and the sums that they add to."""

    def __init__(self, device: Device, arity: Ints, requests: Requests, terms: Terms, scale: float) -> None:
        self._device, self.requests = device, requests
        upload, family = device.upload, families(requests)
        self.families = upload(arity, np.int32), upload(family, np.int32), family.shape[1]
        self.candidates = (
            upload(requests.pool, np.int32),
            upload(requests.first, np.int64),
            upload(requests.start, np.int64),
        )
        prior, kind = upload(terms.prior, np.float64), upload(terms.kind, np.int32)
        self.terms = prior, kind, terms.prior.shape[1], float(terms.divisor), scale
        self._penalty = upload(terms.penalty, np.float64)
        self.sums = device.zeros(requests.start[-1], np.uint64)

    def finish(self, scores: Floats) -> None:
        """Turn the sums into scores, and copy those to `scores`."""
        arguments = *self.families, *self.candidates, *self.terms, self._penalty, self.sums
        self._device.launch("finish_scores", len(self.requests.child), *arguments)
        self.sums.get(out=scores.view(np.uint64))
