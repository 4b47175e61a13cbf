"""What `validate` found, as numbers and in plain words."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastk2.data.dataset import Dataset
from fastk2.errors import listed
from fastk2.experiments.claims import Violation
from fastk2.graph.dag import Dag
from fastk2.graph.edges import Edge, arrow
from fastk2.names import Name

_MOST_SHOWN = 5
_ROWS_A_PARAMETER = 5


@dataclass(frozen=True, repr=False, eq=False)
class GraphReport:
    """One graph, or one learner and the graph that it finds in all the rows."""

    label: str
    dag: Dag
    relearned: bool
    """Whether the graph was learned anew in each fold, and under the other binning."""
    scores: dict[str, float]
    held_out: float
    """The log-likelihood of each fold under tables fitted to the others, added up."""
    violations: list[Violation]
    """The independences that the graph claims and the data rejects, the worst first."""
    tests: int
    unreliable_tests: int
    unsupported: list[Edge]
    """The edges whose ends test as independent, given the child's other parents."""
    at_limit: list[Name]
    crowded: list[Name]
    """The variables whose tables have fewer than five rows for each free parameter."""
    binned: list[Name]
    survives: dict[Edge, bool] | None
    """For each edge, whether it survives another binning. None if nothing can be binned anew."""

    @property
    def findings(self) -> list[str]:
        """What looks wrong, one sentence or two each. Empty if nothing does."""
        return [*self._missing_edges(), *self._doubtful_edges(), *self._too_few_rows()]

    def _missing_edges(self) -> Iterator[str]:
        shown: set[Name] = set()
        left = len(self.violations)
        for found in self.violations:
            if len(self.violations) - left < _MOST_SHOWN and not shown & {found.variable, found.other}:
                shown |= {found.variable, found.other}
                left -= 1
                given = f", even given {listed(found.given)}" if found.given else ""
                yield (
                    f"An edge may be missing between {found.variable!r} and {found.other!r}: "
                    f"they depend on each other{given} ({_p(found.p_value)})."
                )
        if left:
            yield f"The data rejects {left:,} more of the independences that the graph claims."
        if self.at_limit:
            wanting = {found.variable for found in self.violations}
            advice = " Raise it: the data shows dependence that these parents leave unexplained."
            yield f"The parent limit was reached by {listed(self.at_limit)}." + (
                advice if wanting.intersection(self.at_limit) else ""
            )

    def _doubtful_edges(self) -> Iterator[str]:
        if self.unsupported:
            yield f"The data shows no need for {_edges(self.unsupported)}, given the child's other parents."
        if lost := [edge for edge, survives in (self.survives or {}).items() if not survives]:
            yield f"Another binning does not bear out {_edges(lost)}, which may come from where the cuts fall."

    def _too_few_rows(self) -> Iterator[str]:
        if self.crowded:
            involved = {name for child in self.crowded for name in (child, *self.dag.parents(child))}
            binned = [name for name in self.binned if name in involved]
            what, advice = ("bins", f"fewer bins for {listed(binned)}") if binned else ("states", "fewer states")
            yield (
                f"There are too few rows for so many {what} in the tables of {listed(self.crowded)}: "
                f"under {_ROWS_A_PARAMETER} for each parameter. Use {advice}, or fewer parents."
            )
        if self.unreliable_tests:
            yield f"{self.unreliable_tests:,} of the graph's claims could not be tested, for lack of rows."

    def lines(self) -> list[str]:
        lines = [
            f"{self.label}: {len(self.dag.edges):,} edge{'s' * (len(self.dag.edges) != 1)}",
            "  Scores: " + ", ".join(f"{name} {score:,.3f}" for name, score in self.scores.items()),
            f"  Held-out log-likelihood: {self.held_out:,.3f}" + (", learned anew in each fold" * self.relearned),
            f"  Independences rejected: {len(self.violations):,} of {self.tests:,}",
        ]
        if self.survives is not None:
            lines.append(f"  Edges that survive another binning: {sum(self.survives.values())} of {len(self.survives)}")
        return lines + [f"  - {finding}" for finding in self.findings or ["Nothing looks wrong."]]

    def as_json(self) -> dict[str, Any]:
        plain = {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.name != "dag"}
        return plain | {
            "nodes": self.dag.nodes,
            "edges": [list(edge) for edge in self.dag.edges],
            "violations": [{**found._asdict(), "given": list(found.given)} for found in self.violations],
            "unsupported": [list(edge) for edge in self.unsupported],
            "survives": None if self.survives is None else [[*edge, kept] for edge, kept in self.survives.items()],
            "findings": self.findings,
        }

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """A report for each graph, in the order given. It prints in plain words."""

    graphs: list[GraphReport]
    rows: int
    folds: int
    significance: float
    notes: list[str]
    """How the figures are to be read."""

    @property
    def best(self) -> GraphReport:
        """The graph that predicts held-out rows best."""
        return max(self.graphs, key=lambda graph: graph.held_out)

    @property
    def findings(self) -> list[str]:
        """Those of all the graphs. Where there are several, each begins with its graph's label."""
        if len(self.graphs) == 1:
            return self.graphs[0].findings
        return [f"{graph.label}: {finding}" for graph in self.graphs for finding in graph.findings] + self._verdict()

    def _verdict(self) -> list[str]:
        if len(self.graphs) == 1:
            return []
        first, second = sorted(self.graphs, key=lambda graph: -graph.held_out)[:2]
        if math.isclose(first.held_out, second.held_out, rel_tol=1e-9):
            return [f"{first.label} and {second.label} predict held-out rows equally well."]
        lead = (first.held_out - second.held_out) / self.rows
        return [f"{first.label} predicts held-out rows best, {lead:.3g} nats a row ahead of {second.label}."]

    def lines(self) -> list[str]:
        title = f"{self.rows:,} rows in {self.folds} folds. Tests at {self.significance:g}, corrected for their number."
        ending = [*self._verdict(), *(f"Note: {note}" for note in self.notes)]
        sections = [graph.lines() for graph in self.graphs] + ([ending] if ending else [])
        return [title, *(line for section in sections for line in ["", *section])]

    def as_json(self) -> dict[str, Any]:
        """Everything, in the types of JSON."""
        return {**vars(self), "graphs": [graph.as_json() for graph in self.graphs], "findings": self.findings}

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def crowded_tables(data: Dataset, dag: Dag) -> list[Name]:
    arity = data.arity.tolist()
    return [
        data.names[child]
        for child, family in enumerate(dag.parent_positions)
        if _ROWS_A_PARAMETER * (arity[child] - 1) * math.prod(arity[parent] for parent in family) > data.n_rows
    ]


def _edges(edges: Sequence[Edge]) -> str:
    rest = f" and {len(edges) - _MOST_SHOWN} more edges" if len(edges) > _MOST_SHOWN else ""
    return ", ".join(arrow(*edge) for edge in edges[:_MOST_SHOWN]) + rest


def _p(value: float) -> str:
    return f"p = {value:.2g}" if value > 1e-300 else "p < 1e-300"
