"""How many families this machine scores a second."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, positive_number, whole_number
from fastk2.progress import Clock
from fastk2.scores import Score, as_score
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.requests import Family, expansions


class Speed(NamedTuple):
    """Families scored a second, with no cache, and without packing the data or compiling."""

    backend: str
    threads: int
    score: str
    parents: int
    alone: float
    """In batches of unrelated families, as by `Scorer.local_many`."""
    as_candidates: float | None
    """With every choice of the last parent at once, as by `Scorer.candidates_many` and the searches."""


def speeds(
    data: Dataset,
    scores: Sequence[str | Score],
    parents: Sequence[int],
    backends: Sequence[str],
    threads: Sequence[int],
    seconds: float,
    seed: int = 0,
) -> Iterator[Speed]:
    """Check every setting, then measure each combination for about `seconds`, on random families."""
    data.require_complete("Measuring speed")
    seconds, random = positive_number("seconds", seconds), np.random.default_rng(whole_number("seed", seed))
    sizes, counts = [whole_number("parents", size) for size in parents], list(map(as_threads, threads))
    criteria, n = list(map(as_score, scores)), len(data.names)
    if max(sizes) >= n:
        raise InputError(f"With {n} variables a family has at most {n - 1} parents, not {max(sizes)}.")
    for backend in backends:
        Engine(data.with_codes(np.ascontiguousarray(data.codes[:, :1])), as_score("k2"), backend=backend)

    def measure(backend: str, count: int, score: Score, size: int) -> Speed:
        def rate(given: int, candidates: range) -> float:
            return _rate(data, score, backend, count, given, candidates, seconds / 2, random)

        return Speed(backend, count, str(score), size, rate(size, range(0)), rate(size - 1, range(n)) if size else None)

    return itertools.starmap(measure, itertools.product(backends, counts, criteria, sizes))


def _rate(
    data: Dataset,
    score: Score,
    backend: str,
    threads: int,
    size: int,
    candidates: range,
    seconds: float,
    random: np.random.Generator,
) -> float:
    """The best of some batches. Each has a new engine and no family twice, so that nothing is remembered."""
    n, best, batch, whole = len(data.names), 0.0, 2 * threads, Clock(seconds)
    for turn in itertools.count():
        if turn >= 3 and not whole.running():
            break
        families = _families(n, size, batch, random)
        engine, requests = Engine(data, score, threads=threads, backend=backend), expansions(families, candidates)
        clock = Clock()
        engine.scores(requests)
        spent = clock.seconds
        best = max(best, len(families) * (n - size - 1 if candidates else 1) / spent)
        batch = max(min(int(batch * seconds / 8 / spent), 16 * batch, 4096, (1 << 22) // n), 2 * threads)
    return best


def _families(n: int, size: int, most: int, random: np.random.Generator) -> list[Family]:
    drawn = random.random((most, n)).argsort(axis=1)[:, : size + 1].tolist()
    return list(dict.fromkeys((child, tuple(sorted(parents))) for child, *parents in drawn))
