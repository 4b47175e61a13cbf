"""The checks on states and conditional probability tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastk2.data.column import Label
from fastk2.errors import InputError, listed, unknown
from fastk2.names import Name
from fastk2_kernels.contract import MAX_STATES, Floats, Longs

MAX_CELLS = 2**26
"""The most cells in one table: half a gigabyte."""

TOLERANCE = 0.02
"""How far from 1 a row of probabilities may add up to."""


def check_size(child: Name, parents: Sequence[Name], shape: Sequence[int]) -> None:
    """Refuse a table too large to hold."""
    if math.prod(shape) > MAX_CELLS or len(parents) >= 64:
        raise InputError(
            f"The table of {child!r} given its {len(parents)} parents {listed(parents)} is too large to hold. "
            f"The limit is {MAX_CELLS:,} cells and 63 parents. Give it fewer parents, or merge states."
        )


def check_states(name: Name, labels: Sequence[Label]) -> None:
    """Refuse a variable with no states, too many, or one of them twice."""
    if not 0 < len(labels) <= MAX_STATES:
        raise InputError(f"{name!r} has {len(labels):,} states. Give it between 1 and {MAX_STATES:,}.")
    if len(set(labels)) < len(labels):
        raise InputError(f"{name!r} has the same state twice among {listed(labels)}. Name each state once.")


def find_state(name: Name, labels: Sequence[Label], state: Label) -> int:
    """The position of a state. Files hold only text, so 1 also finds "1"."""
    if state in labels:
        return labels.index(state)
    texts = list(map(str, labels))
    if str(state) not in texts:
        raise unknown(f"state of {name!r}:", state, labels)
    return texts.index(str(state))


def first_bad_row(cells: Floats, starts: Longs) -> int | None:
    """The first row that is not a probability distribution, of those that begin at `starts`."""
    with np.errstate(all="ignore"):
        good = (abs(np.add.reduceat(cells, starts) - 1) <= TOLERANCE + 1e-9) & (np.minimum.reduceat(cells, starts) >= 0)
    return None if good.all() else int(good.argmin())


def bad_row(row: list[float]) -> str:
    """What is wrong with the row that `first_bad_row` found."""
    return (
        f"The probabilities {listed(row)} add up to {sum(row):.6g}. "
        f"They must add up to 1, within {TOLERANCE}, and none may be negative."
    )


def normalised(weights: Floats) -> Floats:
    """Scale the last axis to add up to 1. A row of zeros becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    if not totals.all():
        return normalised(weights + (totals == 0))
    scaled: Floats = weights / totals
    return scaled


def as_table(child: Name, parents: Sequence[Name], shape: tuple[int, ...], given: Any) -> Floats:
    """A checked and normalised copy of a table that the user gave."""
    check_size(child, parents, shape)
    try:
        table = np.array(given, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"The table of {child!r} must be an array of numbers: {error}") from None
    if table.shape != shape:
        raise InputError(
            f"The table of {child!r} has the shape {table.shape}. It needs {shape}: "
            f"the axes are {listed([*parents, child])}."
        )
    if (row := first_bad_row(table.ravel(), np.arange(0, table.size, shape[-1]))) is not None:
        raise InputError(f"The table of {child!r} has a bad row. {bad_row(table.reshape(-1, shape[-1])[row].tolist())}")
    return normalised(table)
