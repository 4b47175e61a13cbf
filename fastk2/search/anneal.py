"""Simulated annealing over graphs."""

import math
from typing import Any, Unpack

from fastk2.errors import positive_number, whole_number
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.result import Result
from fastk2.search.walking import CLIMB, Walks

_COOLING = 100
"""The first temperature over the last."""


def anneal(
    data: Any, *, steps: int | None = None, temperature: float | None = None, **options: Unpack[Options]
) -> Result:
    """Climb to a local optimum, then propose `steps` random moves, and return the best graph met.

    A move that loses d is taken with probability exp(−d / t), as t falls from `temperature` to a hundredth of it. By
    default there are 3,000 steps a variable, and the temperature follows what an edge gains on this data.
    """
    with Job("anneal", data, options, {"steps": steps, "temperature": temperature}) as job:
        steps = 3000 * len(job.data.names) if steps is None else whole_number("steps", steps, 1)
        hot = None if temperature is None else positive_number("temperature", temperature)
        walks = Walks(job, job.engine(work=50), downhill=True)
        (best,) = walks.run([padded(job.rules.start)])
        hot = hot or 2 * math.sqrt(best.gain_an_edge(walks.engine.graph_score(job.rules.required)))
        with job.clock.interruptible():
            (best,) = walks.run([best.parents], CLIMB._replace(proposals=steps, hot=hot, cold=hot / _COOLING))
            (best,) = walks.run([best.parents])
        return job.result(Result, best.lists(), best.total)
