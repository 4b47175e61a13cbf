"""A table of discrete data, encoded once as small integers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from fastk2.errors import InputError, listed
from fastk2.names import Name, Positions, as_names
from fastk2_kernels.contract import Codes, Longs

Label = str | int | float | bool


class Dataset:
    """A table of discrete data."""

    def __init__(self, source: Any, *, names: Any = None, weights: Any = None, states: Any = None) -> None:
        if not isinstance(source, Mapping):
            array = np.asarray(source)
            source = dict(zip(range(array.shape[1]) if names is None else names, array.T.tolist(), strict=True))
        labels = {
            name: tuple((states or {}).get(name) or sorted({cell for cell in np.asarray(cells, object).tolist() if cell is not None}))
            for name, cells in source.items()
        }
        kind = np.uint8 if max(map(len, labels.values())) < 256 else np.uint16
        rows = []
        for name, cells in source.items():
            code = {label: i for i, label in enumerate(labels[name])} | {None: np.iinfo(kind).max}
            rows.append([code[cell] for cell in cells])
        counts = None if weights is None else np.array(weights, np.int64)
        vars(self).update(vars(self.from_codes(np.array(rows, kind), tuple(source), labels, counts)))

    @classmethod
    def from_codes(
        cls,
        codes: Codes,
        names: Sequence[Name],
        states: Mapping[Name, Sequence[Label]],
        weights: Longs | None = None,
        notes: Iterable[str] = (),
        cuts: Mapping[Name, Any] | None = None,
    ) -> Self:
        """Wrap codes, variables × rows, without checking or copying them."""
        self = cls.__new__(cls)
        self.codes, self.names, self.weights, self.notes = codes, tuple(names), weights, tuple(notes)
        self.states = {name: tuple(states[name]) for name in names}
        self.cuts = dict(cuts or {})
        self.arity = np.array([len(labels) for labels in self.states.values()], np.int32)
        self.n_rows = codes.shape[1] if weights is None else int(weights.sum())
        gaps = codes.max(axis=1, initial=0) == np.iinfo(codes.dtype).max
        self.incomplete = tuple(self.names[i] for i in np.flatnonzero(gaps))
        return self

    def with_codes(self, codes: Codes, weights: Longs | None = None) -> Self:
        """The same variables, states and cuts over other rows."""
        return self.from_codes(codes, self.names, self.states, weights, self.notes, self.cuts)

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
        """The contingency table, one axis a parent and the child last."""
        family = self.positions([*as_names(parents), child])
        table = np.zeros(self.arity[family], np.int64)
        keep = (self.codes[family] < self.arity[family, None]).all(axis=0)
        np.add.at(table, tuple(self.codes[family][:, keep]), 1 if self.weights is None else self.weights[keep])
        return table

    def require_complete(self, who: str) -> None:
        """Refuse data with missing cells."""
        if self.incomplete:
            raise InputError(f"{who} needs complete data, but cells are missing in {listed(self.incomplete)}.")


def as_dataset(data: Any) -> Dataset:
    """Return a Dataset unchanged, and read anything else into one."""
    return data if isinstance(data, Dataset) else Dataset(data)
