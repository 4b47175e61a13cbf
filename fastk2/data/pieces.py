"""Gathering a column from Arrow arrays, piece by piece, in about one byte a cell."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastk2.data.column import Column, code_type
from fastk2.names import Name
from fastk2_kernels.threads import available_cores, for_each

_MANY_VALUES = 2_000
_CELLS_A_CALL = 1 << 17
_WORTH_RELEASING = 64 << 20
_UNGROUPED = r"\d{4}|\.\d?\d?(\D|$)|\b0\."
_PADDED = r"^\s*0\d"
_NO_LABELS = pa.nulls(0, pa.string())
_SPARE = pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, 8], np.int32)), pa.py_buffer(bytes(8)))
"""`pa.array` would import pandas."""


class GrowingColumn:
    """Each piece keeps its own values and narrow codes until the end, when they are brought together.

    `blanks` is given for a text file, whose dictionaries declare nothing: it lists the texts of missing cells.
    """

    def __init__(self, name: Name, blanks: Collection[str] | None = None, *, decimal_comma: bool = False) -> None:
        self._name = name
        self._blanks = blanks
        self._decimal_comma = decimal_comma
        self._declared, self._unreadable = False, ""
        self._values: list[Any] = []
        self._codes: list[Any] = []
        self._spelled: dict[int, Any] = {}
        """By piece, values such as 007, which are labels after all if another piece holds text."""
        self.labels: Any = _NO_LABELS
        """The one list of values that all pieces so far share, or None."""

    def add(self, cells: Any) -> None:
        """Append an Arrow array, chunked or not."""
        self.labels = None
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = cells.cast(cells.type.storage_type)
        if pa.types.is_dictionary(cells.type):
            self._declared = self._blanks is None
            chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
            if any(chunk.dictionary != chunks[0].dictionary for chunk in chunks[1:]):
                for chunk in chunks:  # Arrow cannot join dictionaries that hold a null or outgrow their indices
                    self.add(chunk)
                return
        elif pa.types.is_nested(cells.type):
            self._unreadable, cells = f"it holds {cells.type}", pa.nulls(len(cells), pa.string()).dictionary_encode()
        else:
            cells = cells.dictionary_encode()
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        values, indices = cells.dictionary, cells.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(-1)
        if self._blanks is not None and len(values) > _MANY_VALUES and not self._may_mark_thousands(values):
            if pc.any(pc.match_substring_regex(values, _PADDED)).as_py():
                self._spelled[len(self._values)] = values
            values = _as_numbers(values, self._blanks)
        self._values.append(values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values)
        self._codes.append(_pooled(len(indices), code_type(len(values))))
        self._codes[-1][:] = np.from_dlpack(indices)

    def _may_mark_thousands(self, texts: Any) -> bool:
        """Whether all could be whole numbers such as 1.200. As numbers, they would no longer show it."""
        return self._decimal_comma and not pc.any(pc.match_substring_regex(texts, _UNGROUPED)).as_py()

    def add_numbered(self, labels: Any, codes: Any) -> None:
        """Append codes into `labels`, which start with the earlier ones."""
        self.labels = labels
        self._values.append(labels)
        self._codes.append(codes)

    @property
    def n_rows(self) -> int:
        return sum(map(len, self._codes))

    def finished(self) -> Column:
        """The whole column. The pieces are given up."""
        pieces, self._codes = self._codes, []
        parts, self._values = self._values, []
        may_repeat = self._declared and parts[0].type in (pa.string(), pa.large_string())
        if len(parts) <= 1 and not may_repeat:
            values, codes = (parts[0], pieces[0]) if parts else (pa.nulls(0), np.empty(0, np.int8))
        elif self.labels is not None:
            values, codes = self.labels, np.concatenate(pieces)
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
        column = Column(
            self._name, values, codes, self._declared, decimal_comma=self._decimal_comma, unreadable=self._unreadable
        )
        if self._declared and (gaps := values.is_null(nan_is_null=True)).true_count:
            column = column.only(~gaps.to_numpy(zero_copy_only=False))
        if pa.types.is_floating(values.type) or pa.types.is_integer(values.type) or pa.types.is_timestamp(values.type):
            return replace(column, values=column.values.to_numpy(zero_copy_only=False))
        return column

    def _in_one_type(self, parts: list[Any]) -> list[Any]:
        """Numbers if every piece can be, and otherwise text."""
        numbers = [part if pa.types.is_floating(part.type) else _as_numbers(part, self._blanks or ()) for part in parts]
        if len({part.type for part in numbers}) == 1:
            return numbers
        return [self._spelled.get(i, part).cast(pa.string()) for i, part in enumerate(parts)]


def add_piece(columns: Sequence[GrowingColumn], piece: Any) -> None:
    """Append an Arrow table or batch to its columns."""
    for_each(lambda pair: pair[0].add(pair[1]), list(zip(columns, piece.columns, strict=True)), available_cores())


def add_text(columns: Sequence[GrowingColumn], piece: Any) -> None:
    """The same for a table of strings. A large one is numbered by a kernel, a few columns at a time."""
    if piece.num_rows * len(columns) < _CELLS_A_CALL:
        return add_piece(columns, piece)
    pairs, width = list(zip(columns, piece.columns, strict=True)), _CELLS_A_CALL // piece.num_rows + 1
    return for_each(lambda at: _number(pairs[at : at + width]), range(0, len(pairs), width), available_cores())


def _number(pairs: list[tuple[GrowingColumn, Any]]) -> None:
    from fastk2_kernels.cpu.labels import MOST_LABELS, SLOTS, TOO_MANY, number_labels

    few, rows = [pair for pair in pairs if pair[0].labels is not None], len(pairs[0][1])
    joined = pa.concat_arrays([*(part for column, cells in few for part in (column.labels, *cells.chunks)), _SPARE])
    starts, text = np.frombuffer(joined.buffers()[1], np.int32), np.frombuffer(joined.buffers()[2], np.uint8)
    counts = np.array([len(column.labels) for column, _ in few], np.int64)
    firsts, codes = np.empty((len(few), MOST_LABELS), np.int32), _pooled(len(few) * rows, np.dtype(np.int8))
    tops, codes = np.cumsum(counts + rows) - counts - rows, codes.reshape(-1, rows)
    number_labels(starts, text, counts, np.empty(4 * SLOTS, np.int64), firsts, codes)
    grown = joined.take((firsts + tops[:, None])[np.arange(MOST_LABELS) < counts[:, None]])
    for (column, _), count, end, own in zip(few, counts.tolist(), counts.clip(0).cumsum().tolist(), codes, strict=True):
        if count == TOO_MANY:
            column.labels = None
        else:
            column.add_numbered(column.labels if count == len(column.labels) else grown.slice(end - count, count), own)
    for column, cells in pairs:
        if column.labels is None:
            column.add(cells)


def _pooled(size: int, kind: np.dtype[Any]) -> Any:
    """Arrow's pool can hand the pieces' memory back in `finish`. The C library's would keep it from the search."""
    return np.frombuffer(pa.allocate_buffer(size * kind.itemsize), kind)


def finish(columns: Sequence[GrowingColumn]) -> list[Column]:
    """The whole columns."""
    done: dict[GrowingColumn, Column] = {}
    threads = available_cores() if columns and columns[0].n_rows > _CELLS_A_CALL else 1
    for_each(lambda column: done.setdefault(column, column.finished()), columns, threads)
    if sum(column.codes.nbytes for column in done.values()) > _WORTH_RELEASING:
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
