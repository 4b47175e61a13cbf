"""Plans and launches the kernels of hashed.cu."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Ints, Longs
from fastk2_kernels.gpu.batch import Batch, families, runs
from fastk2_kernels.gpu.device import CHUNK, MOST_PACKED_STATES, Device, blocks_for
from fastk2_kernels.gpu.rows import Rows

BYTES_A_SLOT = 16
SPARE_SLOTS = 16
"""In every trie. They also stand for its plan in the budget."""


class Tries(NamedTuple):
    """The leading fields of `Trie` in hashed.cu, an array for each."""

    request: Longs
    sample: Longs
    candidate: Longs
    score: Longs
    part: Longs
    parts: Longs
    slots: Longs

    def halved(self) -> "Tries":
        """Twice as many tries, each for half of the configurations."""
        first = self._replace(parts=2 * self.parts)
        return Tries(*np.concatenate([first, first._replace(part=self.part + self.parts)], axis=1))


class HashedCounter:
    """Scores any family with any candidate, one pass over the rows for each."""

    def __init__(self, device: Device, rows: Rows, arity: Ints, budget: int) -> None:
        self._device, self._rows, self._budget = device, rows, budget // BYTES_A_SLOT
        self._arity = np.append(arity, 1)  # for −1: padding, or no candidate
        self._unpacked = self._arity > MOST_PACKED_STATES

    def add(self, batch: Batch, taken: NDArray[np.bool_]) -> None:
        """Add what the dense tables left: the requests that were not `taken`, and the candidates without bits."""
        requests = batch.requests
        n_scores = np.diff(requests.start)
        unpacked_before = np.append(0, np.cumsum(self._unpacked[requests.pool]))
        has_unpacked = unpacked_before[requests.first + n_scores - 1] > unpacked_before[requests.first]
        chosen = np.flatnonzero(~taken | has_unpacked)
        if len(chosen) == 0:
            return
        request = np.repeat(chosen, n_scores[chosen])
        i = np.arange(len(request)) - np.searchsorted(request, request)
        candidate = np.append(requests.pool, -1)[np.where(i > 0, requests.first[request] + i - 1, -1)]
        left = ~taken[request] | self._unpacked[candidate]
        request, i, candidate = request[left], i[left], candidate[left]

        bits = np.log2(self._arity[families(requests)]).sum(axis=1)[request] + np.log2(self._arity[candidate])
        levels = 2 + bits // 16  # a key is passed on only once it holds over 16 bits
        cells = np.minimum(2 ** np.minimum(bits, 62), self._rows.n_rows)
        # Halving cannot split a configuration, so one of them must fit whatever the budget.
        most = np.maximum(self._budget, 2 * (levels + self._arity[requests.child[request]]))
        slots = np.minimum(2 * levels * cells + SPARE_SLOTS, most).astype(np.int64)
        fields = request, requests.sample[request], candidate, requests.start[request] + i, 0, 1, slots
        self._add_tries(batch, Tries(*np.broadcast_arrays(*fields)))

    def _add_tries(self, batch: Batch, tries: Tries) -> None:
        for run in runs(tries.slots, self._budget, self._rows.n_rows):
            some = Tries(*(field[run] for field in tries))
            if not self._count_and_score(batch, some):
                self._add_tries(batch, some.halved())

    def _count_and_score(self, batch: Batch, tries: Tries) -> bool:
        """Returns False, having added nothing, if a trie overflows."""
        device, n_tries, slots = self._device, len(tries.slots), tries.slots
        plan = device.upload(np.column_stack([*tries, np.cumsum(slots) - slots]), np.int64)
        keys, counts = device.zeros(slots.sum(), np.uint64), device.zeros(slots.sum(), np.uint64)
        overflow = device.zeros(1, np.int32)
        for piece in self._rows.pieces():
            blocks = n_tries * blocks_for(piece.n_rows, CHUNK)
            device.launch(
                "count_tries", blocks, *piece.arguments, *batch.families, plan, n_tries, keys, counts, overflow
            )
            if overflow.get()[0]:
                return False
        blocks = n_tries * blocks_for(int(slots.mean()), CHUNK)
        device.launch("score_tries", blocks, *batch.families, *batch.terms, plan, n_tries, counts, batch.sums)
        return True
