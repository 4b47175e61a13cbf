"""The limits on a table's shape, names, weights and states."""

from collections import Counter
from typing import Any

import numpy as np

from fastk2.errors import InputError, listed
from fastk2.names import Name, as_names
from fastk2_kernels.contract import MAX_STATES, MAX_TOTAL_WEIGHT, Longs

MAX_COLUMNS = 100_000


def checked_names(given: Any, width: int) -> tuple[Name, ...]:
    """Refuse names that repeat, or that are not one a column."""
    names = as_names(given)
    if len(names) != width:
        raise InputError(f"names= (--names) gives {len(names):,} names, but the table has {width:,} columns.")
    if len(set(names)) < width:
        repeated = listed(name for name, times in Counter(names).items() if times > 1)
        raise InputError(f"More than one column is named {repeated}. Rename them, or give names= (--names).")
    return names


def check_shape(rows: int, width: int) -> None:
    """Refuse a table that is empty or too wide."""
    if width > MAX_COLUMNS:
        raise InputError(f"The table has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Is one row a case?")
    if not rows or not width:
        raise InputError(f"The table has no {'rows' if width else 'columns'} of data.")


def checked_weights(given: Any, rows: int) -> Longs:
    """Our own copy of the weights, if they are one whole number a row."""
    option = "weights= (--weights)"
    try:
        weights = np.array(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{option} must be whole numbers, or the name of a column of them.") from None
    if weights.shape != (rows,):
        raise InputError(f"{option} needs one count for each of the {rows:,} rows, but has shape {weights.shape}.")
    if (wrong := np.flatnonzero(~(weights >= 0) | (weights != np.floor(weights)))).size:
        raise InputError(f"{option} must be whole numbers from 0 up, but row {wrong[0] + 1:,} has {weights[wrong[0]]}.")
    if not 0 < weights.sum() <= MAX_TOTAL_WEIGHT:
        raise InputError(f"{option} must add up to between 1 and {MAX_TOTAL_WEIGHT:,}, not {weights.sum():g}.")
    return weights.astype(np.int64)


def too_many_states(name: Name) -> InputError:
    """The error for a column beyond the limit."""
    return InputError(
        f"Column {name!r} has more than {MAX_STATES:,} states, which is the limit. "
        "Bin it with discretize= (--discretize), or leave it out with exclude= (--exclude)."
    )
