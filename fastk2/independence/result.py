"""What the learners by independence tests share: their options' checks, and their result."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastk2.errors import InputError
from fastk2.graph.edges import Edge
from fastk2.graph.pdag import Pdag
from fastk2.independence.orientation import Orientation
from fastk2.independence.tester import Tester
from fastk2.scores import LogLikelihood
from fastk2.scoring.requests import expansions
from fastk2.search.job import Job
from fastk2.search.result import Result
from fastk2_kernels.contract import Floats
from fastk2_kernels.independence.subsets import Flags

_NEIGHBOURS_IF_CUT_SHORT = 8


@dataclass(frozen=True, repr=False, eq=False)
class TestedResult(Result):
    """The result of a learner that tests independence."""

    __test__ = False

    tests: int
    unreliable_tests: int
    """The tests that had too few rows. No edge was deleted on one."""

    @cached_property
    def pdag(self) -> Pdag:
        """The equivalence class of `dag`, with the directions that the knowledge forces."""
        return self.dag.cpdag(self.options.get("knowledge"))

    @cached_property
    def open_edges(self) -> list[Edge]:
        return self.pdag.undirected

    def details(self) -> list[str]:
        line = f"Independence tests: {self.tests:,}"
        if self.unreliable_tests:
            line += f", and {self.unreliable_tests:,} unreliable ones, which had too few rows and deleted no edge"
        return [line]

    def extras(self) -> dict[str, Any]:
        undirected = [list(edge) for edge in self.pdag.undirected]
        return {"undirected": undirected, "tests": self.tests, "unreliable_tests": self.unreliable_tests}


@dataclass(frozen=True, repr=False, eq=False)
class OrientedResult(TestedResult):
    """The result of a learner whose directions come from tests too."""

    conflicts: int
    """The colliders that gave way to surer ones or to the knowledge."""
    consistent: bool
    """Whether the tests' directions had a consistent extension. If not, `dag` has a collider that no test found."""
    trimmed: int
    """The edges dropped to keep to `max_parents`."""

    def details(self) -> list[str]:
        lines = super().details()
        if self.conflicts:
            lines.append(f"Colliders that gave way to surer ones or to the knowledge: {self.conflicts:,}")
        if not self.consistent:
            lines.append("No consistent extension of the tests' directions exists, so the graph has added colliders.")
        if self.trimmed:
            lines.append(f"Edges dropped to keep to max_parents: {self.trimmed:,}")
        return lines

    def extras(self) -> dict[str, Any]:
        return super().extras() | {"conflicts": self.conflicts, "consistent": self.consistent, "trimmed": self.trimmed}


def testing_job(method: str, data: Any, options: Mapping[str, Any], settings: Mapping[str, Any]) -> Job:
    if options.get("start") is not None:
        raise InputError(
            f"{method} takes no start graph, because tests decide on every pair. "
            "Give what you know as knowledge=Knowledge(required=…, allowed=…), or use mmhc."
        )
    return Job(method, data, options, settings)


def open_tester(job: Job) -> Tester:
    """A tester under those of the job's settings that are about tests."""
    settings = {key: job.settings.get(key) for key in ("test", "significance", "rows_per_df")}
    tester = Tester(job.engine(20, LogLikelihood()), **{k: v for k, v in settings.items() if v is not None})
    if callable(tester.test):
        job.settings = {**job.settings, "test": getattr(tester.test, "__name__", "own")}
    return tester


def strongest_if_cut_short(job: Job, adjacent: Flags, strength: Floats, required: Flags) -> Flags:
    """An unfinished skeleton is too dense to be of use, so an edge stays only if it is among the best of both ends."""
    if not job.clock.cut_short:
        return adjacent
    ranks = np.where(adjacent, -strength, np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
    return np.asarray(adjacent & (np.maximum(ranks, ranks.T) < _NEIGHBOURS_IF_CUT_SHORT) | required)


def conclude(job: Job, tester: Tester, orientation: Orientation, by_score: bool = False) -> OrientedResult:
    parents = orientation.finish(by_score)
    trimmed = _trim(job, parents)
    counts = {"tests": tester.done, "unreliable_tests": tester.unreliable, "trimmed": trimmed}
    verdict = {"conflicts": orientation.conflicts, "consistent": orientation.consistent}
    return job.result(OrientedResult, parents, job.graph_score(parents), **counts, **verdict)


def _trim(job: Job, parents: list[list[int]]) -> int:
    """Where a family exceeds `max_parents`, keep the parent that adds most to the score, and repeat up to the limit."""
    crowded = [child for child, family in enumerate(parents) if len(family) > job.rules.limit]
    if not crowded:
        return 0
    engine, dropped = job.engine(1), 0
    for child in crowded:
        kept = list(job.rules.required[child])
        while len(kept) < job.rules.limit:
            scores = engine.scores(expansions([(child, kept)], parents[child]))[1:]
            kept.append(parents[child][int(np.argmax(scores >= scores.max() - engine.tie))])
        dropped, parents[child] = dropped + len(parents[child]) - len(kept), kept
    return dropped
