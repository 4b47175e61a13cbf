"""A table of discrete data, encoded once as small integers."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from fastk2.data.assembly import assemble
from fastk2.data.checks import check_shape, checked_names, checked_weights, too_many_states
from fastk2.data.column import FEW_VALUES, MISSING_STATE, Column, Cuts, Label, Table, code_type, objects
from fastk2.data.frames import read_frame
from fastk2.data.options import Options
from fastk2.errors import InputError, listed, optional_import
from fastk2.names import Name, Positions, as_names
from fastk2.output import PathLike
from fastk2_kernels.contract import Codes, Ints, Longs
from fastk2_kernels.cpu.contingency import contingency
from fastk2_kernels.cpu.encoding import TooManyStates, encode_integers

MAX_TABLE_CELLS = 2**27


class Dataset:
    """A table of discrete data: one row a case, one column a variable.

    Args:
        source: A path ("-" for standard input), an open file, a pandas, Polars or Arrow table, a dict of columns,
            or a 2-D array. An integer array holds codes, so none of its columns is binned or left out unasked.
        header: Whether a file's first row holds names.
        names: Names for all the columns.
        columns: The columns to use, in this order. They are kept even if they look like identifiers.
        exclude: Columns to leave out.
        weights: A whole-number count for each row, or the name of a column of counts.
        states: `{name: [labels]}`, the states of some columns, whether or not the rows hold them all.
        missing: "keep" (the default), "state" or "drop", or a dict of these by column.
        na_values: The texts that mean a missing cell, in place of ?, NA, N/A and NaN. An empty cell always does.
        discretize: How to bin measurements: "frequency:4" (the default), "width:N", "hartemink:N", "entropy:TARGET",
            "none" or a list of cut points, or a dict of these by column.
        separator: A text file's separator, if it is not found by itself.
        encoding: A text file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.

    >>> data = Dataset({"rain": ["no", "yes", "yes"], "wet": [0, 1, 1]})
    >>> data.states["rain"], data.counts("wet", ["rain"]).tolist()
    (('no', 'yes'), [[1, 0], [0, 2]])
    """

    names: tuple[Name, ...]
    codes: Codes
    """Variables × rows. The largest value of the type marks a missing cell. Do not change it."""
    arity: Ints
    weights: Longs | None
    n_rows: int
    """The weights added up."""
    notes: tuple[str, ...]
    """One line for each thing that was decided for the user."""
    cuts: dict[Name, Cuts]
    """The cut points of the binned columns. `discretize=data.cuts` bins other data in the same way."""
    measured: dict[Name, Column]
    """The binned columns as they were before, where that is known."""
    _labels: Callable[[int], Any]

    def __init__(
        self,
        source: Any,
        *,
        header: bool | Literal["auto"] = "auto",
        names: Iterable[Name] | None = None,
        columns: Iterable[Name] | None = None,
        exclude: Iterable[Name] = (),
        weights: Any = None,
        states: Mapping[Any, Iterable[Label]] | None = None,
        missing: str | Mapping[Any, str] | None = None,
        na_values: Any = None,
        discretize: Any = None,
        separator: str | None = None,
        encoding: str | None = None,
    ) -> None:
        holds_codes = type(source) is np.ndarray and source.ndim == 2 and source.dtype.kind in "iub"
        if (
            holds_codes
            and columns is states is missing is na_values is discretize is separator is encoding is None
            and header == "auto"
            and isinstance(exclude, tuple | list)
            and not exclude
            and not isinstance(weights, str | int | np.integer)
        ):
            self._encode(source, names, weights)
            return
        options = Options(
            header, names, columns, exclude, weights, states, missing, na_values, discretize, separator, encoding
        )
        parts = assemble(_read(source, options), options, holds_codes=holds_codes)
        self._hold(parts.codes, tuple(parts.states), parts.states, parts.weights, parts.notes, parts.cuts)
        self.measured = parts.measured
        if holds_codes and discretize is None:
            self.notes += self._many_codes_note()

    def _encode(self, array: Any, names: Any, weights: Any) -> None:
        """The short way for integer arrays, with no Python work for each column."""
        rows, width = array.shape
        check_shape(rows, width)
        self.names = tuple(range(width)) if names is None else checked_names(names, width)
        self.weights = None if weights is None else checked_weights(weights, rows)
        self.n_rows = rows if self.weights is None else int(self.weights.sum())
        try:
            encoded = encode_integers(array)
        except TooManyStates as error:
            raise too_many_states(self.names[error.column]) from None
        self.codes, self.arity, self._labels = encoded.codes, encoded.arity, encoded.values
        self._truth_values = array.dtype.kind == "b"
        self.cuts, self.measured, self.incomplete = {}, {}, ()
        self.notes = self._many_codes_note()

    def _many_codes_note(self) -> tuple[str, ...]:
        if self.arity.max() <= FEW_VALUES:
            return ()
        return (
            f"An integer array holds codes, so every value is a state, though there are more than {FEW_VALUES} in "
            f"column {listed(self.names[i] for i in np.flatnonzero(self.arity > FEW_VALUES))}. "
            "If these are measurements, bin them with discretize=.",
        )

    def _hold(
        self,
        codes: Codes,
        names: tuple[Name, ...],
        states: dict[Name, tuple[Label, ...]],
        weights: Longs | None,
        notes: Iterable[str],
        cuts: Mapping[Name, Cuts],
    ) -> None:
        self.codes, self.names, self.states, self.weights = codes, names, states, weights
        self.arity = np.array([len(states[name]) for name in names], np.int32)
        self.n_rows = codes.shape[1] if weights is None else int(weights.sum())
        self.notes, self.cuts, self.measured = tuple(notes), dict(cuts), {}

    @classmethod
    def from_codes(
        cls,
        codes: Codes,
        names: Sequence[Name],
        states: Mapping[Name, Sequence[Label]],
        weights: Longs | None = None,
        notes: Iterable[str] = (),
        cuts: Mapping[Name, Cuts] | None = None,
    ) -> Self:
        """Wrap codes, variables × rows, without checking or copying them."""
        data = cls.__new__(cls)
        data._hold(codes, tuple(names), {name: tuple(states[name]) for name in names}, weights, notes, cuts or {})
        return data

    @classmethod
    def like(
        cls,
        source: Any,
        states: Mapping[Name, Sequence[Label]],
        cuts: Mapping[Name, Cuts] | None = None,
        **options: Any,
    ) -> Self:
        """Read data, or recode a Dataset, into exactly these variables, states and cuts. Other columns are left out."""
        for keyword in ("columns", "states", "discretize"):
            if options.pop(keyword, None) is not None:
                raise InputError(f"{keyword}= (--{keyword}) cannot be given here: the variables and states are fixed.")
        cuts = {name: points for name, points in (cuts or {}).items() if name in states}
        data = cls(source, columns=list(states), states=states, discretize=cuts or None, **options)
        if list(data.states.values()) != [tuple(labels) for labels in states.values()]:
            raise InputError("exclude= (--exclude) and missing='state' cannot change fixed variables or their states.")
        return cls.from_codes(data.codes, list(states), states, data.weights, data.notes, cuts)

    def with_codes(self, codes: Codes, weights: Longs | None = None) -> Self:
        """The same variables, states and cuts over other rows."""
        return self.from_codes(codes, self.names, self.states, weights, self.notes, self.cuts)

    def rebinned(self, discretize: Any) -> Self:
        """The same rows with their measurements binned in another way. Nothing is read again."""
        return type(self)(self, discretize=discretize)

    @cached_property
    def states(self) -> dict[Name, tuple[Label, ...]]:
        """Each variable's labels, in the order of their codes."""
        kind = bool if self._truth_values else int
        return {name: tuple(map(kind, self._labels(i))) for i, name in enumerate(self.names)}

    @cached_property
    def incomplete(self) -> tuple[Name, ...]:
        """The variables that have missing cells."""
        return tuple(self.names[i] for i in np.flatnonzero(self.codes.max(axis=1, initial=0) >= self.arity))

    @cached_property
    def _positions(self) -> Positions:
        return Positions(self.names)

    def position(self, name: Name) -> int:
        """The row of `codes` that holds a variable."""
        return self._positions.of(name)

    def positions(self, names: Name | Iterable[Name]) -> list[int]:
        """The rows of `codes` that hold these variables."""
        return self._positions.of_all(names)

    def counts(self, child: Name, parents: Name | Iterable[Name] = ()) -> Longs:
        """The contingency table, one axis a parent and the child last. Rows that lack one of them are not counted."""
        names = [*as_names(parents), child]
        family = self.positions(names)
        if len(set(family)) < len(family):
            raise InputError(f"A variable can be in a family only once, but this one is {listed(names)}.")
        if len(family) > 64 or math.prod(self.arity[family].tolist()) > MAX_TABLE_CELLS:
            raise InputError(
                f"The table of {child!r} and its {len(family) - 1} parents is beyond the limit of "
                f"{MAX_TABLE_CELLS:,} cells and 64 axes. Give fewer parents."
            )
        return contingency(self.codes, self.arity, self.weights, np.array(family, np.int32))

    def require_complete(self, who: str) -> None:
        """Refuse data with missing cells, on behalf of the learner or score `who`."""
        if self.incomplete:
            raise InputError(
                f"{who} needs complete data, but cells are missing in {listed(self.incomplete)}. Make them a state "
                "with missing='state' (--missing state), drop their rows with missing='drop' (--missing drop), or "
                "learn by structural EM with structural_em (--method structural_em)."
            )

    def save(self, path: PathLike) -> None:
        """Write .csv, .tsv (either may end in .gz) or .parquet, which read back with the same states and weights.

        A text file gets a companion, NAME.states.json, with what cells cannot say, such as the order of the states.
        """
        from fastk2.data.saving import save

        save(self, path)

    def to_pandas(self) -> Any:
        """A pandas frame of categoricals, one row for each row of `codes`. The weights are not in it."""
        pandas = optional_import("pandas", "Dataset.to_pandas")
        columns = (self._column(i) for i in range(len(self.names)))
        return pandas.DataFrame({c.name: pandas.Categorical.from_codes(c.codes, c.values.tolist()) for c in columns})

    def _column(self, position: int) -> Column:
        name, arity = self.names[position], int(self.arity[position])
        codes = self.codes[position].astype(code_type(arity))
        codes[self.codes[position] >= arity] = -1
        return Column(name, objects(self.states[name]), codes, declared=True, cuts=self.cuts.get(name))

    def _table(self) -> Table:
        """The columns again, with measurements in place of their bins where those are known."""
        columns = []
        for position, name in enumerate(self.names):
            if measured := self.measured.get(name):
                columns.append(replace(measured, cuts=self.cuts[name], gap_state=MISSING_STATE in self.states[name]))
            else:
                columns.append(self._column(position))
        stale = tuple(f"Column {name!r} was binned" for name in self.measured)
        return Table(columns, [note for note in self.notes if not note.startswith(stale)], self.weights)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_labels"} | {"states": self.states}

    def __repr__(self) -> str:
        lines = [f"Dataset of {self.n_rows:,} rows and {len(self.names):,} variables: {listed(self.names)}"]
        return "\n".join(lines + [f"  {note}" for note in self.notes])


def as_dataset(data: Any) -> Dataset:
    """Return a Dataset unchanged, and read anything else into one."""
    return data if isinstance(data, Dataset) else Dataset(data)


def _read(source: Any, options: Options) -> Table:
    if isinstance(source, str | os.PathLike) or callable(getattr(type(source), "read", None)):
        from fastk2.data.files import read_file

        return read_file(source, options)
    options.refuse(("header", "separator", "encoding"), "a table in memory")
    return source._table() if isinstance(source, Dataset) else read_frame(source)
