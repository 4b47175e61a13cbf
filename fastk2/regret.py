"""The regret of the multinomial: the log of the sum, over all possible data, of their maximum likelihood."""

import functools
import math

import numpy as np

from fastk2_kernels.contract import Floats

EXACT_ROWS = 1000
"""Up to this many rows the regret is exact. Beyond, Szpankowski and Weinberger's (2012) approximation is used."""


def regret(n_rows: float, states: Floats) -> Floats:
    """The regret for each number of `states`."""
    if n_rows <= EXACT_ROWS:
        distinct, where = np.unique(states, return_inverse=True)
        return np.array([_exact(round(n_rows), k) for k in distinct.tolist()])[where].reshape(states.shape)
    ratio = states / n_rows
    excess = 2 / (ratio + np.sqrt(ratio) * np.sqrt(ratio + 4))  # the paper's C − 1, free of cancellation
    log_c = np.log1p(excess)
    approximate = n_rows * (np.log(ratio) + (ratio + 2) * log_c - 1 / (1 + excess)) - np.log(1 + excess + 2 / ratio) / 2
    return np.where(states > 1, approximate, 0.0)


@functools.lru_cache(4096)
def _exact(n: int, states: float) -> float:
    """Mononen and Myllymäki's (2008) series: Σ_k n(n − 1)…(n − k + 1) · (states − 1)…(states + k − 2) / (n^k · k!)."""
    if states == 1:
        return 0.0
    k = np.arange(1, n + 1)
    logs = np.cumsum(np.log((n - k + 1) / (n * k) * (states + k - 2)))
    top = max(float(logs.max()), 0.0)
    return top + math.log(math.exp(-top) + np.exp(logs - top).sum())
