"""Testing what a graph claims: that its missing edges are independences, and that its edges are needed."""

from typing import NamedTuple

import numpy as np

from fastk2.graph.dag import Dag
from fastk2.graph.edges import Edge, parents_first
from fastk2.graph.knowledge import Matrix
from fastk2.independence.tester import Tester, against, p_values
from fastk2.names import Name
from fastk2.scoring.requests import padded


class Violation(NamedTuple):
    """The graph says that `variable` is independent of `other` given its parents, and the data says that it is not."""

    variable: Name
    other: Name
    given: tuple[Name, ...]
    statistic: float
    """G."""
    df: int
    p_value: float
    """Corrected for the number of tests, by Holm's method."""


class Claims(NamedTuple):
    violations: list[Violation]
    """The worst first."""
    tested: int
    unreliable: int


def check_independences(tester: Tester, dag: Dag) -> Claims:
    """Test each variable against each of its non-descendants, given its parents."""
    names, parents = dag.nodes, dag.parent_positions
    claimed = _claimed(dag)
    requests, (x, y) = against(claimed, padded(parents)), claimed.nonzero()
    statistics, df = tester.statistics(requests), tester.degrees(requests)
    evidence = tester.evidence(requests, statistics)
    tests = np.flatnonzero((df > 0) & (df <= tester.most_df))
    suspects = tests[evidence[tests] > 0]
    p = p_values(statistics[suspects], df[suspects])
    worst = np.lexsort((-evidence[suspects], p))
    corrected = np.maximum.accumulate(p[worst] * (len(tests) - np.arange(len(worst))))
    rejected = suspects[worst][corrected < tester.significance]
    given = [tuple(names[parent] for parent in family) for family in parents]
    columns = (column[rejected].tolist() for column in (x, y, statistics, df))
    violations = [
        Violation(names[a], names[b], given[a], statistic, int(degrees), p_value)
        for a, b, statistic, degrees, p_value in zip(*columns, corrected[: len(rejected)].tolist(), strict=True)
    ]
    return Claims(violations, len(tests), int((df > tester.most_df).sum()))


def _claimed(dag: Dag) -> Matrix:
    """[x, y]: whether y is neither a parent nor a descendant of x. Two with the same parents make one claim."""
    parents = dag.parent_positions
    below = np.eye(len(parents), dtype=np.bool_)
    for node in reversed(parents_first(parents)):
        below[list(parents[node])] |= below[node]
    for child, family in enumerate(parents):
        below[child, list(family)] = True
    first_with: dict[tuple[int, ...], int] = {}
    kin = np.array([first_with.setdefault(family, child) for child, family in enumerate(parents)])
    return np.asarray(~below & ~np.triu(kin[:, None] == kin))


def unsupported_edges(tester: Tester, dag: Dag) -> list[Edge]:
    """The edges whose ends a reliable test finds independent, given the child's other parents."""
    asked = [
        (child, parent, [other for other in family if other != parent])
        for child, family in enumerate(dag.parent_positions)
        for parent in family
    ]
    return [edge for edge, found in zip(dag.edges, tester.answer(asked), strict=True) if found <= 0]
