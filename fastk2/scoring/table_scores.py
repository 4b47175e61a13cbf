"""The scores that need a family's whole table, reduced from the backend's raw counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, listed
from fastk2.scores import BDe, BDs, CrossValidated, Custom, Holdout, Score
from fastk2.scoring.requests import unpack
from fastk2.scoring.splits import fold_weights
from fastk2_kernels.contract import Backend, Cells, Codes, Floats, Ints, Requests, Terms, Weights
from fastk2_kernels.reducers import dirichlet_sums, held_out_likelihood, occupied_configurations

MOST_CUSTOM_CELLS = 1 << 26


class TableScorer(ABC):
    """Says what the backend must count, in `codes` and `weights`, and turns those counts into scores."""

    def __init__(self, data: Dataset, divisor: int) -> None:
        self.data, self.divisor = data, divisor
        self.codes: Codes = data.codes
        self.weights: Weights | None = None if data.weights is None else data.weights[None]

    def scores(self, backend: Backend, requests: Requests, terms: Terms) -> Floats:
        scores = np.full(requests.start[-1], -np.inf)
        for request in range(len(requests.child)):
            child, parents, candidates = unpack(requests, request)
            outside = np.ones(len(terms.kind), np.bool_)
            outside[parents] = outside[child] = False
            places = np.flatnonzero(outside[candidates])
            candidates, kinds = candidates[places], np.concatenate(([0], terms.kind[candidates[places]]))
            widths = np.concatenate(([1], self.data.arity[candidates]))
            pieces = backend.cells(child, parents, candidates)
            values = self.reduce(pieces, self.data.arity[[*parents, child]], widths, terms.prior[request, kinds])
            scores[requests.start[request] + np.concatenate(([0], places + 1))] = values - terms.penalty[request, kinds]
        return scores

    @abstractmethod
    def reduce(self, pieces: Iterable[Cells], family: Ints, widths: Ints, priors: Floats) -> Any:
        """One expansion's scores. `family` is the arities of the parents and the child, and `widths` those of the
        candidates after a 1 for the family alone. `priors` has the score's `prior` for each."""


class _BDs(TableScorer):
    def __init__(self, data: Dataset, divisor: int, score: BDs) -> None:
        super().__init__(data, divisor)
        self.score = score

    def scores(self, backend: Backend, requests: Requests, terms: Terms) -> Floats:
        """Count the occupied configurations first. Then it is BDeu with a prior of its own for each candidate."""
        occupied = super().scores(backend, requests, terms._replace(penalty=np.zeros_like(terms.penalty)))
        n, counts = len(terms.kind), np.diff(requests.start)
        request = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(request)) - requests.start[request]
        column = np.where(place > 0, np.append(requests.pool, 0)[requests.first[request] + place - 1] + 1, 0)
        prior = np.ones((len(counts), n + 1))
        prior[request, column] = self.score.prior(np.maximum(occupied, 1), self.data.arity[requests.child[request]])
        penalty = np.ascontiguousarray(terms.penalty[:, np.concatenate(([0], terms.kind))])
        return backend.scores(requests, Terms(prior, penalty, np.arange(1, n + 1, dtype=np.int32), terms.divisor))

    def reduce(self, pieces: Iterable[Cells], family: Ints, widths: Ints, priors: Floats) -> Any:
        return sum(occupied_configurations(cells, widths) for cells in pieces)


class _BDe(TableScorer):
    """The prior's sample is appended to the data, and counted as a second sample so that their tables line up."""

    def __init__(self, data: Dataset, divisor: int, score: BDe, seed: int) -> None:
        super().__init__(data, divisor)
        self.score, network = score, score.prior_network
        if absent := [name for name in data.names if name not in network.states]:
            raise InputError(f"The prior network lacks {listed(absent)}. It must cover every column.")
        sample = network.sample(score.rows, seed)
        imaginary = np.empty((len(data.names), score.rows), data.codes.dtype)
        for name, column in zip(data.names, imaginary, strict=True):
            ours, theirs = [str(state) for state in data.states[name]], [str(state) for state in sample.states[name]]
            if set(ours) != set(theirs):
                raise InputError(
                    f"{name!r} has the states {listed(ours)} in the data and {listed(theirs)} in the prior network. "
                    "Declare them alike, with Dataset(…, states=network.states)."
                )
            column[:] = np.array([ours.index(state) for state in theirs])[sample.codes[sample.position(name)]]
        self.codes, real = np.concatenate([data.codes, imaginary], axis=1), data.codes.shape[1]
        self.weights = np.zeros((2, self.codes.shape[1]), np.int64)
        self.weights[0, :real], self.weights[1, real:] = 1 if data.weights is None else data.weights, 1

    def reduce(self, pieces: Iterable[Cells], family: Ints, widths: Ints, priors: Floats) -> Any:
        row = self.score.ess / (self.score.rows + 1)
        even = row / (family.astype(float).prod() * widths)
        return sum(dirichlet_sums(cells, widths, int(family[-1]), even, row, self.divisor) for cells in pieces)


class _CrossValidated(TableScorer):
    def __init__(self, data: Dataset, divisor: int, score: CrossValidated, seed: int) -> None:
        super().__init__(data, divisor)
        folds = fold_weights(data, score.folds, seed)
        self.tested = 1 if isinstance(score, Holdout) else score.folds
        self.weights = np.stack([folds[0], folds[1:].sum(axis=0, dtype=folds.dtype)]) if self.tested == 1 else folds

    def reduce(self, pieces: Iterable[Cells], family: Ints, widths: Ints, priors: Floats) -> Any:
        states = int(family[-1])
        return sum(held_out_likelihood(cells, widths, states, priors, self.tested) for cells in pieces)


class _Custom(TableScorer):
    def __init__(self, data: Dataset, divisor: int, score: Custom) -> None:
        super().__init__(data, divisor)
        self.function = score.function

    def reduce(self, pieces: Iterable[Cells], family: Ints, widths: Ints, priors: Floats) -> Any:
        if (size := math.prod(family.tolist()) * int(widths.sum())) > MOST_CUSTOM_CELLS:
            raise InputError(f"A Custom score would need {size:,} cells, over {MOST_CUSTOM_CELLS:,}. Set max_parents.")
        counts = np.zeros((size // widths.sum(), widths.sum()), np.int64)
        for cells in pieces:
            counts[np.ravel_multi_index(tuple(cells.states.T), family)] = cells.counts[0]
        counts = counts.reshape(-1, family[-1], widths.sum()).swapaxes(1, 2)
        return [self._call(table.reshape(-1, family[-1])) for table in np.split(counts, np.cumsum(widths)[:-1], axis=1)]

    def _call(self, table: Any) -> float:
        value = self.function(table if self.divisor == 1 else table / self.divisor)
        if np.ndim(value) or not isinstance(np.asarray(value).item(), int | float) or not math.isfinite(value):
            raise InputError(f"A Custom score's function must return a finite number, but it gave {value!r}.")
        return float(value)


def table_scorer(data: Dataset, score: Score, seed: int, divisor: int) -> TableScorer | None:
    """The reducer of a score that needs whole tables, or None for a score that the backend sums."""
    match score:
        case BDs():
            return _BDs(data, divisor, score)
        case BDe():
            return _BDe(data, divisor, score, seed)
        case CrossValidated():
            if divisor != 1:
                raise InputError(f"The score {score} cannot be used with missing cells. Choose another, such as 'bic'.")
            return _CrossValidated(data, divisor, score, seed)
        case Custom():
            return _Custom(data, divisor, score)
    return None
