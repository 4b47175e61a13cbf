"""Reading tables that are in memory: arrays, dicts of columns, and pandas, Polars and Arrow tables."""

import sys
from collections.abc import Iterable, Mapping, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from fastk2.data.checks import check_shape
from fastk2.data.column import Column, Table, code_type, objects
from fastk2.errors import InputError
from fastk2.names import Name
from fastk2_kernels.cpu.encoding import encode_bytes

PANDAS_INDEX = "__index_level_"
"""How Arrow and Parquet start the name of a pandas index that has none."""


def read_frame(source: Any) -> Table:
    """The columns of anything but a file."""
    if _library(source) == "polars" and hasattr(source, "collect"):
        source = source.collect()
    if _library(source) == "pandas" and hasattr(source, "_iter_column_arrays"):  # a Series a column takes 15× as long
        columns = list(map(_from_pandas, source.columns.tolist(), source._iter_column_arrays()))
    elif isinstance(source, Mapping) or (hasattr(source, "iloc") and source.ndim == 2):
        columns = [read_column(name, cells) for name, cells in source.items()]
    elif _library(source) == "polars" and hasattr(source, "get_columns"):
        columns = [read_column(cells.name, cells) for cells in source.get_columns()]
    elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype") and not hasattr(source, "type"):
        import pyarrow as pa

        table = pa.table(source)
        named = zip(table.column_names, table.columns, strict=True)
        columns = [read_column(name, cells) for name, cells in named if not name.startswith(PANDAS_INDEX)]
    else:
        array = source if isinstance(source, np.ma.MaskedArray) else _array(source)
        if array.ndim != 2:
            raise InputError(
                "Data must be a path, a table, a dict of columns, or a 2-D array whose rows are equally long. "
                f"This {type(source).__name__} has {array.ndim} dimensions."
            )
        check_shape(*array.shape)
        columns = [read_column(name, cells) for name, cells in enumerate(array.T)]
    for column in columns:
        if len(column.codes) != len(columns[0].codes):
            raise InputError(
                f"Column {column.name!r} has {len(column.codes):,} cells, but {columns[0].name!r} has "
                f"{len(columns[0].codes):,}. Make them equally long, with None for a missing cell."
            )
    return Table(columns)


def read_column(name: Name, cells: Any) -> Column:
    """Find the distinct values of a column of any library."""
    library = _library(cells)
    if library == "pandas":
        return _from_pandas(name, getattr(cells, "array", cells))
    if library == "polars" and str(getattr(cells, "dtype", "")) in ("Object", "Int128", "UInt128"):
        cells = cells.to_list()  # Arrow has no such types, and would be given the objects' addresses
    elif library in ("polars", "pyarrow"):
        return _from_arrow(name, cells)
    if (
        isinstance(cells, str | bytes | Mapping | set)
        or not isinstance(cells, Iterable)
        or getattr(cells, "ndim", 1) != 1
    ):
        raise InputError(f"Column {name!r} must be a list of cells, not a {type(cells).__name__} like this one.")
    integers = cells[:, None] if type(cells) is np.ndarray and cells.dtype.kind in "iu" and len(cells) else None
    if integers is not None and (small := encode_bytes(integers)):
        return Column(name, small.values(0).astype(np.int64), small.codes[0].astype(code_type(int(small.arity[0]))))
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        values, codes = np.unique(np.ma.getdata(cells), return_inverse=True)
        column = Column(name, values, codes.astype(code_type(len(values))))
        if np.ma.is_masked(cells):
            column.codes[np.ma.getmaskarray(cells)] = -1
            return column.rows(np.ones(len(cells), bool))
        return column
    cells, seen = cells if isinstance(cells, Sized) else list(cells), dict[object, int]()
    try:
        found = [seen.setdefault(cell, len(seen)) for cell in cells]
    except TypeError as error:
        return _unreadable(name, len(cells), error)
    return Column(name, objects(seen), np.array(found, code_type(len(seen))))


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _array(source: Any) -> Any:
    try:
        return np.array(source, object) if isinstance(source, list | tuple) else np.asarray(source)
    except ValueError as error:
        raise InputError(f"The rows of the data must be equally long: {error}") from None


def _unreadable(name: Name, rows: int, error: Exception) -> Column:
    return Column(name, objects([]), np.full(rows, -1, np.int8), unreadable=str(error))


def _from_pandas(name: Name, cells: Any) -> Column:
    if hasattr(cells, "categories"):
        return Column(name, np.asarray(cells.categories), cells.codes, declared=True)
    if hasattr(getattr(cells, "dtype", None), "pyarrow_dtype"):
        return _from_arrow(name, cells.__arrow_array__())
    try:
        codes, values = sys.modules["pandas"].factorize(cells)
    except (TypeError, NotImplementedError) as error:
        return _unreadable(name, len(cells), error)
    return Column(name, np.asarray(values), codes.astype(code_type(len(values))))


def _from_arrow(name: Name, cells: Any) -> Column:
    import pyarrow as pa

    from fastk2.data.pieces import GrowingColumn

    growing = GrowingColumn(name)
    growing.add(cells.to_arrow() if _library(cells) == "polars" else cells)
    column = growing.finished()
    if _library(cells) == "polars" and type(cells.dtype).__name__ == "Categorical":
        # Polars shares one list of categories between columns, in no order, so only those in use count.
        column = replace(column, declared=False).rows(np.ones(len(cells), bool))
        order = pa.compute.sort_indices(column.values).to_numpy()
        return replace(column.recoded(column.values.take(order), np.argsort(order)), declared=True)
    return column
