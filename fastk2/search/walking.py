"""What the searches over graphs share: walkers that add, delete and reverse edges over one cache."""

from collections.abc import Sequence

import numpy as np

from fastk2.scoring.cache import Cache, new_misses
from fastk2.scoring.engine import Engine
from fastk2.search.job import Job
from fastk2.search.scored import Scored
from fastk2_kernels.contract import GAINS, NEAR, Ints
from fastk2_kernels.search.walks import NEW, PROPOSALS, STAGE, STEPS, STREAM, Plan, Walkers, advance_walkers

CLIMB = Plan(kicks=0, proposals=0, hot=1.0, cold=1.0, patience=0)


def usual_kicks(job: Job) -> int:
    """How many random moves shake a graph by default."""
    return len(job.data.names) // 2 + 1


class Walks:
    """`downhill` says whether a walk may ever make a move that loses, which needs more of them in the cache."""

    def __init__(self, job: Job, engine: Engine, *, downhill: bool) -> None:
        self.job, self.engine = job, engine
        self.cache = Cache(engine, job.rules.scope(NEAR if downhill else GAINS, engine.tie))
        self.shows_progress = True

    def run(self, starts: Sequence[Ints], plan: Plan = CLIMB, *, tenure: int = 0, stream: int = 0) -> list[Scored]:
        """Walk from each graph, side by side, and return each walk's best. Random walks differ by `stream`."""
        cache, clock, n, count = self.cache, self.job.clock, len(starts[0]), len(starts)
        family = np.concatenate([cache.enter(parents) for parents in starts])
        walkers = Walkers(
            family=family,
            best=family.copy(),
            totals=np.full((count, 2), -np.inf),
            ancestors=np.empty((count, n, (n + 63) // 64), np.int64),
            promise=np.empty((count, n)),
            recent=np.full((count, tenure), -1),
            counters=np.zeros((count, 6), np.int64),
            scratch=np.zeros((2, n), np.int32),
        )
        if plan.kicks or plan.proposals:
            walkers.counters[:, STREAM] = np.random.default_rng([self.job.seed, stream]).integers(2**62, size=count)
        misses = new_misses(4 * n * count + 4)
        while advance_walkers(cache.families, self.engine.tie, walkers, plan, misses) and clock.running():
            if self.shows_progress and plan.proposals:
                clock.show(walkers.counters[:, PROPOSALS].sum(), count * plan.proposals, "proposals")
            elif self.shows_progress:
                clock.show(walkers.counters[0, STEPS], None, "moves")
            cache.fill(misses)
            if cache.full:
                cache.keep_only(walkers.family, walkers.best)
                walkers.counters[:, STAGE] = NEW
        return [self._scored(best) for best in walkers.best]

    def _scored(self, families: Ints) -> Scored:
        found = Scored.of(self.cache, families)
        if self.job.clock.cut_short and np.isnan(found.scores).any():
            return Scored(found.parents, self.engine.family_scores(found.lists()))
        return found
