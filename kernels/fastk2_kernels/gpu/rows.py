"""The table and its weights on the device: resident where they fit, otherwise streamed in pieces of rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Codes, Ints, Weights
from fastk2_kernels.gpu.device import MOST_PACKED_STATES, THREADS, Device, DeviceArray, blocks_for


class Piece(NamedTuple):
    """A run of rows on the device."""

    n_rows: int
    arguments: tuple[DeviceArray | int, ...]
    """What kernels declare as PIECE."""
    bits: DeviceArray
    """Rows × stride words: a bit for each state but the first of each packed variable."""


class Rows:
    """Lays out the packed rows, and hands them to the kernels within `budget` bytes."""

    def __init__(self, device: Device, codes: Codes, arity: Ints, order: Ints, budget: int, threads: int) -> None:
        self._device, self._codes, self._budget, self._threads = device, codes, budget, threads
        self.n_rows = codes.shape[1]
        self.n_bits = np.where(arity <= MOST_PACKED_STATES, arity - 1, 0)
        self.first_bit = np.empty_like(arity)
        self.first_bit[order] = np.cumsum(self.n_bits[order]) - self.n_bits[order]
        self.stride = 8 * max(1, blocks_for(int(self.n_bits.sum()), 256))  # the device reads 32 bytes at a time
        self._packed = order[self.n_bits[order] > 0]
        self._resident: tuple[DeviceArray, DeviceArray] | None = None
        self.reweight(None)

    def reweight(self, weights: Weights | None) -> None:
        self.weights = weights
        self._resident_weights: DeviceArray | None = None
        self.planes = 1 if weights is None else int(weights.max()).bit_length()
        self.total_weight = self.n_rows if weights is None else int(weights.sum(axis=1, dtype=np.int64).max())
        row_bytes = 4 * self.stride + self._codes[:, 0].nbytes + (0 if weights is None else weights[:, 0].nbytes)
        fits = row_bytes * self.n_rows <= self._budget
        # A piece is still held while the next one is made.
        self._piece_rows = self.n_rows if fits else max(1, self._budget // (2 * row_bytes))
        if not fits:
            self._resident = None

    def pieces(self) -> Iterator[Piece]:
        if self._piece_rows < self.n_rows:
            for top in range(0, self.n_rows, self._piece_rows):
                rows = slice(top, top + self._piece_rows)
                yield self._piece(*self._upload_codes(rows), self._upload_weights(rows))
            return
        if self._resident is None:
            self._resident = self._upload_codes(slice(None))
        if self._resident_weights is None:
            self._resident_weights = self._upload_weights(slice(None))
        yield self._piece(*self._resident, self._resident_weights)

    def _piece(self, codes: DeviceArray, bits: DeviceArray, weights: DeviceArray) -> Piece:
        n_rows = bits.size // self.stride
        weight_bytes = 0 if self.weights is None else self.weights.itemsize
        return Piece(n_rows, (codes, codes.itemsize, weights, weight_bytes, n_rows), bits)

    def _upload_codes(self, rows: slice) -> tuple[DeviceArray, DeviceArray]:
        device = self._device
        codes = device.upload(self._codes[:, rows], self._codes.dtype, self._threads)
        n_rows = codes.size // len(self._codes)
        bits = device.zeros(n_rows * self.stride, np.uint32)
        piece = self._piece(codes, bits, codes)  # packing reads no weights
        layout = device.upload(self._packed, np.int32), len(self._packed), device.upload(self.first_bit, np.int32)
        device.launch("pack_rows", blocks_for(n_rows, THREADS), *piece.arguments, *layout, self.stride, bits)
        return codes, bits

    def _upload_weights(self, rows: slice) -> DeviceArray:
        if self.weights is None:
            return self._device.upload(np.ones(1), np.uint8)
        return self._device.upload(self.weights[:, rows], self.weights.dtype, self._threads)
