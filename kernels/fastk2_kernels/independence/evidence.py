"""Batches of independence tests, and how far each statistic lies from its critical value."""

import math
from typing import NamedTuple

from fastk2_kernels.contract import Floats, Ints, Requests
from fastk2_kernels.jit import inline, kernel


class Level(NamedTuple):
    """What turns a statistic with a χ² distribution into a verdict."""

    critical: Floats
    """The critical value for 0, 1, 2, … degrees of freedom."""
    normal: float
    """That of the standard normal, for degrees of freedom beyond the table."""
    most_df: float
    """A test with more degrees of freedom is not reliable."""


@inline
def critical_value(level: Level, df: float) -> float:
    """From the table, or by Wilson and Hilferty's cube, which is good to four digits or more where the table ends."""
    if df < len(level.critical):
        return float(level.critical[int(df)])
    variance = 2 / (9 * df)
    return df * (1 - variance + level.normal * math.sqrt(variance)) ** 3


@kernel
def weigh(requests: Requests, arity: Ints, level: Level, statistics: Floats, evidence: Floats) -> None:
    """Fill `evidence`, one number a test: above 0 for dependence, and NaN where the test is not reliable.

    √(2χ²) is nearly normal with variance 1 (Fisher), so evidence compares across degrees of freedom.
    """
    test = 0
    for request in range(len(requests.child)):
        child_df = arity[requests.child[request]] - 1.0
        for parent in requests.parents[request]:
            if parent >= 0:
                child_df *= arity[parent]
        for i in range(requests.start[request + 1] - requests.start[request] - 1):
            df = child_df * (arity[requests.pool[requests.first[request] + i]] - 1)
            if df > level.most_df:
                evidence[test] = math.nan
            else:
                evidence[test] = math.sqrt(2 * statistics[test]) - math.sqrt(2 * critical_value(level, df))
            test += 1


@kernel
def g_statistics(requests: Requests, likelihoods: Floats, statistics: Floats) -> None:
    """G is twice what a candidate adds to its family's log-likelihood."""
    test = 0
    for request in range(len(requests.child)):
        alone = requests.start[request]
        for place in range(alone + 1, requests.start[request + 1]):
            statistics[test] = 2 * max(likelihoods[place] - likelihoods[alone], 0.0)
            test += 1
