"""One dense contingency table, for showing and for fitting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Codes, Ints, Longs, Weights

_ROWS = 1 << 20


def contingency(codes: Codes, arity: Ints, weights: Weights | None, variables: Sequence[int] | Ints) -> Longs:
    """Count the rows that miss none of `variables` into a table, one axis a variable. The caller checks its size."""
    shape = [int(arity[variable]) for variable in variables]
    cells, missing = math.prod(shape), np.iinfo(codes.dtype).max
    table = np.zeros(cells, np.int64)
    for start in range(0, codes.shape[1], _ROWS):
        part = codes[:, start : start + _ROWS]
        keys: NDArray[Any] = np.zeros(part.shape[1], np.int32 if cells < 2**30 else np.int64)
        for variable, states in zip(variables, shape, strict=True):
            keys *= states
            keys += part[variable]
        for variable in variables:
            if part[variable].max() == missing:
                keys[part[variable] == missing] = cells
        # A double holds every total of weights exactly.
        counts = np.bincount(keys, None if weights is None else weights[start : start + _ROWS], cells + 1)
        table += counts[:cells].astype(np.int64, copy=False)
    return table.reshape(shape)
