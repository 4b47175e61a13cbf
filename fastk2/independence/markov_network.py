"""Learning through the Markov network, in which each pair is tested given all the other variables."""

import itertools
import math
from typing import Any, Unpack

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError
from fastk2.independence.orientation import Orientation
from fastk2.independence.result import OrientedResult, conclude, open_tester, strongest_if_cut_short, testing_job
from fastk2.independence.skeleton import canonical_order, joinable
from fastk2.independence.tester import SIGNIFICANCE, Tester, against, p_values, questions
from fastk2.independence.thresholds import as_threshold, excess
from fastk2.scores import LogLikelihood
from fastk2.scoring.engine import Engine
from fastk2.search.job import Job, Options
from fastk2_kernels.contract import Floats
from fastk2_kernels.reducers import pearson, pearson_mean


def markov_network(
    data: Any,
    cmi_threshold: float | None = None,
    mi_threshold: float | None = None,
    *,
    significance: float | None = None,
    rows_per_df: float = 1.0,
    **options: Unpack[Options],
) -> OrientedResult:
    """Delete x–y if I(x; y | all the others) < `cmi_threshold`, or if I(x; y) < `mi_threshold`, then direct the rest.

    The second test parts the parents of a collider, and `mi_threshold=0` leaves it out. Thresholds are in nats. One
    that is not given is left to a test at `significance`. The first test needs a row for each of its degrees of
    freedom, which allows about a dozen variables: beyond that, use `pc`. Zhao et al. (2011).

    >>> markov_network({"a": [0, 0, 1, 1] * 9, "b": [0, 0, 1, 1] * 9, "c": [0, 1] * 18}).pdag.undirected
    [('a', 'b')]
    """
    thresholds = {"cmi_threshold": cmi_threshold, "mi_threshold": mi_threshold}
    settings = {option: as_threshold(option, value) for option, value in thresholds.items()}
    if None in settings.values():
        significance = SIGNIFICANCE if significance is None else significance
    elif significance is not None:
        raise InputError("significance has no effect beside both thresholds. Leave one of the three out.")
    settings |= {"significance": significance, "rows_per_df": rows_per_df}
    with testing_job("markov_network", data, options, settings) as job:
        tester = open_tester(job)
        _check_support(job.data, tester)
        below = np.tri(len(job.data.names), k=-1, dtype=np.bool_)
        requests, information, marginal = against(below), np.zeros(below.shape), np.zeros(below.shape)
        information[below] = statistics = tester.statistics(requests)
        marginal[below] = excess(tester, requests, statistics, mi_threshold)
        dependent, (may_join, required) = marginal + marginal.T > 0, joinable(job)
        conditional = _given_all_others(job, tester, cmi_threshold)
        information += information.T
        blind = np.isnan(conditional) & dependent & (information > tester.engine.tie)
        tester.unreliable += int((blind & below).sum())
        adjacent = (blind | (conditional > 0)) & dependent & may_join | required
        adjacent = strongest_if_cut_short(job, adjacent, information, required)
        orientation = Orientation(job, adjacent, canonical_order(job, np.sqrt(information))[0])
        colliders = [(x, z, y) for x, z, y in orientation.triples() if conditional[x, y] > 0 and not dependent[x, y]]
        orientation.point_at(sorted(colliders, key=lambda triple: -np.float32(conditional[triple[0], triple[2]])))
        return conclude(job, tester, orientation, by_score=True)


def _check_support(data: Dataset, tester: Tester) -> None:
    """Refuse data whose largest test, that of the two variables with most states, is not reliable."""
    *rest, second, first = sorted([1, *data.arity.tolist()])
    df = (first - 1) * (second - 1) * math.prod(rest)
    if df > tester.most_df:
        size = f"{df:,}" if df < 10**12 else f"about 1e{math.log10(df):.0f}"
        raise InputError(
            f"markov_network tests each pair given all {len(data.names) - 2} other variables. That has up to {size} "
            f"degrees of freedom, too many for {data.n_rows:,} rows, so true edges would be lost. "
            "Use pc (--method pc), which conditions on a few neighbours, or choose fewer columns."
        )


def _given_all_others(job: Job, tester: Tester, threshold: float | None) -> Floats:
    """For each pair, above 0 if it is dependent given the rest. NaN if the two never both vary in a stratum.

    Then the rest determines one of them, and the information is 0 whether or not they are joined.
    """
    data, n = job.data, len(job.data.names)
    found = np.full((n, n), np.inf)
    distinct = Tester(job.engine(0, LogLikelihood(), data=_distinct_rows(tester.engine)))
    with job.clock.interruptible():
        for x, y in itertools.combinations(range(n), 2):
            if not job.clock.running():
                break
            job.clock.show(tester.done, n * (n - 1), "tests")
            rest = np.array([z for z in range(n) if z not in (x, y) and data.arity[z] > 1], np.int32)
            request, widths = questions([(x, y, rest.tolist())]), np.array([1, data.arity[y]], np.int32)
            pieces = distinct.engine.backend.cells(x, rest, request.pool)
            chi2, df = np.sum([(pearson(cells, widths), pearson_mean(cells, widths)) for cells in pieces], axis=0)[:, 1]
            if not df:
                found[x, y] = found[y, x] = np.nan
            elif threshold is None:  # G is far too eager in tables this sparse
                found[x, y] = found[y, x] = math.log(tester.significance / max(float(p_values(chi2, df)), 1e-300))
            else:
                found[x, y] = found[y, x] = excess(tester, request, distinct.statistics(request), threshold)[0]
            tester.done += 1
    return found


def _distinct_rows(engine: Engine) -> Dataset:
    """The data with equal rows merged into weights. A supported table has many."""
    data, last = engine.data, len(engine.data.names) - 1
    pieces = list(engine.backend.cells(last, np.arange(last, dtype=np.int32), np.empty(0, np.int32)))
    codes = np.concatenate([cells.states for cells in pieces]).T.astype(data.codes.dtype, order="C")
    return data.with_codes(codes, np.concatenate([cells.counts[0, :, 0] for cells in pieces]))
