"""The checks on states and conditional probability tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastk2.data.dataset import Label
from fastk2.errors import InputError, listed, unknown
from fastk2.names import Name
from fastk2_kernels.contract import MAX_STATES, Floats

MAX_CELLS = 2**26
"""The most cells in one table: half a gigabyte."""

TOLERANCE = 0.02
"""How far from 1 a row of probabilities may add up to."""


def check_size(child: Name, parents: Sequence[Name], shape: Sequence[int]) -> None:
    """Refuse a table too large to hold."""
    if math.prod(shape) > MAX_CELLS or len(parents) >= 64:
        raise InputError(
            f"The table of {child!r} given its {len(parents)} parents {listed(parents)} is too large to hold. The limit "
            f"is {MAX_CELLS:,} cells and 63 parents. Give it fewer parents (max_parents), or merge states."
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


def first_bad_row(rows: Floats) -> int | None:
    """The first of the rows that is not a probability distribution."""
    with np.errstate(all="ignore"):
        error = np.abs(rows.sum(axis=1) - 1)
    if error.max() <= TOLERANCE + 1e-9 and rows.min() >= 0:
        return None
    return int(np.argmin((error <= TOLERANCE + 1e-9) & (rows.min(axis=1) >= 0)))


def bad_row(child: Name, row: Floats) -> str:
    """What is wrong with the row that `first_bad_row` found."""
    return (
        f"The probabilities {listed(row.tolist())} of {child!r} add up to {sum(row.tolist()):.6g}. "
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
    rows = table.reshape(-1, shape[-1])
    if (row := first_bad_row(rows)) is not None:
        raise InputError(bad_row(child, rows[row]))
    return normalised(table)
