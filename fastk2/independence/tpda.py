"""Three-phase dependency analysis: drafting, thickening and thinning."""

from collections.abc import Generator, Sequence
from typing import Any, Unpack

import numpy as np

from fastk2.graph.cuts import Cuts
from fastk2.graph.pattern import Pair
from fastk2.independence.orientation import Orientation
from fastk2.independence.result import OrientedResult, conclude, open_tester, testing_job
from fastk2.independence.skeleton import canonical_order, joinable
from fastk2.independence.tester import SIGNIFICANCE, Question, Tester, against, questions
from fastk2.independence.thresholds import as_threshold, excess
from fastk2.search.job import Job, Options
from fastk2_kernels.contract import Floats
from fastk2_kernels.independence.subsets import Flags

Given = tuple[int, ...]
Search = Generator[list[Given], list[float], Given | None]
"""It asks for the evidence given some sets, and in the end returns one that separates its pair, if any did."""


def tpda(
    data: Any,
    threshold: float | None = None,
    *,
    significance: float = SIGNIFICANCE,
    rows_per_df: float = 1.0,
    **options: Unpack[Options],
) -> OrientedResult:
    """Draft a tree, add the edges that no set of neighbours explains away, and remove those that one then does.

    Two variables are independent if their mutual information is below `threshold` nats. Without one, a G test at
    `significance` sets it for each table's size. That test also confirms each collider.
    Cheng, Greiner, Kelly, Bell and Liu (2002), Artificial Intelligence 137.

    >>> import fastk2
    >>> "traffic" in tpda(fastk2.example_path(), 0.01).dag.parents("late")
    True
    """
    threshold = as_threshold("threshold", threshold)
    settings = {"threshold": threshold, "significance": significance, "rows_per_df": rows_per_df}
    with testing_job("tpda", data, options, settings) as job:
        graph = _Graph(job, open_tester(job), threshold)
        undecided = graph.draft()
        with job.clock.interruptible():
            graph.thicken(undecided)
            graph.thin()
        orientation = Orientation(job, graph.adjacent(), graph.order)
        graph.separate([(x, y) for x, _, y in orientation.triples() if graph.separator(x, y) is None])
        orientation.point_at_colliders(graph.separator, graph.tester.answer)
        return conclude(job, graph.tester, orientation)


class _Graph:
    """The undirected graph on its way through the phases. Many pairs are tried side by side, to fill the batches."""

    def __init__(self, job: Job, tester: Tester, threshold: float | None) -> None:
        self.tester, self.threshold, self.clock = tester, threshold, job.clock
        self.may_join, self.required = joinable(job)
        below = np.tri(len(self.required), k=-1, dtype=np.bool_)
        requests, information, evidence = against(below), np.zeros(below.shape), np.zeros(below.shape)
        information[below] = statistics = tester.statistics(requests)
        evidence[below] = excess(tester, requests, statistics, threshold)
        tester.unreliable += int(np.isnan(evidence).sum())
        self.dependent = ~(evidence + evidence.T <= 0)
        self.information = (information + information.T).astype(np.float32)
        self.order = canonical_order(job, np.sqrt(self.information))[0]
        self.place: list[int] = self.order.argsort().tolist()
        self.neighbours: list[set[int]] = [set(row.nonzero()[0].tolist()) for row in self.required]
        self._separators: dict[frozenset[int], Given] = {}
        self._known: dict[tuple[int, int, Given], float] = {}

    def adjacent(self) -> Flags:
        joined = np.zeros_like(self.required)
        for x, around in enumerate(self.neighbours):
            joined[x, list(around)] = True
        return joined

    def separator(self, x: int, y: int) -> Given | None:
        return self._separators.get(frozenset((x, y))) if self.dependent[x, y] else ()

    def _evidence(self, asked: Sequence[Question]) -> Floats:
        """NaN for the tests that are not reliable. Their tables are the largest, and are not counted."""
        found = np.full(len(asked), np.nan)
        reliable = np.flatnonzero(self.tester.degrees(questions(asked)) <= self.tester.most_df)
        requests = questions([asked[i] for i in reliable.tolist()])
        found[reliable] = excess(self.tester, requests, self.tester.statistics(requests), self.threshold)
        return found

    def draft(self) -> list[Pair]:
        """Join the dependent pairs, strongest first, that no path joins yet. Return the others."""
        wanted = self.dependent & self.may_join & ~self.required
        part, undecided = np.arange(len(wanted)), []
        for x, y in np.argwhere(self.required).tolist():
            part[part == part[x]] = part[y]
        for x, y in self._strongest_first(wanted):
            if part[x] == part[y]:
                undecided.append((x, y))
            else:
                part[part == part[x]] = part[y]
                self._join(x, y)
        return undecided

    def thicken(self, undecided: list[Pair]) -> None:
        """Join the pairs that cannot be separated. Those at a variable that has just gained an edge are tried again.

        So only the strongest few take part in a round: the others would mostly be tried in vain.
        """
        at_once = max(4 * len(self.neighbours), 500)
        while undecided and self.clock.running():
            self.clock.show(self.tester.done, None, "tests", f"{len(undecided):,} pairs left")
            inseparable, undecided = self.separate(undecided[:at_once]), undecided[at_once:]
            changed, again = set[int](), []
            for x, y in inseparable if self.clock.running() else ():
                if changed.isdisjoint((x, y)):
                    self._join(x, y)
                else:
                    again.append((x, y))
                changed.update((x, y))
            undecided = again + undecided

    def thin(self) -> None:
        """Remove the edges whose ends can be separated by now, until none can."""
        while self.clock.running():
            edges = self._strongest_first(self.adjacent() & ~self.required)
            needless = set(edges).difference(self.separate(edges))
            for x, y in needless:
                self.neighbours[x].remove(y)
                self.neighbours[y].remove(x)
            if not needless:
                return

    def separate(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Look for each pair's separator in the present graph, and return the pairs that have none."""
        cuts = Cuts(self.neighbours)
        searches = {(x, y): self._search(cuts, x, y) for x, y in pairs}
        asked: dict[Pair, list[Given]] = {pair: next(search) for pair, search in searches.items()}
        while asked and self.clock.running():
            new = [key for (x, y), sets in asked.items() for z in sets if (key := (x, y, z)) not in self._known]
            found = self._evidence(new)
            self.tester.unreliable += int(np.isnan(found).sum())
            self._known.update(zip(new, np.nan_to_num(found, nan=np.inf).tolist(), strict=True))
            for (x, y), sets in list(asked.items()):
                try:
                    asked[x, y] = searches[x, y].send([self._known[x, y, given] for given in sets])
                except StopIteration as end:
                    del asked[x, y]
                    if end.value is not None:
                        self._separators[frozenset((x, y))] = end.value
        return [pair for pair in pairs if frozenset(pair) not in self._separators]

    def _search(self, cuts: Cuts, x: int, y: int) -> Search:
        """Start from one end's neighbours on paths to the other, and keep leaving out the one that hinders most."""
        yield []
        on_paths = cuts.towards(x, y), cuts.towards(y, x)
        for start in sorted((tuple(sorted(side, key=self.place.__getitem__)) for side in on_paths if side), key=len):
            sets, least = [start], np.inf
            while sets:
                found = yield sets
                best = sets[found.index(min(found))]
                if min(found) <= 0:
                    return best
                if min(found) > least:
                    break
                least = min(found)
                sets = [best[:i] + best[i + 1 :] for i in range(len(best))] if len(best) > 1 else []
        return None

    def _strongest_first(self, wanted: Flags) -> list[Pair]:
        x, y = (self.order[ends] for ends in np.triu(wanted[self.order][:, self.order]).nonzero())
        ranked = (-self.information[x, y]).argsort(kind="stable")
        return list(zip(x[ranked].tolist(), y[ranked].tolist(), strict=True))

    def _join(self, x: int, y: int) -> None:
        self.neighbours[x].add(y)
        self.neighbours[y].add(x)
