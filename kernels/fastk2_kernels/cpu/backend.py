"""The CPU backend: it splits a batch among threads, and sends each request to the kernels that suit it."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from fastk2_kernels.contract import Cells, Codes, Floats, Ints, Longs, Requests, Terms, Weights, fixed_point_scale
from fastk2_kernels.cpu.expansion import Flags, finish_scores, score_requests
from fastk2_kernels.cpu.packing import NO_BITS, bit_planes, pack
from fastk2_kernels.cpu.planning import Costs
from fastk2_kernels.cpu.raw_cells import cells_from_codes, cells_from_records
from fastk2_kernels.cpu.records import make_room, new_store
from fastk2_kernels.cpu.simd import has_vector_popcount
from fastk2_kernels.cpu.sorted_rows import sort_rows, sum_terms
from fastk2_kernels.cpu.workspace import borrowed_workspace
from fastk2_kernels.threads import for_each

MOST_HELD_BYTES = 256 << 20

_LEAST_CYCLES = 150_000
"""Less work than this is not worth waking a thread for."""
_MOST_CYCLES = 200_000_000
"""More work than this in one kernel call would keep Ctrl-C waiting."""


@functools.cache
def _machine_costs() -> Costs:
    return Costs(popcount=0.003) if has_vector_popcount() else Costs()


class CpuBackend:
    """See `contract.Backend`. Requests are cheapest when their candidates are the first variables of `order`."""

    name = "cpu"

    def __init__(self, codes: Codes, arity: Ints, threads: int = 1, order: Ints | None = None) -> None:
        self.costs = _machine_costs()
        self._threads = threads
        self._packed = pack(codes, arity, np.arange(len(arity), dtype=np.int32) if order is None else order, threads)
        self._all_have_bits = bool(self._packed.first_bit.min() != NO_BITS)
        self.reweight(None)

    def reweight(self, weights: Weights | None) -> None:
        packed = self._packed
        self._weights = weights
        self._samples = bit_planes(weights, packed.codes.shape[1], packed.words)
        totals = self._samples.total.tolist()[: 1 if weights is None else len(weights)]
        self._scale = fixed_point_scale(max(totals))
        budget = len(totals) * max(8 * packed.rows.nbytes, 1 << 20)
        self._held = new_store(packed, self._samples, min(budget, MOST_HELD_BYTES))

    def scores(self, requests: Requests, terms: Terms) -> Floats:
        packed, held, n = self._packed, self._held, len(requests.child)
        scores, counted = np.empty(requests.start[n]), np.zeros(n, np.bool_)
        sums = scores.view(np.int64)

        def score(waiting: Longs) -> None:
            with borrowed_workspace(held.memory.dtype) as space:
                score_requests(
                    packed, self._samples, held, space, self.costs, requests, waiting, terms, self._scale, sums, counted
                )

        make_room(held)
        for_each(score, self._tasks(n, len(scores)), self._threads)
        if not (self._all_have_bits and counted.all()):
            unfinished = range(n) if not self._all_have_bits else np.flatnonzero(~counted).tolist()
            for_each(
                functools.partial(self._score_from_codes, requests, terms, sums, counted), unfinished, self._threads
            )
        finish_scores(requests, terms, self._scale, sums, scores, np.zeros(len(packed.arity), np.int64))
        return scores

    def _tasks(self, n: int, n_scores: int) -> list[Longs]:
        """Deal the requests out like cards, since neighbours tend to cost alike."""
        packed = self._packed
        cycles = n * (packed.codes.shape[1] * (1 + packed.row_words // 8) + 2000) + 100 * n_scores
        count = math.ceil(cycles / _MOST_CYCLES)
        if self._threads > 1:
            count = max(count * self._threads, 3 * self._threads) if cycles > 8 * _LEAST_CYCLES * self._threads else 0
            count = count or min(self._threads, cycles // _LEAST_CYCLES)
        count = min(max(count, n // 256, 1), n)
        return [np.arange(first, n, count) for first in range(count)]

    def _score_from_codes(self, requests: Requests, terms: Terms, sums: Longs, counted: Flags, request: int) -> None:
        """Supply the sums that no table gave."""
        codes, arity, start = self._packed.codes, self._packed.arity, requests.start[request]
        child = int(requests.child[request])
        candidates = requests.pool[requests.first[request] :][: requests.start[request + 1] - start - 1]
        wanted = np.flatnonzero(~counted[request] | (self._packed.first_bit[candidates] == NO_BITS))
        if counted[request] and not len(wanted):
            return
        groups = sort_rows(codes, arity, child, requests.parents[request][requests.parents[request] >= 0])
        weights = np.empty(0, np.int64)
        if self._weights is not None:
            weights = self._weights[requests.sample[request]][groups.rows].astype(np.int64)
        tallies = np.zeros(3 * int(arity.max()), np.int64)
        with borrowed_workspace(self._held.memory.dtype) as space:

            def total(column: Codes, states: int, kind: int) -> int:
                prior = terms.prior[request, kind]
                settings = np.array([prior, prior * arity[child], self._scale, terms.divisor])
                return sum_terms(column, states, groups, weights, space.memo, settings, tallies)

            sums[start] = total(np.zeros_like(codes[0]), 1, 0)
            for i, candidate in zip(wanted.tolist(), candidates[wanted].tolist(), strict=True):
                sums[start + 1 + i] = total(codes[candidate], int(arity[candidate]), terms.kind[candidate])

    def cells(self, child: int, parents: Ints, candidates: Ints) -> Iterator[Cells]:
        packed = self._packed
        n_samples = 1 if self._weights is None else len(self._weights)
        make_room(self._held)
        whole = cells_from_records(packed, self._samples, n_samples, self._held, self.costs, child, parents, candidates)
        if whole is None:
            yield from cells_from_codes(packed.codes, packed.arity, self._weights, child, parents, candidates)
        else:
            yield whole
