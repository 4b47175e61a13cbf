"""Scoring families and graphs by name: what a new search is built on."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastk2.data.dataset import as_dataset
from fastk2.errors import InputError, whole_number
from fastk2.graph.dag import Graph, as_dag
from fastk2.names import Name, Positions
from fastk2.scores import DEFAULT, Score, as_score
from fastk2.scoring.cache import BUDGET
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.requests import expansions
from fastk2_kernels.contract import Floats

NamedFamily = tuple[Name, Iterable[Name]]
_Key = tuple[int, tuple[int, ...]]
_ENTRY_BYTES = 300


@dataclass(frozen=True)
class Stats:
    """How many families' scores were asked for, and how many had to be computed."""

    asked: int
    computed: int


class Scorer:
    """Scores families on one table, which is packed once. Answers are cached unless `cache=False`.

    >>> scorer = Scorer({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1]}, "loglik")
    >>> round(scorer.local("b", ["a"]), 9)
    0.0
    """

    def __init__(
        self,
        data: Any,
        score: str | Score = DEFAULT,
        *,
        cache: bool = True,
        threads: int | None = None,
        backend: str = "auto",
        seed: int = 0,
    ) -> None:
        self.data = as_dataset(data)
        self.data.require_complete("Scoring")
        self.score = as_score(score)
        seed = whole_number("seed", seed)
        self._engine = Engine(self.data, self.score, threads=as_threads(threads), backend=backend, work=10, seed=seed)
        self._positions, self._caching = Positions(self.data.names), cache
        self._known: dict[tuple[int, ...], dict[_Key, Any]] = {}
        self._bytes = self._asked = self._computed = 0
        self._lock = threading.Lock()

    @property
    def backend(self) -> str:
        """Which backend counts: "cpu" or "gpu"."""
        return self._engine.backend.name

    @property
    def stats(self) -> Stats:
        return Stats(self._asked, self._computed)

    def local(self, child: Name, parents: Iterable[Name] = ()) -> float:
        """One family's score."""
        key = self._key(child, parents)
        with self._lock:
            self._asked += 1
            if not self._caching:
                self._computed += 1
                return self._engine.family_score(*key)
            known = self._cached(())
            if (score := known.get(key)) is None:
                self._computed, self._bytes = self._computed + 1, self._bytes + _ENTRY_BYTES
                score = known[key] = (self._engine.family_score(*key),)
            return float(score[0])

    def candidates(self, child: Name, parents: Iterable[Name] = ()) -> dict[Name, float]:
        """The score of `parents + [name]` for every other variable, from one pass over the data."""
        scores = self.candidates_many([(child, parents)])[0].tolist()
        return {name: score for name, score in zip(self.data.names, scores, strict=True) if score > -np.inf}

    def local_many(self, families: Iterable[NamedFamily]) -> Floats:
        """The score of each (child, parents)."""
        return self._expand(families, ())[:, 0]

    def candidates_many(self, families: Iterable[NamedFamily], among: Iterable[Name] | None = None) -> Floats:
        """Families × candidates: the score of each (child, parents) with each of `among` added.

        `among` is all variables by default, in the order of `data.names`. One that is already in the family gets −inf.
        """
        candidates = range(len(self.data.names)) if among is None else self.data.positions(among)
        return self._expand(families, candidates)[:, 1:]

    def graph(self, graph: Graph) -> float:
        """A whole graph's score. Variables that it leaves out have no edges."""
        dag = as_dag(graph, self.data.names)
        return float(self.local_many([(name, dag.parents(name)) for name in self.data.names]).sum())

    def _expand(self, families: Iterable[NamedFamily], candidates: Sequence[int]) -> Floats:
        keys, width = [self._key(*_as_pair(family)) for family in families], len(candidates) + 1
        with self._lock:
            self._asked += len(keys) * max(len(candidates), 1)
            if not self._caching or not keys:
                return self._compute(keys, candidates)
            known = self._cached(tuple(candidates))
            if new := [key for key in dict.fromkeys(keys) if key not in known]:
                known.update(zip(new, self._compute(new, candidates), strict=True))
                self._bytes += len(new) * (8 * width + _ENTRY_BYTES) + 8 * width
            return np.array([known[key] for key in keys])

    def _cached(self, candidates: tuple[int, ...]) -> dict[_Key, Any]:
        if self._bytes > BUDGET:
            self._known, self._bytes = {}, 0
        return self._known.setdefault(candidates, {})

    def _compute(self, keys: list[_Key], candidates: Sequence[int]) -> Floats:
        self._computed += len(keys) * max(len(candidates), 1)
        return self._engine.scores(expansions(keys, candidates)).reshape(len(keys), len(candidates) + 1)

    def _key(self, child: Name, parents: Iterable[Name]) -> _Key:
        position, others = self._positions.of(child), self._positions.of_all(parents)
        if len({position, *others}) <= len(others):
            raise InputError(f"The family of {child!r} names a variable twice, or the child among its parents.")
        others.sort()
        return position, tuple(others)


def _as_pair(family: NamedFamily) -> NamedFamily:
    try:
        child, parents = family
    except (TypeError, ValueError):
        raise InputError(f"A family is a pair (child, parents), not {family!r}.") from None
    return child, parents


def score(data: Any, graph: Graph, score: str | Score = DEFAULT, **options: Any) -> float:
    """A graph's score on the data. `options` are `Scorer`'s: `threads`, `backend` and `seed`."""
    return Scorer(data, score, cache=False, **options).graph(graph)
