"""A genetic algorithm over graphs."""

from typing import Any, Unpack

import numpy as np

from fastk2.errors import whole_number
from fastk2.scoring.requests import padded
from fastk2.search.job import Job, Options
from fastk2.search.result import Result
from fastk2.search.scored import Scored, crossed
from fastk2.search.walking import CLIMB, Walks, usual_kicks

MOST_POPULATION = 1000


def genetic(
    data: Any, *, population: int = 12, generations: int = 20, mutations: int | None = None, **options: Unpack[Options]
) -> Result:
    """Breed graphs, starting from hill climbing's.

    A child takes each region from the better of two parents, which are chosen by tournament. It then makes `mutations`
    random moves (by default, half the number of variables) and climbs. The best distinct graphs survive.
    """
    settings = {"population": population, "generations": generations, "mutations": mutations}
    with Job("genetic", data, options, settings) as job:
        size = whole_number("population", population, 2, MOST_POPULATION)
        generations = whole_number("generations", generations, 1)
        kicks = usual_kicks(job) if mutations is None else whole_number("mutations", mutations, 1)
        walks, random = Walks(job, job.engine(work=50), downhill=True), np.random.default_rng(job.seed)
        living, tie = walks.run([padded(job.rules.start)]), walks.engine.tie
        walks.shows_progress = False
        with job.clock.interruptible():
            for generation in range(generations):
                if not job.clock.running():
                    break
                job.clock.show(generation, generations, "generations", f"score {living[0].total:,.1f}")
                couples = random.integers(len(living), size=(size, 2, 2)).min(axis=2)
                children = [crossed(living[a], living[b], tie) for a, b in couples]
                mutants = walks.run(
                    [child.parents for child in children], CLIMB._replace(kicks=kicks), stream=generation
                )
                living = _fittest([*living, *children, *mutants], tie)[:size]
            living = walks.run([living[0].parents])
        return job.result(Result, living[0].lists(), living[0].total)


def _fittest(graphs: list[Scored], tie: float) -> list[Scored]:
    """Best first. Of graphs that tie, only the first stays."""
    top = max(graph.total for graph in graphs)
    distinct = {round((top - graph.total) / tie): graph for graph in reversed(graphs)}
    return [distinct[loss] for loss in sorted(distinct)]
