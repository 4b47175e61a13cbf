"""Plans and launches the kernels of dense.cu."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Ints, Longs, Requests
from fastk2_kernels.gpu.batch import Batch, families, runs
from fastk2_kernels.gpu.device import CHUNK, THREADS, Device, blocks_for
from fastk2_kernels.gpu.rows import Rows

MOST_GROUPS = 32_768
"""A group's number has 16 bits in shared memory."""


class Tables(NamedTuple):
    """The leading fields of `Table` in dense.cu, an array for each."""

    request: Longs
    sample: Longs
    groups: Longs
    skipped: Longs
    totals: Longs
    first_word: Longs
    words: Longs


def over_candidates(combine: np.ufunc, values: NDArray[np.integer], requests: Requests, empty: int) -> Longs:
    """Combine the `values` of each request's candidates. Requests that share their candidates share the work."""
    base = len(requests.pool) + 1
    sizes = np.diff(requests.start) - 1
    spans, which = np.unique(requests.first * base + sizes, return_inverse=True)
    bounds = np.column_stack([spans // base, spans // base + spans % base]).ravel()
    combined = combine.reduceat(np.append(values[requests.pool], empty), bounds)[::2]
    return np.where(sizes > 0, combined[which], empty)


class DenseCounter:
    """Scores the families that have few cells, alone and with each packed candidate."""

    def __init__(self, device: Device, rows: Rows, codes: Codes, arity: Ints, budget: int) -> None:
        self._device, self._rows, self._budget = device, rows, budget // 8
        self._first_bit = device.upload(rows.first_bit, np.int32)
        self._first_word = np.where(rows.n_bits > 0, rows.first_bit // 32, rows.stride)
        self._end_word = np.where(rows.n_bits > 0, blocks_for(rows.first_bit + rows.n_bits, 32), 0)
        # The padding of a family, −1, picks the entry appended to each of these.
        self._arity = np.append(arity, 1)
        glance = codes[:, :: blocks_for(rows.n_rows, 64)]
        self._usual_state = np.array([*(np.bincount(column).argmax() for column in glance), 0])

    def add(self, batch: Batch) -> NDArray[np.bool_]:
        """Add to the batch's sums, and return which requests were taken."""
        requests = batch.requests
        groups, skipped = np.ones(len(requests.child), np.int64), np.zeros(len(requests.child), np.int64)
        for member in families(requests).T:
            groups = np.minimum(groups * self._arity[member], MOST_GROUPS + 1)
            skipped = np.minimum(skipped * self._arity[member] + self._usual_state[member], MOST_GROUPS)
        end_word = over_candidates(np.maximum, self._end_word, requests, 0)
        first_word = np.minimum(over_candidates(np.minimum, self._first_word, requests, 0), end_word)
        words = end_word - first_word
        sizes = groups * (32 * words + 1) + 32 * self._rows.stride + 1  # with room for its sample's totals
        taken: NDArray[np.bool_] = (groups <= min(MOST_GROUPS, 4 * self._rows.n_rows)) & (sizes <= self._budget)
        chosen = np.flatnonzero(taken)
        blocks = groups * np.diff(requests.start) // THREADS  # of `score_tables`, whose grid has a limit
        for run in runs((sizes + blocks)[chosen], self._budget, self._rows.n_rows):
            i = chosen[run]
            samples, totals = np.unique(requests.sample[i], return_inverse=True)
            tables = Tables(
                i, samples[totals].astype(np.int64), groups[i], skipped[i], len(i) + totals, first_word[i], words[i]
            )
            self._count_and_score(batch, tables, samples)
        return taken

    def _count_and_score(self, batch: Batch, tables: Tables, samples: Ints) -> None:
        """The totals of each of `samples` are counted alongside, as further tables of one group."""
        device, rows, n_tables = self._device, self._rows, len(tables.request)
        low, high = tables.first_word.min(), (tables.first_word + tables.words).max()
        totals = np.broadcast_arrays(-1, samples, 1, -1, -1, low, high - low)
        every = Tables(*np.concatenate([tables, totals], axis=1))
        sizes = every.groups * (32 * every.words + 1)
        configurations = tables.groups // self._arity[batch.requests.child[tables.request]]
        blocks = blocks_for(configurations * np.diff(batch.requests.start)[tables.request], THREADS)
        first_block = np.pad(np.cumsum(blocks) - blocks, (0, len(samples)))
        plan = device.upload(np.column_stack([*every, np.cumsum(sizes) - sizes, first_block]), np.int64)

        counts = device.zeros(sizes.sum(), np.uint64)
        for piece in rows.pieces():
            source = *piece.arguments, *batch.families, piece.bits, rows.stride, rows.planes
            device.launch(
                "count_tables", len(sizes) * blocks_for(piece.n_rows, CHUNK), *source, plan, len(sizes), counts
            )
        device.launch("complete_tables", n_tables, plan, counts)
        asked = *batch.families, *batch.candidates, *batch.terms, self._first_bit
        device.launch("score_tables", blocks.sum(), *asked, plan, n_tables, counts, batch.sums)
