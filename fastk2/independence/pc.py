"""PC-stable, and its forerunner SGS."""

import math
from typing import Any, Unpack

import numpy as np

from fastk2.errors import InputError, whole_number
from fastk2.independence.orientation import Orientation
from fastk2.independence.result import OrientedResult, conclude, open_tester, strongest_if_cut_short, testing_job
from fastk2.independence.skeleton import Skeleton
from fastk2.independence.tester import SIGNIFICANCE, OwnTest
from fastk2.search.job import Job, Options
from fastk2_kernels.independence.subsets import Flags

MOST_SGS_SETS = 1_000_000
"""Conditioning sets over all variables: 16 variables with no limit on their size."""


def pc(
    data: Any,
    significance: float = SIGNIFICANCE,
    *,
    max_conditioning: int | None = None,
    test: str | OwnTest = "g",
    rows_per_df: float = 1.0,
    **options: Unpack[Options],
) -> OrientedResult:
    """Delete each edge whose ends are independent given some of their neighbours, then direct the rest.

    Conditioning sets have at most `max_conditioning` variables. `test` is "g", "chi2", or a function of
    (x, y, given) that returns a p-value. A test with under `rows_per_df` rows a degree of freedom deletes no edge.
    The result does not depend on the order of the columns. Colombo and Maathuis (2014), JMLR 15.

    >>> import fastk2
    >>> "traffic" in pc(fastk2.example_path()).dag.parents("late")
    True
    """
    settings = _settings(significance, max_conditioning, test, rows_per_df)
    with testing_job("pc", data, options, settings) as job:
        return _learn(job, None)


def sgs(
    data: Any,
    significance: float = SIGNIFICANCE,
    *,
    max_conditioning: int | None = None,
    test: str | OwnTest = "g",
    rows_per_df: float = 1.0,
    **options: Unpack[Options],
) -> OrientedResult:
    """`pc` with conditioning sets drawn from all variables. Spirtes, Glymour and Scheines (1993).

    It takes up to 16 variables, or more where `max_conditioning` keeps the sets to a million.
    """
    settings = _settings(significance, max_conditioning, test, rows_per_df)
    with testing_job("sgs", data, options, settings) as job:
        n = len(job.data.names)
        _check_size(n, n if max_conditioning is None else whole_number("max_conditioning", max_conditioning))
        return _learn(job, ~np.eye(n, dtype=np.bool_))


def _settings(significance: float, max_conditioning: int | None, test: object, rows_per_df: float) -> dict[str, Any]:
    return {
        "significance": significance,
        "max_conditioning": max_conditioning,
        "test": test,
        "rows_per_df": rows_per_df,
    }


def _check_size(n: int, largest: int) -> None:
    sets = 0
    for size in range(min(largest + 1, n - 1)):
        sets += n * math.comb(n - 1, size)
        if sets > MOST_SGS_SETS:
            raise InputError(
                f"sgs tries at most {MOST_SGS_SETS:,} conditioning sets, which covers all those of 16 variables, and "
                f"the data has {n:,}. Use pc, or max_conditioning={size - 1} (--set max_conditioning={size - 1})."
            )


def _learn(job: Job, sources: Flags | None) -> OrientedResult:
    tester = open_tester(job)
    skeleton = Skeleton(job, tester, job.settings["max_conditioning"])
    with job.clock.interruptible():
        skeleton.thin(sources)
    adjacent = strongest_if_cut_short(job, skeleton.adjacent, skeleton.pairs.weakest, skeleton.required)
    orientation = Orientation(job, adjacent, skeleton.order)
    if job.rules.allowed is not None:  # a pair that is merely forbidden has no separating set yet
        untested = np.zeros_like(adjacent)
        for x, _, y in orientation.triples():
            untested[x, y] = untested[y, x] = skeleton.separator(x, y) is None
        skeleton.separate(untested, adjacent if sources is None else sources)
    orientation.point_at_colliders(skeleton.separator, tester.answer)
    return conclude(job, tester, orientation)
