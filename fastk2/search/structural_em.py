"""Learning from data with missing cells."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, whole_number
from fastk2.graph.dag import Dag
from fastk2.names import Name
from fastk2.network.evidence import complete
from fastk2.network.fitting import fit_tables
from fastk2.network.network import Network
from fastk2.scores import BDeu
from fastk2.search.job import Job, Options
from fastk2.search.learn import learn
from fastk2.search.result import Result
from fastk2.search.rules import Parents

COMPLETED_ROWS, FEWEST_DRAWS, MOST_DRAWS = 30_000, 3, 30
_REFITS = 2
"""Steps of EM on the tables alone between two searches."""
_SEARCHES = ("order_search", "hill_climb", "tabu", "anneal", "genetic", "exact", "restarts", "k2")


@dataclass(frozen=True, repr=False, eq=False)
class Completed(Result):
    """`score` is the graph's score on the completed data, where a row's draws together count once."""

    network: Network
    rounds: int

    def extras(self) -> dict[str, Any]:
        return {"rounds": self.rounds}

    def details(self) -> list[str]:
        if not self.data.incomplete:
            return ["No cell was missing."]
        return [f"Every row was used, over {self.rounds} rounds of EM. Cells were assumed to be missing at random."]


def structural_em(
    data: Any,
    order: Iterable[Name] | None = None,
    *,
    search: str | None = None,
    draws: int | None = None,
    rounds: int = 20,
    **options: Unpack[Options],
) -> Completed:
    """Draw the missing cells from the present network, search on the completed data, and repeat (Friedman 1998).

    Each row is completed `draws` times: by default from 3 to 30, more for fewer rows. `search` is a score-based method,
    by default that of `learn`. It ends once a search gains nothing, or after `rounds` of them.
    """
    settings = {"search": search, "draws": draws, "rounds": rounds}
    with Job("structural_em", data, options, settings, order=order, complete=False) as job:
        if search is not None and search not in _SEARCHES:
            raise InputError(f"search must be one of {', '.join(_SEARCHES)}, not {search!r}.")
        rounds, done = whole_number("rounds", rounds, 1), 0
        names = None if job.order is None else [job.data.names[variable] for variable in job.order]
        rows = Completion(job, draws)
        with job.clock.interruptible():
            while done < rounds and job.clock.running():
                job.clock.show(done, None, "rounds")
                inner = job.inner_options(_divisor=rows.draws)
                if names is None and search not in ("k2", "restarts"):  # K2 could never drop an edge of its start
                    inner["start"] = rows.network.dag
                found = learn(rows.completed, names, search, **inner)
                job.absorb(found)
                gain, done = found.score - rows.score(), done + 1
                if gain > 0:
                    rows.adopt(found.dag)
                if gain < 1e-3 or not job.data.incomplete:
                    break
        parents = rows.network.dag.parent_positions
        return job.result(Completed, parents, rows.score(), network=rows.network, rounds=done)


class Completion:
    """A network, and the data as completed under it."""

    def __init__(self, job: Job, draws: int | None = None) -> None:
        self.job, data = job, job.data
        usual = min(max(COMPLETED_ROWS // data.codes.shape[1], FEWEST_DRAWS), MOST_DRAWS) if data.incomplete else 1
        self.draws = usual if draws is None else whole_number("draws", draws, 1, 1000)
        self.network = fit_tables(Dag.from_positions(data.names, job.rules.start), data, lambda q, r: 1 / r)
        self.completed = self._draw(None)

    def adopt(self, dag: Dag) -> None:
        """Fit another graph. Each draw uses the same random numbers, so that the rounds settle instead of jittering."""
        for _ in range(_REFITS):
            self.network = fit_tables(dag, self.completed, BDeu().prior, self.draws)
            self.completed = self._draw(self.completed)

    def score(self) -> float:
        engine = self.job.engine(0, data=self.completed, divisor=self.draws)
        return engine.graph_score(self.network.dag.parent_positions)

    def _draw(self, previous: Dataset | None) -> Dataset:
        job = self.job
        return complete(self.network, job.data, self.draws, job.seed, previous=previous, threads=job.threads)


def completed_score(job: Job, parents: Parents) -> float:
    """A graph's score on data with missing cells, once they are completed under it."""
    rows = Completion(job)
    for _ in range(3):
        rows.adopt(Dag.from_positions(job.data.names, parents))
    return rows.score()
