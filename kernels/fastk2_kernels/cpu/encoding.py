"""From an array of integers to codes: each column's distinct values, numbered in rising order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import MAX_STATES, Codes, Ints
from fastk2_kernels.cpu.simd import equal_bits, transpose_bytes
from fastk2_kernels.jit import integer, kernel
from fastk2_kernels.threads import for_each

Integers = NDArray[np.integer[Any]]
Bytes = NDArray[np.uint8]

_PIECE = 1 << 22
"""Cells in one kernel call."""


class TooManyStates(ValueError):
    def __init__(self, column: int) -> None:
        super().__init__(column)
        self.column = column


class Encoded(NamedTuple):
    codes: Codes
    arity: Ints
    distinct: Bytes | Sequence[Integers]
    """Each column's values, possibly followed by padding."""

    def values(self, column: int) -> Integers:
        values: Integers = self.distinct[column][: self.arity[column]]
        return values


def encode_integers(array: NDArray[Any], threads: int = 1) -> Encoded:
    """Encode a rows × columns array of integers or booleans, of any layout."""
    return encode_bytes(array, threads) or _encode_any(array)


def encode_bytes(array: NDArray[Any], threads: int = 1) -> Encoded | None:
    """The fast way, open when every value is between 0 and 254."""
    if not array.dtype.isnative:
        return None
    rows, columns = array.shape
    source = array.view(f"u{array.itemsize}")
    codes = np.empty((columns, rows), np.uint8)
    seen_bits: list[int] = []
    by_columns = abs(array.strides[0]) <= abs(array.strides[1])
    width = max(1, _PIECE // rows) if by_columns else max(16, _PIECE // columns // 16 * 16)

    def narrow(start: int) -> None:
        part = (source.T if by_columns else source)[start : start + width]
        flat = part.ravel()
        flat.flags.writeable = False  # one Numba type, whatever the user's array allows
        if by_columns:
            seen_bits.append(_narrow(flat, codes[start : start + width].ravel()))
        else:
            tile = np.empty((max(16, 16384 // columns // 64 * 64) + 1) * columns + 16, np.uint8)
            seen_bits.append(_narrow_transposed(flat, tile, codes.ravel(), columns, start))

    for_each(narrow, range(0, columns if by_columns else rows, width), threads)
    if max(seen_bits) > (127 if array.dtype == np.int8 else 255):
        return None
    arity, distinct = np.empty(columns, np.int32), np.zeros((columns, 256), np.uint8)
    share = max(1, _PIECE // rows)
    for_each(
        lambda at: _renumber(codes, at, min(at + share, columns), arity, distinct), range(0, columns, share), threads
    )
    return Encoded(codes, arity, distinct) if max(seen_bits) < 255 or arity.max() < 256 else None


def _encode_any(array: NDArray[Any]) -> Encoded:
    distinct = [np.unique(column) for column in array.T]
    arity = np.array([min(len(values), MAX_STATES + 1) for values in distinct], np.int32)
    if arity.max() > MAX_STATES:
        raise TooManyStates(int(arity.argmax()))
    codes = np.empty(array.shape[::-1], np.uint8 if arity.max() < 256 else np.uint16)
    for column, values, target in zip(array.T, distinct, codes, strict=True):
        target[:] = np.searchsorted(values, column)
    return Encoded(codes, arity, distinct)


@kernel
def _narrow(source: Integers, target: Bytes) -> int:
    """Copy the low bytes. Return the OR of all values, which shows whether any was cut."""
    seen = source.dtype.type(0)
    for i in range(len(source)):
        value = source[i]
        target[i], seen = value, source.dtype.type(seen | value)
    return integer(min(np.uint64(seen), np.uint64(256)))


@kernel
def _narrow_transposed(source: Integers, tile: Bytes, codes: Bytes, columns: int, first_row: int) -> int:
    """`_narrow` for whole rows that lie one after the other, by way of a tile that stays in cache."""
    all_rows = len(codes) // columns
    height = (len(tile) - 16) // columns - 1
    seen = 0
    for top in range(0, len(source) // columns, height):
        part = source[top * columns : (top + height) * columns]
        seen = max(seen, _narrow(part, tile))
        rows = len(part) // columns
        tiled = rows // 16 * 16 if columns >= 16 else 0
        for left in range(0, columns, 16):
            column = min(left, columns - 16)
            for row in range(0, tiled, 16):
                place = column * all_rows + first_row + top + row
                transpose_bytes(tile, (row * columns + column, columns), codes, (place, all_rows))
        for column in range(columns):
            target = codes[column * all_rows + first_row + top :]
            for row in range(tiled, rows):
                target[np.uint64(row)] = tile[np.uint64(row * columns + column)]
    return seen


@kernel
def _renumber(codes: Bytes, first: int, last: int, arity: Ints, distinct: Bytes) -> None:
    """Turn the bytes of columns first..last into codes, and fill their `arity` and their zeroed row of `distinct`."""
    for variable in range(first, last):
        column, table = codes[variable], distinct[variable]
        lowest, highest = np.uint8(255), np.uint8(0)
        for i in range(len(column)):
            lowest, highest = min(lowest, column[i]), max(highest, column[i])
        # Most values turn up at once, so looking for each in turn reads far less than the column.
        whole = len(column) // 64 * 64 if highest - lowest < 96 else 0
        for i in range(whole, len(column)):
            table[column[i]] = 1
        table[lowest] = table[highest] = 1
        count = 0
        for value in range(np.int64(lowest), np.int64(highest) + 1):
            at = 0
            while not table[value] and at < whole:
                table[value] = equal_bits(column, at, value) != 0
                at += 64
            count += table[value]
            table[value] = count - 1  # the code of each value, and of the absent ones above it
        arity[variable] = count
        if count < integer(highest) - lowest + 1:
            for i in range(len(column)):
                column[i] = table[column[i]]
        elif lowest:
            for i in range(len(column)):
                column[i] -= lowest
        previous = -1
        for value in range(np.int64(lowest), np.int64(highest) + 1):
            if table[value] != previous:
                previous = table[value]
                table[previous] = value
