"""Reducers of raw counts, shared by all backends.

Each takes one piece of `Cells` and the `widths` of its runs of columns: 1 for the family alone, then the candidates'
arities. It returns one value a run. The values of an expansion's pieces add up.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Cells, Floats, Ints, Longs


def _margins(cells: Cells) -> tuple[Longs, Longs]:
    """The counts summed over the child, samples × configurations × columns, and each group's configuration."""
    starts = np.ones(len(cells.states), np.bool_)
    starts[1:] = (cells.states[1:, :-1] != cells.states[:-1, :-1]).any(axis=1)
    return np.add.reduceat(cells.counts, np.flatnonzero(starts), axis=1), np.cumsum(starts) - 1


def _by_run(values: NDArray[Any], widths: Ints) -> Floats:
    totals = values.reshape(-1, values.shape[-1]).sum(axis=0, dtype=np.float64)
    return np.add.reduceat(totals, np.cumsum(widths) - widths)


def occupied_configurations(cells: Cells, widths: Ints) -> Floats:
    """How many configurations of the parents and the candidate have rows in the first sample."""
    return _by_run(_margins(cells)[0][0] > 0, widths)


def pearson(cells: Cells, widths: Ints) -> Floats:
    """Pearson's χ² of the child against each candidate, added up over the parents' configurations."""
    margins, configuration = _margins(cells)
    observed, margins = cells.counts[0], margins[0][configuration].astype(np.float64)
    expected = margins * (observed[:, :1] / np.maximum(margins[:, :1], 1))
    return _by_run(
        np.divide((observed - expected) ** 2, expected, out=np.zeros_like(expected), where=expected > 0), widths
    )


def pearson_mean(cells: Cells, widths: Ints) -> Floats:
    """What `pearson` averages under independence, given the margins: its degrees of freedom in a sparse table.

    A configuration with n rows that show r and c states adds (r − 1)(c − 1)·n / (n − 1) (Haldane 1940).
    """
    margins, configuration = _margins(cells)
    child_states, rows = np.bincount(configuration, cells.counts[0, :, 0] > 0), margins[0, :, 0]
    states = np.add.reduceat(margins[0] > 0, np.cumsum(widths) - widths, axis=1, dtype=np.int64)
    return np.asarray((np.maximum(child_states - 1, 0) * rows / np.maximum(rows - 1, 1)) @ np.maximum(states - 1, 0))


def held_out_likelihood(cells: Cells, widths: Ints, states: int, priors: Floats, tested: int) -> Floats:
    """The log-likelihood of each of the first `tested` samples under estimates from all the others, added up."""
    prior = np.repeat(priors, widths)

    def weighted_logs(counts: Longs, pseudo_count: Floats) -> Floats:
        return _by_run(counts[:tested] * np.log(counts.sum(axis=0) - counts[:tested] + pseudo_count), widths)

    return weighted_logs(cells.counts, prior) - weighted_logs(_margins(cells)[0], states * prior)


def dirichlet_sums(cells: Cells, widths: Ints, states: int, even: Floats, row: float, divisor: int) -> Floats:
    """The first sample's log marginal likelihood. A cell's prior is `even` plus `row` for each row of the second."""
    from scipy.special import gammaln

    def rising(counts: Longs, base: Floats) -> Floats:
        prior = base + row * counts[1]
        return _by_run(gammaln(prior + counts[0] / divisor) - gammaln(prior), widths)

    base = np.repeat(even, widths)
    return rising(cells.counts, base) - rising(_margins(cells)[0], states * base)
