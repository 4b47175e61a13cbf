"""Thresholds on mutual information: a number of nats, or by default the critical value of a G test."""

import math
from numbers import Real

import numpy as np

from fastk2.errors import InputError
from fastk2.independence.tester import Tester
from fastk2_kernels.contract import Floats, Requests


def as_threshold(option: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{option} must be a number of nats, at least 0, such as 0.01, not {value!r}.")
    return float(value)


def excess(tester: Tester, requests: Requests, statistics: Floats, threshold: float | None) -> Floats:
    """Like `Tester.evidence`, which it is without a threshold: above 0 for dependence, and NaN if not reliable."""
    if threshold is None:
        return tester.evidence(requests, statistics)
    above = statistics / (2 * tester.engine.n_rows) - math.nextafter(threshold, -math.inf)
    return np.where(tester.degrees(requests) > tester.most_df, np.nan, above)
