"""The searches' cache of expansions: it keeps the kernels' flat arrays large enough, and fills their misses."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastk2.scores import PENALISED
from fastk2.scoring.engine import Engine
from fastk2_kernels.contract import NEAR, Ints, Requests
from fastk2_kernels.search.families import (
    CHILD,
    COLUMNS,
    MOST_PARENTS,
    N_PARENTS,
    PARENTS,
    UNKNOWN,
    Families,
    Scope,
    drop_hopeless,
    enter_graph,
    file_scores,
    make_requests,
    rebuild_index,
)

BUDGET = 256 << 20
"""Bytes in use beyond which the cache starts afresh at the search's next pause."""
_FEWEST_FILLS = 20
_FIRST_FAMILIES, _FIRST_MOVES = 512, 8192

_MOST_SCORES = 1 << 21
_MOST_ROW_VISITS = 1 << 31
"""Together these keep a batch's answers small, and its time short enough for a time limit and a progress bar."""


def new_misses(room: int) -> Ints:
    """An empty list with room for this many misses."""
    misses = np.empty(1 + 3 * room, np.int32)
    misses[0] = 0
    return misses


class Cache:
    """Families are known by number, and the numbers hold until `clear`."""

    def __init__(self, engine: Engine, scope: Scope) -> None:
        self.engine, self.scope = engine, scope
        n_variables, n_rows = engine.data.codes.shape
        self._batch = max(min(_MOST_SCORES // n_variables, _MOST_ROW_VISITS // n_rows), 64)
        if not engine.takes_samples:
            self._batch = 256
        self._prunes = scope.keep != NEAR and isinstance(engine.score, PENALISED)
        self._budget, self._fills = BUDGET, _FEWEST_FILLS
        size, (parents, move_parent, move_family) = _FIRST_FAMILIES, np.empty((3, _FIRST_MOVES), np.int32)
        table, codes, used = np.empty((size, COLUMNS), np.int32), np.empty(size, np.int64), np.zeros(4, np.int64)
        slots, moves = np.full(2 * size, UNKNOWN, np.int32), (move_parent, np.empty(_FIRST_MOVES), move_family)
        self.families = Families(table, np.empty(size), codes, slots, parents, *moves, used)

    @property
    def full(self) -> bool:
        families, parents, moves, _ = self.families.used.tolist()
        over = 64 * families + 4 * parents + 16 * moves > self._budget
        if over and self._fills < _FEWEST_FILLS:  # the search's present families alone take that much
            self._budget, over = 2 * self._budget, False
        return bool(over)

    def clear(self) -> None:
        self.families.used[:], self._fills = 0, 0
        rebuild_index(self.families)

    def keep_only(self, *holders: Ints) -> None:
        """Clear the cache, and renumber the families of some graphs. Each of `holders` is graphs × children."""
        graphs = [(families, self.padded_parents(families)) for holder in holders for families in holder]
        self.clear()
        for families, parents in graphs:
            families[:] = self.enter(parents)[0]

    def enter(self, parents: Ints, samples: int = 1) -> Ints:
        """The numbers, samples × children, of the families of a graph whose `parents` are padded with −1."""
        found = np.empty((samples, len(parents)), np.int32)
        self._reserve(found.size, samples * parents.size, 0)
        enter_graph(self.families, parents, found)
        return found

    def parents(self, families: Ints) -> list[list[int]]:
        """Each family's parents."""
        members, rows = self.families.parents.data, self.families.table[families, PARENTS : N_PARENTS + 1].tolist()
        return [members[start : start + size].tolist() for start, size in rows]

    def padded_parents(self, families: Ints) -> Ints:
        """The same as an array, filled up with −1."""
        start, size = self.families.table[families, PARENTS : N_PARENTS + 1].T[:, :, None]
        places = np.arange(size.max(), dtype=np.int32)
        return np.where(places < size, self.families.parents.take(start + places, mode="clip"), -1)

    def edge_counts(self, families: Ints) -> Counter[tuple[int, int]]:
        """How many of the families have each (parent, child)."""
        uses = np.bincount(families.ravel())
        met = np.flatnonzero(uses)
        child, start, size = self.families.table[met][:, [CHILD, PARENTS, N_PARENTS]].T
        places = np.arange(size.sum()) + np.repeat(start - np.cumsum(size) + size, size)
        n = len(self.scope.first)
        edges, edge = np.unique(self.families.parents[places] * np.int64(n) + child.repeat(size), return_inverse=True)
        counts = np.bincount(edge, uses[met].repeat(size)).astype(np.int64)
        return Counter(dict(zip(zip((edges // n).tolist(), (edges % n).tolist()), counts.tolist())))  # noqa: B905

    def fill(self, misses: Ints, *others: Ints) -> None:
        """Score one batch of the misses, and empty their lists."""
        if others:
            lists = [misses, *others]
            misses = np.concatenate([misses[:1], *(own[1 : 1 + 3 * own[0]] for own in lists)])
            misses[0] = len(misses) // 3
            for own in lists:
                own[0] = 0
        if not misses[0]:
            return
        self._fills += 1
        count, width = int(misses[0]), int(self.families.used[MOST_PARENTS]) + 1
        room = min(count * width, self._batch) + width
        self._reserve(count, count * width, count * width)
        sample, child = np.empty(room, np.int32), np.empty(room, np.int32)
        first, start, targets = np.empty(room, np.int64), np.empty(room + 1, np.int64), np.empty(room, np.int64)
        parents, pool = np.empty((room, width), np.int32), self.scope.pool
        n = make_requests(
            self.families, self.scope, misses, Requests(sample, child, parents, pool, first, start), targets
        )
        if n:
            requests = Requests(sample[:n], child[:n], parents[:n], pool, first[:n], start[: n + 1])
            terms = self.engine.terms(requests, self.scope.keep)
            if self._prunes:
                drop_hopeless(self.families, requests, targets, terms.penalty, terms.kind)
            scores = self.engine.scores(requests, terms)
            self._reserve(0, 0, len(scores))
            file_scores(self.families, self.scope, requests, targets, scores)

    def _reserve(self, families: int, parents: int, moves: int) -> None:
        """Make room for this many more of each."""
        old = self.families
        used_families, used_parents, used_moves, _ = old.used.tolist()
        grown = {}
        if used_families + families >= len(old.score):
            size = 1 << (2 * (used_families + families) + 255).bit_length()
            grown = {name: _resized(getattr(old, name), used_families, size) for name in ("table", "score", "code")}
            grown["slots"] = np.empty(2 * size, np.int32)
        if used_parents + parents >= len(old.parents):
            grown["parents"] = _resized(old.parents, used_parents, 2 * (used_parents + parents) + 4096)
        if used_moves + moves >= len(old.move_score):
            for name in "move_parent", "move_score", "move_family":
                grown[name] = _resized(getattr(old, name), used_moves, 2 * (used_moves + moves) + 4096)
        if grown:
            self.families = old._replace(**grown)
            if "slots" in grown:
                rebuild_index(self.families)


def _resized(array: NDArray[Any], used: int, size: int) -> NDArray[Any]:
    larger = np.empty((size, *array.shape[1:]), array.dtype)
    if used:
        larger[:used] = array[:used]
    return larger
