"""Mutual information and single tests of independence, by name."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from fastk2.data.dataset import Dataset, as_dataset
from fastk2.errors import InputError, unknown
from fastk2.independence.tester import TESTS, Tester, p_values, questions
from fastk2.names import Name, as_names
from fastk2.scores import LogLikelihood
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.requests import expansions

Names = Name | Iterable[Name]


class Independence(NamedTuple):
    """The outcome of one test. A small `p_value` speaks against independence."""

    statistic: float
    df: int
    p_value: float
    reliable: bool
    """Whether the rows suffice. If not, a large `p_value` means nothing: even y = x can pass as independent."""


def mutual_information(
    data: Any, x: Names, y: Names, given: Names = (), *, threads: int | None = None, backend: str = "auto"
) -> float:
    """I(x; y | given) in nats. Each of the three is a name or a list of names, and x and y may overlap.

    >>> round(mutual_information({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1]}, "a", "b"), 4)
    0.6931
    """
    engine, (xs, ys, zs) = _open("mutual_information", data, (x, y, given), threads, backend)
    if not xs or not ys:
        raise InputError("mutual_information needs at least one variable in x and one in y.")
    xs, ys = ([variable for variable in side if variable not in zs] for side in (xs, ys))

    def log_likelihood(known: list[int]) -> float:
        """Of x, by the chain rule."""
        rest = [variable for variable in xs if variable not in known]
        families = [(child, [*known, *rest[:i]]) for i, child in enumerate(rest)]
        return float(engine.scores(expansions(families)).sum()) if families else 0.0

    return max(log_likelihood([*zs, *ys]) - log_likelihood(zs), 0.0) / engine.n_rows


def independence_test(
    data: Any,
    x: Name,
    y: Name,
    given: Names = (),
    test: str = "g",
    *,
    rows_per_df: float = 1.0,
    threads: int | None = None,
    backend: str = "auto",
) -> Independence:
    """Test whether x and y are independent given `given`, by G = 2N·I(x; y | given) or by Pearson's "chi2".

    The statistic is added up over the q strata, and has (r_x − 1)(r_y − 1)·q degrees of freedom. The test is
    `reliable` if there are at least `rows_per_df` rows for each of them.

    >>> independence_test({"a": [0, 1] * 20, "b": [0, 1] * 20}, "a", "b").p_value < 0.001
    True
    """
    if test not in TESTS:
        raise unknown("test", test, TESTS)
    engine, (xs, ys, zs) = _open("independence_test", data, (x, y, given), threads, backend)
    if len(xs) != 1 or len(ys) != 1:
        raise InputError("independence_test takes one variable as x and one as y. For lists, use mutual_information.")
    if xs == ys or xs[0] in zs or ys[0] in zs:
        twice = engine.data.names[ys[0] if ys[0] in zs else xs[0]]
        raise InputError(f"{twice!r} is in more than one of x, y and given. Name it once.")
    tester, request = Tester(engine, test, rows_per_df=rows_per_df), questions([(xs[0], ys[0], zs)])
    statistic, arity = tester.statistics(request), engine.data.arity.tolist()
    df = (arity[xs[0]] - 1) * (arity[ys[0]] - 1) * math.prod(arity[z] for z in zs)
    p_value = float(p_values(statistic, tester.degrees(request))[0])
    return Independence(float(statistic[0]), df, p_value, df <= tester.most_df)


def _open(
    who: str, data: Any, groups: Iterable[Names], threads: int | None, backend: str
) -> tuple[Engine, list[list[int]]]:
    """An engine over just the variables named, so that the others cost nothing and may have missing cells."""
    data = as_dataset(data)
    named = [list(dict.fromkeys(as_names(group))) for group in groups]
    names = list(dict.fromkeys(name for group in named for name in group)) or list(data.names[:1])
    part = Dataset.from_codes(data.codes[data.positions(names)], names, data.states, data.weights)
    part.require_complete(who)
    engine = Engine(part, LogLikelihood(), threads=as_threads(threads), backend=backend, work=0)
    return engine, [part.positions(group) for group in named]
