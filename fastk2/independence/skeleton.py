"""The search for separating sets, which decides the pairs that are joined."""

import bisect
from typing import Any

import numpy as np

from fastk2.errors import whole_number
from fastk2.independence.tester import Tester, against
from fastk2.search.job import Job
from fastk2_kernels.contract import Floats, Ints, Longs, Requests
from fastk2_kernels.independence.subsets import Flags, Pairs, Walk, begin, next_tests, record

_MOST_REQUESTS = 4096
_MOST_TESTS = 1 << 20
"""In one round, after which closed pairs drop out and the clock is read."""


def joinable(job: Job) -> tuple[Flags, Flags]:
    """The pairs that the knowledge lets an edge join, and those that it requires one to."""
    n, allowed = len(job.data.names), job.rules.allowed
    required = np.zeros((n, n), np.bool_)
    if allowed is None:
        return ~np.eye(n, dtype=np.bool_), required
    for child, parents in enumerate(job.rules.required):
        required[child, list(parents)] = True
    return allowed | allowed.T, required | required.T


class Skeleton:
    """Starts with every pair joined that depends on each other, and removes edges as tests separate their ends.

    The tests come in an order that the data decides, the strongest associations first and ties by name, so nothing
    depends on the order of the columns.
    """

    def __init__(self, job: Job, tester: Tester, max_conditioning: Any = None) -> None:
        n = len(job.data.names)
        self.tester, self.clock = tester, job.clock
        self.largest = n - 2 if max_conditioning is None else min(whole_number("max_conditioning", max_conditioning), n)
        self.may_join, self.required = joinable(job)
        self._numbers, self._sets = [0], [np.empty((1, 0), np.int32)]

        below = np.tri(n, k=-1, dtype=np.bool_)
        requests, evidence, marginal = against(below), np.zeros((n, n)), np.zeros((n, n))
        statistics = None if callable(tester.test) else tester.statistics(requests)
        evidence[below] = tester.evidence(requests, statistics)
        if tester.test == "g":
            marginal[below] = statistics
        unreliable = np.isnan(evidence)
        tester.unreliable += int(np.count_nonzero(unreliable))
        evidence[unreliable] = np.inf
        evidence += evidence.T
        self.order, ranked = canonical_order(job, evidence)
        """The variables, the most connected first."""
        dependent = evidence > 0
        open_ = dependent & self.may_join & ~self.required
        self.pairs = Pairs(open_, evidence, -dependent.astype(np.int64), marginal + marginal.T, ranked)

    @property
    def adjacent(self) -> Flags:
        return self.pairs.open | self.required

    def separator(self, x: int, y: int) -> list[int] | None:
        """A set given which x and y tested as independent."""
        number = int(self.pairs.witness[x, y])
        if number <= 0:
            return None if number else []
        batch = bisect.bisect_right(self._numbers, number) - 1
        return [z for z in self._sets[batch][number - self._numbers[batch]].tolist() if z >= 0]

    def thin(self, sources: Flags | None = None) -> None:
        """PC-stable: try the sets of each size in turn, from `sources` or from the neighbours that are left."""
        no_anchor = np.full(len(self.order), -1)
        for size in range(1, self.largest + 1):
            if not self._walk(self.adjacent if sources is None else sources, size, size, no_anchor):
                return

    def separate(self, wanted: Flags, sources: Flags) -> None:
        """Look for the separators of pairs that are not joined, though no test has parted them."""
        edges = self.pairs.open
        self.pairs = self.pairs._replace(open=wanted)
        self.thin(sources)
        self.pairs = self.pairs._replace(open=edges)

    def grow(self) -> None:
        """MMPC: each variable takes in the one whose weakest association is strongest, and tests the rest given it."""
        pairs, taken = self.pairs, np.zeros_like(self.required)
        every = np.arange(len(taken))
        in_reach = np.take_along_axis(self.adjacent, pairs.ranked, axis=1).any(axis=0)
        ties = pairs.ranked[:, in_reach]
        near = every[:, None], ties
        while self.largest and (waiting := (self.adjacent & ~taken)[near]).any() and self.clock.running():
            strength = np.where(waiting, np.where(self.required[near], np.inf, pairs.weakest[near]), -np.inf)
            best, active = ties[every, strength.argmax(axis=1)], np.count_nonzero(waiting, axis=1) > 0
            taken &= self.adjacent
            members = taken & active[:, None]
            most = min(int(members.sum(axis=1).max()), self.largest - 1)
            self._walk(members, 0, most, np.where(active, best, np.int64(-1)))
            taken[every, best] |= active

    def _walk(self, sources: Flags, least: int, most: int, anchor: Longs) -> bool:
        """Test the open pairs given each set of `least` to `most` sources, and the anchor. False if none is left."""
        tester, pairs, n = self.tester, self.pairs, len(anchor)
        arity, level = tester.arity, tester.level
        widest = int(np.count_nonzero(sources | pairs.open, axis=1).max())
        members, partners = np.empty((2, n, widest + 1), np.int32)
        n_members, n_partners, sizes = np.empty((3, n), np.int64)
        walk = Walk(members, n_members, partners, n_partners, anchor, sizes, np.empty((n, most), np.int64))
        tester.unreliable += begin(pairs, sources, arity, level, least, walk)
        unfinished, quota = int(np.count_nonzero(walk.size >= 0)), 1 if least == 1 else 8
        started = unfinished > 0
        while unfinished and self.clock.running():
            open_ends = int(np.count_nonzero(pairs.open))
            quota = max(min(quota, _MOST_REQUESTS // unfinished, _MOST_TESTS // max(open_ends, 1)), 1)
            room = _room(quota * unfinished + 1, most + (least == 0), quota * open_ends)
            count, unreliable, unfinished = next_tests(pairs, arity, level, walk, self.order, quota, room)
            tester.unreliable += unreliable
            if count:
                self._run(_first(room, count))
            self.clock.show(tester.done, None, "tests", f"{open_ends // 2:,} edges left")
            quota *= 4
        return started and not self.clock.cut_short

    def _run(self, requests: Requests) -> None:
        number = self._numbers[-1] + len(self._sets[-1])
        if record(self.pairs, requests, self.tester.evidence(requests), number):
            self._numbers.append(number)
            self._sets.append(requests.parents)


def canonical_order(job: Job, strength: Floats) -> tuple[Ints, Ints]:
    """The variables by their summed `strength`, and for each the others by theirs with it. Names break ties."""
    spelled = [repr(name) for name in job.data.names]
    by_name = np.array(sorted(range(len(spelled)), key=spelled.__getitem__), np.int32)
    # Single precision forgets on which side of a pair the statistic was computed.
    weakness = -np.clip(strength, -1e6, 1e6).astype(np.float32)
    order = by_name[np.sort(weakness[by_name], axis=1).sum(axis=1, dtype=np.float64).argsort(kind="stable")]
    return order, order[weakness[:, order].argsort(axis=1, kind="stable")]


def _room(requests: int, width: int, tests: int) -> Requests:
    child, parents = np.empty(requests, np.int32), np.empty((requests, width), np.int32)
    first, start = np.empty(requests, np.int64), np.zeros(requests + 1, np.int64)
    return Requests(np.zeros(requests, np.int32), child, parents, np.empty(tests, np.int32), first, start)


def _first(room: Requests, count: int) -> Requests:
    sample, child, parents, pool, first, start = room
    return Requests(sample[:count], child[:count], parents[:count], pool, first[:count], start[: count + 1])
