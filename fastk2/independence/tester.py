"""Independence tests in batches, by position. A request tests its child against each candidate, given its parents."""

import functools
import math
from collections.abc import Callable, Sequence
from numbers import Real

import numpy as np

from fastk2.errors import InputError, positive_number, unknown
from fastk2.names import Name
from fastk2.scoring.engine import Engine
from fastk2.scoring.requests import padded, unpack
from fastk2_kernels.contract import Floats, Ints, Longs, Requests
from fastk2_kernels.independence.evidence import Level, g_statistics, weigh
from fastk2_kernels.independence.subsets import Flags
from fastk2_kernels.reducers import pearson

TESTS = ("g", "chi2")
SIGNIFICANCE = 0.05
_TABLED_DF = 2048

OwnTest = Callable[[Name, Name, list[Name]], float]
"""The user's test: the p-value of x against y, given a list of variables."""

Question = tuple[int, int, Sequence[int]]
"""x, y and the conditioning set."""


def as_significance(given: object) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 < float(given) < 1:
        raise InputError(f"significance must lie between 0 and 1, such as 0.05, not {given!r}.")
    return float(given)


def questions(asked: Sequence[Question]) -> Requests:
    """One request a test."""
    n = len(asked)
    x, y = (np.array([question[end] for question in asked], np.int32) for end in (0, 1))
    given = padded([question[2] for question in asked])
    return Requests(np.zeros(n, np.int32), x, given, y, np.arange(n), np.arange(0, 2 * n + 1, 2))


def against(wanted: Flags, parents: Ints | None = None) -> Requests:
    """Each x against each y where `wanted[x, y]`, given `parents[x]`, in the order of `wanted.nonzero()`."""
    n, ends = len(wanted), np.zeros(len(wanted) + 1, np.int64)
    np.cumsum(wanted.sum(axis=1), out=ends[1:])
    pool, given = wanted.nonzero()[1].astype(np.int32), np.empty((n, 0), np.int32) if parents is None else parents
    return Requests(
        np.zeros(n, np.int32), np.arange(n, dtype=np.int32), given, pool, ends[:-1], ends + np.arange(n + 1)
    )


def p_values(statistics: Floats, df: Floats) -> Floats:
    """The upper tail of χ². With no degree of freedom there is nothing to reject."""
    from scipy.special import chdtrc

    return np.where(df > 0, chdtrc(np.clip(df, 1, 1e300), statistics), 1.0)


@functools.lru_cache(maxsize=16)
def _critical_values(significance: float) -> tuple[Floats, float]:
    from scipy.special import chdtri, ndtri

    return np.append(math.inf, chdtri(np.arange(1, _TABLED_DF), significance)), -float(ndtri(significance))


class Tester:
    """Answers batches of tests, one number a test. `engine` scores by the log-likelihood.

    A test is reliable if the data has at least `rows_per_df` rows for each degree of freedom.
    """

    __test__ = False

    def __init__(
        self, engine: Engine, test: str | OwnTest = "g", significance: float = SIGNIFICANCE, rows_per_df: float = 1.0
    ) -> None:
        if not callable(test) and test not in TESTS:
            raise unknown("test", test, TESTS)
        self.engine, self.test, self.arity = engine, test, engine.data.arity
        self.significance = as_significance(significance)
        rows = engine.n_rows / positive_number("rows_per_df", rows_per_df)
        self.most_df = math.inf if callable(test) else rows
        self.done = self.unreliable = 0
        """How many tests were run, and how many a learner had to do without."""

    @functools.cached_property
    def level(self) -> Level:
        return Level(*_critical_values(self.significance), self.most_df)

    def statistics(self, requests: Requests) -> Floats:
        """G or χ²."""
        statistics = np.empty(_count(requests))
        self.done += len(statistics)
        if not len(statistics):
            return statistics
        if self.test == "chi2":
            return np.concatenate([self._pearson(*unpack(requests, i)) for i in range(len(requests.child))])
        g_statistics(requests, self.engine.scores(requests), statistics)
        return statistics

    def degrees(self, requests: Requests) -> Floats:
        """The degrees of freedom, (r_x − 1)(r_y − 1)·q."""
        arity, (request, candidate) = np.append(self.arity, 1.0), _tests(requests)
        with np.errstate(over="ignore"):
            strata = np.minimum(arity[requests.parents].prod(axis=1), 1e290)
        return np.asarray((strata * (arity[requests.child] - 1))[request] * (arity[candidate] - 1))

    def evidence(self, requests: Requests, statistics: Floats | None = None) -> Floats:
        """Above 0 where a test finds dependence, the more the surer, and NaN where it is not reliable."""
        if callable(self.test):
            return self._ask(self.test, requests)
        statistics = self.statistics(requests) if statistics is None else statistics
        evidence = np.empty(len(statistics))
        weigh(requests, self.arity, self.level, statistics, evidence)
        return evidence

    def answer(self, asked: Sequence[Question]) -> Floats:
        """`evidence` for a list of single tests."""
        return self.evidence(questions(asked))

    def _pearson(self, child: int, parents: Ints, candidates: Ints) -> Floats:
        widths = np.append(1, self.arity[candidates]).astype(np.int32)
        pieces = self.engine.backend.cells(child, parents, candidates) if len(candidates) else ()
        return sum((pearson(cells, widths) for cells in pieces), np.zeros(len(widths)))[1:] / self.engine.divisor

    def _ask(self, test: OwnTest, requests: Requests) -> Floats:
        names, answers = self.engine.data.names, list[float]()
        for request in range(len(requests.child)):
            x, given, candidates = unpack(requests, request)
            for y in candidates:
                p = test(names[x], names[y], [names[z] for z in given])
                if not isinstance(p, Real | np.bool_) or not 0 <= float(p) <= 1:
                    raise InputError(f"A test of your own must return a p-value between 0 and 1, not {p!r}.")
                answers.append(self.significance - float(p))
        self.done += len(answers)
        return np.array(answers, np.float64)


def _count(requests: Requests) -> int:
    return int(requests.start[-1]) - len(requests.child)


def _tests(requests: Requests) -> tuple[Longs, Ints]:
    """Each test's request and candidate."""
    numbers = np.arange(len(requests.child))
    request = np.repeat(numbers, np.diff(requests.start) - 1)
    return request, requests.pool[np.arange(len(request)) + (requests.first - requests.start[:-1] + numbers)[request]]
