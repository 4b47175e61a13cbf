"""Gathering a column from Arrow arrays, piece by piece, in about one byte a cell."""

import contextlib
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastk2.data.column import Column, code_type
from fastk2.errors import InputError
from fastk2.names import Name
from fastk2_kernels.threads import available_cores, for_each

_MANY_VALUES = 2_000


class GrowingColumn:
    """Each piece keeps its own values and narrow codes until the end, when they are brought together.

    `blanks` is given for a text file, whose dictionaries declare nothing: it lists the texts of missing cells.
    """

    def __init__(self, name: Name, blanks: Collection[str] | None = None) -> None:
        self._name = name
        self._blanks = blanks
        self._declared = False
        self._values: list[Any] = []
        self._codes: list[Any] = []

    def add(self, cells: Any) -> None:
        """Append an Arrow array, chunked or not."""
        if pa.types.is_dictionary(cells.type):
            self._declared = self._blanks is None
        elif pa.types.is_nested(cells.type):
            raise InputError(f"Column {self._name!r} holds {cells.type}, not labels or numbers. Remove it.")
        else:
            cells = cells.dictionary_encode()
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        values, indices = cells.dictionary, cells.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(-1)
        if self._blanks is not None and len(values) > _MANY_VALUES:
            values = _as_numbers(values, self._blanks)
        self._values.append(values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values)
        # Arrow's pool can hand the pieces' memory back in `finish`. The C library's would keep it from the search.
        kind = code_type(len(values))
        self._codes.append(np.frombuffer(pa.allocate_buffer(len(indices) * kind.itemsize), kind))
        self._codes[-1][:] = np.from_dlpack(indices)

    def finished(self) -> Column:
        """The whole column. The pieces are given up."""
        pieces, self._codes = self._codes, []
        parts, self._values = self._values, []
        if len(parts) <= 1:
            values, codes = (parts[0], pieces[0]) if parts else (pa.nulls(0), np.empty(0, np.int8))
        else:
            if len({part.type for part in parts}) > 1:
                parts = self._in_one_type(parts)
            merged = pa.concat_arrays(parts).dictionary_encode(null_encoding="encode")
            values, kind = merged.dictionary, code_type(len(merged.dictionary))
            lookups = np.split(np.from_dlpack(merged.indices), np.cumsum([len(part) for part in parts[:-1]]))
            codes = np.concatenate(
                [
                    np.append(lookup, -1).astype(kind).take(piece, mode="wrap")
                    for lookup, piece in zip(lookups, pieces, strict=True)
                ]
            )
        if pa.types.is_floating(values.type) or pa.types.is_integer(values.type) or pa.types.is_timestamp(values.type):
            values = values.to_numpy(zero_copy_only=False)
        return Column(self._name, values, codes, self._declared)

    def _in_one_type(self, parts: list[Any]) -> list[Any]:
        """Numbers if every piece can be, and otherwise text."""
        numbers = [part if pa.types.is_floating(part.type) else _as_numbers(part, self._blanks or ()) for part in parts]
        return numbers if len({part.type for part in numbers}) == 1 else [part.cast(pa.string()) for part in parts]


def add_piece(columns: Sequence[GrowingColumn], piece: Any) -> None:
    """Append an Arrow table or batch to its columns."""
    for_each(lambda pair: pair[0].add(pair[1]), list(zip(columns, piece.columns, strict=True)), available_cores())


def finish(columns: Sequence[GrowingColumn]) -> list[Column]:
    """The whole columns."""
    done: dict[GrowingColumn, Column] = {}
    for_each(lambda column: done.setdefault(column, column.finished()), columns, available_cores())
    pa.default_memory_pool().release_unused()
    return [done[column] for column in columns]


def _as_numbers(texts: Any, blanks: Collection[str]) -> Any:
    """Numbers take less room than their text, and need no Python object each. Other text is returned unchanged."""
    with contextlib.suppress(pa.ArrowInvalid):
        trimmed = pc.utf8_trim_whitespace(texts)
        numbers = pc.if_else(pc.is_in(trimmed, pa.array(blanks, pa.string())), None, trimmed).cast(pa.float64())
        if not pc.any(pc.greater(pc.abs(numbers), 2.0**53)).as_py():  # where doubles skip whole numbers
            return numbers
    return texts
