"""A job of many numbered runs, cut into chunks that go to an executor and into a checkpoint.

Run i depends only on the job and on i, and outcomes are kept in the order of their numbers. So neither the cuts, nor
who ran a chunk, nor an interruption can change the result.
"""

import bisect
import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import fastk2
from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.progress import Clock
from fastk2.running.executors import Crew, check_executor, hire
from fastk2.running.journal import Journal, Record, open_journal
from fastk2.search.fingerprints import fingerprint
from fastk2.search.job import Job
from fastk2.search.result import Result

Outcome = TypeVar("Outcome")

CHUNK_SECONDS = 0.4
"""Long beside the scheduler's cost for a task, and little to lose in a crash."""
_GRACE = 1.0


class Plan(Protocol[Outcome]):
    """What is particular to a kind of run. It travels to the workers."""

    def settings(self) -> dict[str, Any]:
        """What shapes a run, besides the job's own options. The number of runs does not."""

    def start(self, job: Job) -> tuple[Callable[[range], Outcome], int]:
        """The function that does a batch of runs, and the largest batch that it takes."""

    def finished(self, outcome: Outcome) -> int:
        """How many of a batch's runs ended in time."""

    def stored(self, outcomes: list[Outcome]) -> Record:
        """Successive batches as one record of a checkpoint."""

    def restored(self, record: Record) -> Outcome: ...


class _Task(NamedTuple):
    numbers: range
    seconds: float
    deadline: float
    """By the wall clock, for a task that waits in a queue. `seconds` holds even if a worker's clock is behind."""


@dataclass
class _Chunk:
    finished: range
    record: Record
    stragglers: Record | None
    """Runs that ended in time though others of their batch did not. They count, but are not stored."""
    seconds: float
    families_scored: int
    backend: str


class _Worker:
    """Does chunks, with one packed table and one cache for all of them."""

    def __init__(self, make_job: Callable[[], Job], plan: Plan[Any]) -> None:
        self.job, self.plan, self.counted = make_job(), plan, 0
        self.run, self.batch = plan.start(self.job)

    def __call__(self, task: _Task) -> _Chunk:
        job, numbers, left = self.job, task.numbers, min(task.seconds, task.deadline - time.time())
        job.clock = Clock(None if left == math.inf else max(left, 1e-9), progress=False)
        outcomes, stragglers, done = [], None, 0
        while done < len(numbers) and stragglers is None and job.clock.running():
            batch = numbers[done : done + self.batch]
            if self.plan.finished(outcome := self.run(batch)) == len(batch):
                outcomes.append(outcome)
                done += len(batch)
            else:
                stragglers = self.plan.stored([outcome])
        account = job.result(Result, job.rules.start, 0)
        scored, self.counted = account.families_scored - self.counted, account.families_scored
        return _Chunk(numbers[:done], self.plan.stored(outcomes), stragglers, account.seconds, scored, account.backend)


class _Ledger(Generic[Outcome]):
    """Knows which runs are done, deals out the others, and passes outcomes on in order."""

    def __init__(self, job: Job, plan: Plan[Outcome], total: int, unit: str, keep: Callable[[Outcome], object]) -> None:
        self.job, self.plan, self.total, self.unit, self.keep = job, plan, total, unit, keep
        self.gaps = [range(total)]
        self.journal: Journal | None = None
        self.waiting: dict[int, tuple[int, Record]] = {}
        self.passed = self.done = 0
        self.size = self.least = 1

    def resume(self, journal: Journal) -> None:
        """Take the stored chunks. One that reaches past `total`, or overlaps another, is of no use to this call."""
        self.journal = journal
        for record in journal.records():
            first, stop = record["first"], record["stop"]
            place = bisect.bisect(self.gaps, first, key=lambda gap: gap.start) - 1
            if place >= 0 and stop <= (gap := self.gaps[place]).stop:
                self.gaps[place : place + 1] = filter(None, [range(gap.start, first), range(stop, gap.stop)])
                self.job.backend_used = self.job.backend_used or record["backend"]
                self._enter(first, stop, record)

    def tasks(self, crew: Crew) -> Iterator[_Task]:
        clock, undealt = self.job.clock, sum(map(len, self.gaps))
        for gap in self.gaps:
            while gap:
                size = min(self.size, max(undealt // crew.slots, self.least))  # so that all workers end together
                numbers, gap, left = gap[:size], gap[size:], (clock.time_limit or math.inf) - clock.seconds
                undealt -= len(numbers)
                yield _Task(numbers, left, time.time() + left)

    def receive(self, task: _Task, chunk: _Chunk) -> None:
        job, first, stop = self.job, task.numbers.start, task.numbers.start + len(chunk.finished)
        if chunk.finished:
            if self.journal is not None:
                self.journal.append({"first": first, "stop": stop, "backend": chunk.backend, **chunk.record})
            self._enter(first, stop, chunk.record)
            fitting = int(len(chunk.finished) * CHUNK_SECONDS / max(chunk.seconds, 1e-6))
            self.size = max(min(fitting, max(4 * len(chunk.finished), self.size)), self.least)
        if chunk.stragglers is not None:
            self.waiting[stop] = task.numbers.stop, chunk.stragglers
        job.families_scored += chunk.families_scored
        job.backend_used = job.backend_used or chunk.backend
        job.clock.cut_short |= stop < task.numbers.stop
        job.clock.show(self.done, self.total, self.unit)

    def _enter(self, first: int, stop: int, record: Record) -> None:
        self.waiting[first] = stop, record
        self.done += stop - first
        while self.passed in self.waiting:
            self.passed, record = self.waiting.pop(self.passed)
            self.keep(self.plan.restored(record))

    def close(self) -> None:
        """Pass on what waits behind runs that will not finish."""
        for first in sorted(self.waiting):
            self.keep(self.plan.restored(self.waiting[first][1]))


def run_in_chunks(
    job: Job,
    plan: Plan[Outcome],
    total: int,
    unit: str,
    keep: Callable[[Outcome], object],
    executor: object,
    checkpoint: object,
) -> None:
    """Do those of `total` runs that the checkpoint lacks, and `keep` the outcomes of all, in order.

    On an executor each task has one thread, unless the job asks for more.
    """
    check_executor(executor)
    data, rules, ledger = job.data, job.rules, _Ledger(job, plan, total, unit, keep)
    order = None if job.order is None else [data.names[variable] for variable in job.order]
    start = None if job.options.get("start") is None else Dag.from_positions(data.names, rules.start)
    limits = {"max_parents": rules.max_parents, "knowledge": rules.knowledge, "start": start}
    options = {"score": job.score, "seed": job.seed, **{key: rule for key, rule in limits.items() if rule is not None}}
    ledger.size = ledger.least = job.threads if executor is None or job.options.get("threads") else 1
    placed = {**options, "threads": ledger.least, "backend": job.backend}
    make_job = partial(Job, job.method, data.with_codes(data.codes, data.weights), placed, order=order, complete=False)
    with contextlib.ExitStack() as stack:
        if checkpoint is not None:
            settings = {"call": job.method, "data": data, "order": order, **options, **plan.settings()}
            ledger.resume(stack.enter_context(_open_checkpoint(checkpoint, settings)))
        if ledger.gaps:
            with job.clock.interruptible(), hire(executor, partial(_Worker, make_job, plan)) as crew:
                crew.run(ledger.tasks(crew), ledger.receive, job.clock, _GRACE)
    ledger.close()
    job.clock.cut_short = job.clock.interrupted or ledger.done < total


@contextlib.contextmanager
def _open_checkpoint(given: object, settings: dict[str, Any]) -> Iterator[Journal]:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"checkpoint must be the path of a file, not {given!r}.")
    path = Path(given, "checkpoint.jsonl") if Path(given).is_dir() else Path(given)
    ours = {key: fingerprint(value) for key, value in settings.items() if value is not None}
    with open_journal(path, "checkpoint", {"fastk2": fastk2.__version__, "settings": ours}) as journal:
        theirs = journal.header["settings"]
        if differing := [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]:
            raise InputError(
                f"The checkpoint {path} is of another job, which differs in: {', '.join(differing)}. "
                "Choose another name, or delete it."
            )
        yield journal
