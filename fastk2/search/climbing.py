"""Hill climbing and tabu search."""

from typing import Any, Unpack

from fastk2.errors import whole_number
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.result import Result
from fastk2.search.walking import CLIMB, Walks, usual_kicks

_SIDE_BY_SIDE = 8
MOST_TENURE = 10_000


def hill_climb(data: Any, restarts: int = 0, *, perturb: int | None = None, **options: Unpack[Options]) -> Result:
    """Add, delete or reverse the edge that gains most, until none gains.

    Each of the `restarts` makes `perturb` random moves (by default, half the number of variables) from the best graph
    so far, and climbs again. Chickering, Geiger and Heckerman (1995).

    >>> hill_climb({"a": [0, 1] * 5, "b": [0, 1] * 5}).dag.edges
    [('b', 'a')]
    """
    with Job("hill_climb", data, options, {"restarts": restarts, "perturb": perturb}) as job:
        restarts = whole_number("restarts", restarts)
        kicks = usual_kicks(job) if perturb is None else whole_number("perturb", perturb, 1)
        walks = Walks(job, job.engine(work=4 + restarts), downhill=restarts > 0)
        (best,) = walks.run([padded(job.rules.start)])
        walks.shows_progress = False
        with job.clock.interruptible():
            for first in range(0, restarts, _SIDE_BY_SIDE):
                if not job.clock.running():
                    break
                job.clock.show(first, restarts, "restarts")
                starts = [best.parents] * min(_SIDE_BY_SIDE, restarts - first)
                for found in walks.run(starts, CLIMB._replace(kicks=kicks), stream=first):
                    best = found if found.total > best.total + walks.engine.tie else best
        return job.result(Result, best.lists(), best.total)


def tabu(data: Any, *, tenure: int | None = None, patience: int = 50, **options: Unpack[Options]) -> Result:
    """Hill climbing that goes on past a local optimum, by the move that loses least, and returns the best graph met.

    A pair of variables may not change again for `tenure` moves, unless that gives a new best graph. The search ends
    after `patience` moves without one. The tenure is by default half the number of variables, up to 40, and never
    more than half of all pairs, so that some move stays open. Bouckaert (1995).
    """
    with Job("tabu", data, options, {"tenure": tenure, "patience": patience}) as job:
        n = len(job.data.names)
        tenure = min(n // 2, 40) if tenure is None else whole_number("tenure", tenure, 1, MOST_TENURE)
        tenure = min(tenure, n * (n - 1) // 4)
        plan = CLIMB._replace(patience=whole_number("patience", patience, 1))
        (best,) = Walks(job, job.engine(work=6), downhill=True).run([padded(job.rules.start)], plan, tenure=tenure)
        return job.result(Result, best.lists(), best.total)
