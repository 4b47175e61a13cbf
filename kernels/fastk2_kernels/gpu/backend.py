"""The GPU backend."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastk2_kernels.contract import Cells, Codes, Floats, Ints, Requests, Terms, Weights, fixed_point_scale, one_family
from fastk2_kernels.cpu.backend import CpuBackend
from fastk2_kernels.gpu.batch import Batch, part_of, runs
from fastk2_kernels.gpu.dense import DenseCounter
from fastk2_kernels.gpu.device import Device
from fastk2_kernels.gpu.hashed import HashedCounter
from fastk2_kernels.gpu.rows import Rows

MOST_SCRATCH_BYTES = 1 << 30
"""Enough to keep any device busy."""


class GpuBackend:
    """Counts and scores on `device`, within the memory that is free there when it opens.

    Half of that is for the rows, an eighth for the counts and an eighth for the requests and their scores. The rest
    allows for the allocator's waste. `threads` upload the rows, and `order` hints that candidates are prefixes of it.
    """

    name = "gpu"

    def __init__(self, codes: Codes, arity: Ints, device: Device, threads: int = 1, order: Ints | None = None) -> None:
        self._codes, self._arity, self._device, self._threads = codes, arity, device, threads
        self.samples_at_once = min((1 << 25) // codes.shape[1], (1 << 21) // len(arity) ** 2)
        free = device.free_bytes()
        self._scratch = min(free // 8, MOST_SCRATCH_BYTES)
        order = np.arange(len(arity), dtype=np.int32) if order is None else order
        self._rows = Rows(device, codes, arity, order, free // 2, threads)
        self._dense = DenseCounter(device, self._rows, codes, arity, self._scratch)
        self._hashed = HashedCounter(device, self._rows, arity, self._scratch)
        self._host: CpuBackend | None = None

    def reweight(self, weights: Weights | None) -> None:
        self._rows.reweight(weights)
        if self._host is not None:
            self._host.reweight(weights)

    def scores(self, requests: Requests, terms: Terms) -> Floats:
        scores = np.empty(requests.start[-1])
        scale = fixed_point_scale(self._rows.total_weight)
        request_bytes = 12 * np.diff(requests.start) + 4 * requests.parents.shape[1] + 16 * terms.prior.shape[1] + 128
        for run in runs(request_bytes, self._scratch, self._rows.n_rows):
            batch = Batch(self._device, self._arity, *part_of(requests, terms, run), scale)
            self._hashed.add(batch, taken=self._dense.add(batch))
            batch.finish(scores[requests.start[run.start] : requests.start[run.stop]])
        return scores

    def family_score(self, child: int, parents: Sequence[int], prior: float) -> float:
        return float(self.scores(*one_family(child, parents, prior, len(self._arity)))[0])

    def cells(self, child: int, parents: Ints, candidates: Ints) -> Iterator[Cells]:
        """Counted on the CPU: one expansion is too little work for a GPU, and its counts are wanted on the host."""
        if self._host is None:
            self._host = CpuBackend(self._codes, self._arity, self._threads)
            self._host.reweight(self._rows.weights)
        return self._host.cells(child, parents, candidates)
