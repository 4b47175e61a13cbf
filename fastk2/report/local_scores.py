"""Every family's score up to a parent limit, in the .jkl format that GOBNILP and BLIP read."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastk2.data.dataset import as_dataset
from fastk2.errors import InputError, listed, whole_number
from fastk2.graph.edges import as_texts
from fastk2.graph.text import choose_format
from fastk2.output import PathLike, check_writable, replacing
from fastk2.progress import Clock
from fastk2.scores import DEFAULT, Score, as_score
from fastk2.scoring.engine import Engine, as_threads
from fastk2.scoring.requests import expansions
from fastk2_kernels.contract import Floats, Ints, Longs, Requests

MOST_FAMILIES = 50_000_000
"""About 2 GB of text."""

_REQUESTS_A_BATCH = 4096

Level = tuple[Ints, Floats]
"""The parent sets of one size, each a row of ascending places among the child's candidates, and their scores."""


def save_local_scores(
    data: Any,
    path: PathLike,
    max_parents: int | None = None,
    score: str | Score = DEFAULT,
    *,
    prune: bool = False,
    positions: bool = False,
    seed: int = 0,
    threads: int | None = None,
    backend: str = "auto",
    progress: bool | None = None,
) -> int:
    """Write the score of each variable under each set of up to `max_parents` parents. Returns how many were written.

    `prune` leaves out the sets that score no better than one of their subsets, which no best graph needs. `positions`
    writes 0, 1, 2, … for the variables in place of their names, as BLIP requires.
    """
    check_jkl_path(path)
    clock, data = Clock(progress=progress), as_dataset(data)
    data.require_complete("A .jkl file")
    n = len(data.names)
    limit = n - 1 if max_parents is None else min(whole_number("max_parents", max_parents), n - 1)
    _check_count(n, limit)
    words = as_texts(range(n) if positions else data.names)
    if unfit := [word for word in words if word.split() != [word] or not word.isprintable()]:
        raise InputError(
            f"A name in a .jkl file must be one word, unlike {listed(unfit)}. "
            "Number the variables with positions=True (--positions), or rename them."
        )
    seed, work = whole_number("seed", seed), math.comb(n - 1, max(limit - 1, 0))
    engine = Engine(data, as_score(score), threads=as_threads(threads), backend=backend, work=work, seed=seed)
    written = 0
    try:
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(f"{n}\n")
            for child in range(n):
                levels = _levels(engine, child, limit)
                lines = _lines(list(_pruned(levels, n - 1) if prune else levels), words[:child] + words[child + 1 :])
                file.write("\n".join([f"{words[child]} {len(lines)}", *lines, ""]))
                written += len(lines)
                clock.show(child + 1, n, "variables")
    finally:
        clock.close()
    return written


def check_jkl_path(path: PathLike) -> None:
    choose_format(path, {".jkl": None}, "write local scores to")
    check_writable(path)


def _check_count(n: int, limit: int) -> None:
    families = 0
    for size in range(limit + 1):
        if (families := families + n * math.comb(n - 1, size)) > MOST_FAMILIES:
            raise InputError(
                f"{n:,} variables with up to {limit} parents make more than {MOST_FAMILIES:,} families. "
                f"Set max_parents (--max-parents) to {size - 1} or less."
            )


def _levels(engine: Engine, child: int, limit: int) -> Iterator[Level]:
    """Each set is expanded by the candidates after its last member, which scores every larger set exactly once."""
    others = np.delete(np.arange(len(engine.data.names), dtype=np.int32), child)
    sets, first = np.empty((1, 0), np.int32), np.zeros(1, np.int64)
    yield sets, engine.scores(expansions([(child, ())]))
    for _ in range(limit):
        sets, first = sets[first < len(others)], first[first < len(others)]
        batches = [slice(at, at + _REQUESTS_A_BATCH) for at in range(0, len(sets), _REQUESTS_A_BATCH)]
        scores = np.concatenate([_extended(engine, child, others[sets[part]], others, first[part]) for part in batches])
        counts = len(others) - first
        added = np.arange(len(scores)) - (counts.cumsum() - len(others)).repeat(counts)
        sets, first = np.column_stack([sets.repeat(counts, axis=0), added.astype(np.int32)]), added + 1
        yield sets, scores


def _extended(engine: Engine, child: int, parents: Ints, pool: Ints, first: Longs) -> Floats:
    """The score of each row of `parents` with each of its `pool[first:]` added."""
    start = np.append(0, np.cumsum(len(pool) - first + 1))
    sample, children = np.zeros(len(first), np.int32), np.full(len(first), child, np.int32)
    return np.delete(engine.scores(Requests(sample, children, parents, pool, first, start)), start[:-1])


def _pruned(levels: Iterator[Level], candidates: int) -> Iterator[Level]:
    """The sets that beat all their subsets."""
    best = np.empty(0)  # for each set of the size before, by rank, the best score of it and its subsets
    for sets, scores in levels:
        rival = np.full(len(scores), -np.inf)
        for member in range(sets.shape[1]):
            np.maximum(rival, best[_ranks(np.delete(sets, member, axis=1), candidates)], out=rival)
        best = np.empty(len(scores))
        best[_ranks(sets, candidates)] = np.maximum(scores, rival)
        yield sets[scores > rival], scores[scores > rival]


def _ranks(sets: Ints, candidates: int) -> Longs:
    """The combinatorial number system: a rank from 0 on for each set of one size."""
    ranks = np.zeros(len(sets), np.int64)
    for place, members in enumerate(sets.T, start=1):
        ranks += np.array([math.comb(member, place) for member in range(candidates)])[members]
    return ranks


def _lines(levels: list[Level], words: list[str]) -> list[str]:
    """Each set as "score size parent parent …", the best first."""
    names = pa.array(words, pa.string())
    lines = pa.chunked_array(
        pc.binary_join_element_wise(pa.array(scores).cast(pa.string()), str(len(sets.T)), *map(names.take, sets.T), " ")
        for sets, scores in levels
    )
    return list(lines.take(np.argsort(-np.concatenate([scores for _, scores in levels]), kind="stable")).to_pylist())
