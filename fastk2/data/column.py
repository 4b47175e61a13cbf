"""A column on its way from a source to a Dataset."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastk2.names import Name
from fastk2_kernels.contract import Longs

Label = str | int | float | bool
Cuts = list[float] | list[str]
"""Ascending cut points: numbers, or dates in ISO form. A value equal to a cut falls in the bin below it."""

FEW_VALUES = 20
"""A column of numbers with at most this many values holds states, not measurements."""
MISSING_STATE = "(missing)"
"""The label that `missing="state"` gives to missing cells."""


@dataclass(frozen=True)
class Column:
    """Cells as positions in a list of values, so that cleaning looks at each value once, not at each cell."""

    name: Name
    values: Any
    """A NumPy or Arrow array."""
    codes: NDArray[np.signedinteger[Any]]
    """For each row, its position in `values`, or −1 where there is nothing."""
    declared: bool = False
    """Whether `values` are the states, whatever they look like and whether or not a row holds them."""
    cuts: Cuts | None = None
    """The cuts that an earlier reading chose for this column."""
    gap_state: bool = False
    """Whether an earlier reading made a state of its missing cells."""
    decimal_comma: bool = False
    """Whether the source is of a kind in which 1,234 is a little over one."""
    unreadable: str = ""
    """Why the cells could not be read. That is an error only if the column is used."""

    def recoded(self, values: Any, positions: ArrayLike) -> Self:
        """Swap the values for others. `positions` says where each old one goes, −1 for nowhere."""
        lookup = np.append(positions, -1).astype(code_type(len(values)))
        unmoved = lookup.dtype == self.codes.dtype and np.array_equal(positions, np.arange(len(lookup) - 1))
        return replace(self, values=values, codes=self.codes if unmoved else lookup.take(self.codes, mode="wrap"))

    def counts(self, weights: Longs | None = None) -> Longs:
        """The weight of the rows that hold each value."""
        shifted = np.add(self.codes, 1, dtype=np.intp)
        return np.bincount(shifted, weights, len(self.values) + 1)[1:].astype(np.int64)

    def rows(self, keep: NDArray[np.bool_]) -> Self:
        """Keep some rows, and forget the undeclared values that only the others held."""
        kept = replace(self, codes=self.codes[keep])
        return kept if self.declared else kept.only(kept.counts() > 0)

    def only(self, held: NDArray[np.bool_]) -> Self:
        """Keep some values. The cells that hold the others become missing."""
        return self.recoded(self.values.take(np.flatnonzero(held)), np.where(held, np.cumsum(held) - 1, -1))


@dataclass
class Table:
    """What a reader found."""

    columns: list[Column]
    notes: list[str] = field(default_factory=list)
    weights: Name | Longs | None = None
    """The weights that the source itself carries, or the name of their column."""


def code_type(values: int) -> np.dtype[Any]:
    """The narrowest signed type that can number so many values, and one more."""
    return np.min_scalar_type(-values - 2)


def objects(values: Iterable[object]) -> NDArray[np.object_]:
    """An array that leaves Python values as they are."""
    return np.fromiter(values, object)
