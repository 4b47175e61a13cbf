"""The CPU backend: it shares a batch among threads, and sends each request to the kernels that suit it."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fastk2_kernels.contract import (
    Cells,
    Codes,
    Floats,
    Ints,
    Longs,
    Requests,
    Terms,
    Weights,
    fixed_point_scale,
    one_family,
)
from fastk2_kernels.cpu.expansion import FIRST_UNSUITED, N_UNSUITED, NEXT, SHARE, score_requests
from fastk2_kernels.cpu.packing import N_ROWS, NO_BITS, SHIFT, pack
from fastk2_kernels.cpu.planning import Costs
from fastk2_kernels.cpu.raw_cells import cells_from_codes, cells_from_records
from fastk2_kernels.cpu.records import GROUPS, count_totals, make_room, reset_store
from fastk2_kernels.cpu.single import Single
from fastk2_kernels.cpu.sorted_rows import ALONE, sort_rows, sum_terms
from fastk2_kernels.cpu.weighting import merged_weights, weighted
from fastk2_kernels.cpu.workspace import borrow_store, borrow_workspace, return_store, return_workspace
from fastk2_kernels.jit import Direct
from fastk2_kernels.threads import for_each, share_of

MERGE_AFTER = 300
"""Requests after which it pays to look for equal rows."""
_FEWEST_TO_MERGE = 4096
_LEAST_CYCLES = 200_000
"""Less work than this is not worth waking a thread for."""
_ROW_VISITS_A_CALL = 1 << 26

_COSTS, _NO_WEIGHTS = Costs(), np.empty(0, np.int64)


@functools.cache
def _direct(compiled: object, *dtypes: object) -> Direct:
    return Direct(compiled)


class CpuBackend:
    """See `contract.Backend`. Requests are cheapest when their candidates are the first variables of `order`."""

    name = "cpu"

    def __init__(self, codes: Codes, arity: Ints, threads: int = 1, order: Ints | None = None) -> None:
        self.costs = _COSTS
        self._threads = threads
        self.samples_at_once = (threads << 17) // max(codes.shape[1], len(arity) ** 2)  # what stays in the cache
        self._plain = pack(codes, arity, np.arange(len(arity), dtype=np.int32) if order is None else order, threads)
        self._all_have_bits = NO_BITS not in self._plain.first_bit.tolist()
        self._give_back: Callable[[], object] = lambda: None
        self.reweight(None)

    def reweight(self, weights: Weights | None) -> None:
        self._codes, self._weights, self._asked = self._plain.codes, weights, 0
        self._single: Single | None = None
        self._packed = packed = self._plain
        heaviest, n_samples = packed.codes.shape[1], 1
        if weights is not None:
            self._packed = packed = weighted(packed, weights, self._threads)
            so_far = np.cumsum(np.append(0, packed.segments[:, N_ROWS] << packed.segments[:, SHIFT]))
            heaviest, n_samples = int(np.diff(so_far[packed.first_segment]).max()), len(weights)
        self._scale = fixed_point_scale(heaviest)
        self._give_back()
        counts = np.dtype(np.int32 if heaviest < 2**31 else np.int64)
        self._held = held = borrow_store(counts, n_samples * (packed.n_bits + 2 * GROUPS))
        self._give_back = weakref.finalize(self, return_store, held)
        self._score_requests = _direct(score_requests, packed.codes.dtype, counts)
        reset_store(*held, n_samples, packed.n_bits)
        share = share_of(n_samples, self._threads, n_samples)
        firsts = range(0, n_samples, share)
        for_each(lambda first: count_totals(packed, held, first, min(first + share, n_samples)), firsts, self._threads)

    def scores(self, requests: Requests, terms: Terms) -> Floats:
        n = len(requests.child)
        self._prepare(n)
        packed, held, costs, scale = self._packed, self._held, self.costs, self._scale
        scores, queue = np.empty(requests.start[n]), np.zeros(FIRST_UNSUITED + n, np.int64)
        cycles = n * (packed.codes.shape[1] * (1 + packed.n_bits // 512) // 2 + 2000) + 30 * len(scores)
        threads = max(min(self._threads, n, cycles // _LEAST_CYCLES), 1)
        queue[SHARE] = n if threads == 1 else n // (3 * threads) + 1

        def score(_: int) -> None:
            space = borrow_workspace(held.memory.dtype)
            try:
                while self._score_requests(packed, held, space, costs, requests, queue, terms, scale, scores):
                    pass
            except BaseException:
                queue[NEXT] = 2**62  # the other threads stop too
                raise
            return_workspace(space)

        for_each(score, range(threads), threads)
        if queue[N_UNSUITED] or not self._all_have_bits:
            unsuited = queue[FIRST_UNSUITED:][: queue[N_UNSUITED]].tolist()
            supply = functools.partial(self._score_from_codes, requests, terms, scores, set(unsuited))
            for_each(supply, unsuited if self._all_have_bits else range(n), self._threads)
        return scores

    def family_score(self, child: int, parents: Sequence[int], prior: float) -> float:
        if self._single is None:
            self._single = Single(self._score_requests, self._packed, self._held, self.costs, self._scale)
        score = self._single.score(child, parents, prior)
        if score is None:
            return float(self.scores(*one_family(child, parents, prior, len(self._plain.arity)))[0])
        return score

    def cells(self, child: int, parents: Ints, candidates: Ints) -> Iterator[Cells]:
        self._prepare(1)
        packed = self._packed
        whole = cells_from_records(packed, self._held, self.costs, child, parents, candidates)
        if whole is None:
            yield from cells_from_codes(self._codes, packed.arity, self._weights, child, parents, candidates)
        else:
            yield whole

    def _prepare(self, n_requests: int) -> None:
        """Make room in the store. Once there has been enough work, merge equal rows, which changes no count."""
        make_room(self._held)
        before, self._asked, plain, weights = self._asked, self._asked + n_requests, self._plain, self._weights
        if before < MERGE_AFTER <= self._asked and self._all_have_bits and plain.codes.shape[1] >= _FEWEST_TO_MERGE:
            if weights is not None and len(weights) > 1:
                return
            merged = merged_weights(plain, None if weights is None else weights[0])
            if merged is not None:
                self._packed = weighted(plain, merged[None], self._threads)
                if 2 * len(kept := np.flatnonzero(merged)) < len(merged):
                    self._codes, self._weights = plain.codes.take(kept, axis=1), merged[None, kept]

    def _score_from_codes(
        self, requests: Requests, terms: Terms, scores: Floats, unsuited: set[int], request: int
    ) -> None:
        """Supply the scores that no table gave."""
        codes, arity = self._codes, self._plain.arity
        own = scores[requests.start[request] : requests.start[request + 1]]
        child, parents = int(requests.child[request]), requests.parents[request][requests.parents[request] >= 0]
        candidates = np.append(np.int32(ALONE), requests.pool[requests.first[request] :][: len(own) - 1])
        inside = np.zeros(len(arity) + 1, np.bool_)
        inside[parents] = inside[child] = True
        own[inside[candidates]] = -np.inf
        lacking = (self._plain.first_bit[candidates] == NO_BITS) & (candidates != ALONE) | (request in unsuited)
        wanted = np.flatnonzero(lacking & ~inside[candidates])
        if not len(wanted):
            return
        groups, candidates = sort_rows(codes, arity, child, parents), candidates[wanted]
        weights: Longs = _NO_WEIGHTS
        if self._weights is not None:
            weights = self._weights[requests.sample[request]][groups.rows].astype(np.int64)
        kinds = np.where(candidates == ALONE, 0, terms.kind[candidates])
        priors, settings = terms.prior[request, kinds], np.array([arity[child], self._scale, terms.divisor])
        tallies, sums = np.zeros(2 * int(arity.max()), np.int64), np.empty(len(wanted), np.int64)
        space, share = borrow_workspace(self._held.memory.dtype), _ROW_VISITS_A_CALL // codes.shape[1] + 1
        for first in range(0, len(wanted), share):
            part = slice(first, first + share)
            sum_terms(
                codes, arity, groups, weights, candidates[part], priors[part], space.memo, settings, tallies, sums[part]
            )
        return_workspace(space)
        own[wanted] = sums * (1 / self._scale) - terms.penalty[request, kinds]
