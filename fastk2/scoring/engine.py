"""A score bound to a table and a backend. Everything here is by position."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, whole_number
from fastk2.scores import Score, Shape, tie_margin
from fastk2.scoring.backends import open_backend
from fastk2.scoring.requests import expansions
from fastk2.scoring.table_scores import table_scorer
from fastk2_kernels.contract import ALL, Floats, Ints, Requests, Terms, Weights
from fastk2_kernels.threads import available_cores

MOST_CONFIGURATIONS = 1e270


def as_threads(threads: object) -> int:
    return available_cores() if threads is None else whole_number("threads", threads, 1)


class Engine:
    """Scores batches of requests. `order` and `work` are hints for the backend, as in `open_backend`.

    Each row of the data counts as 1/`divisor` of a case, which is how several completions of one case count once.
    """

    def __init__(
        self,
        data: Dataset,
        score: Score,
        *,
        threads: int = 1,
        backend: str = "auto",
        order: Ints | None = None,
        work: float = 1.0,
        seed: int = 0,
        divisor: int = 1,
    ) -> None:
        self.data, self.score, self.divisor = data, score, float(divisor)
        self.counter = [0]
        """`families_scored`, for those who must not keep the packed data alive."""
        self._arities: list[int] = data.arity.tolist()
        self._terms_by_shape: dict[tuple[int, int, int, float], tuple[float, float]] = {}
        self._tables = table_scorer(data, score, seed, divisor)
        codes = data.codes
        weights: Weights | None = None if data.weights is None else data.weights[None]
        if self._tables is not None:
            codes, weights = self._tables.codes, self._tables.weights
        self.backend = open_backend(codes, data.arity, backend=backend, threads=threads, order=order, work=work)
        self.n_rows = data.n_rows / divisor
        self.tie = tie_margin(max(self.n_rows, 1))
        if weights is not None:
            self.backend.reweight(weights)

    @property
    def families_scored(self) -> int:
        return self.counter[0]

    @property
    def takes_samples(self) -> bool:
        """Whether `reweight` is open to this score. The others have their own use for the samples."""
        return self._tables is None

    def reweight(self, weights: Weights | None) -> None:
        """Count under the rows of `weights` from now on, or under the data's own. All must have the same total."""
        own = self.data.weights
        self.backend.reweight(own[None] if weights is None and own is not None else weights)
        self.n_rows = (self.data.n_rows if weights is None else int(weights[0].sum())) / self.divisor
        self.tie = tie_margin(max(self.n_rows, 1))

    def scores(self, requests: Requests, terms: Terms | None = None) -> Floats:
        """The answers to a batch, laid out as `Requests` describes."""
        self.counter[0] += int(requests.start[-1])
        terms = terms or self.terms(requests)
        if self._tables is not None:
            return self._tables.scores(self.backend, requests, terms)
        return self.backend.scores(requests, terms)

    def family_score(self, child: int, parents: Sequence[int]) -> float:
        """One family's score, with the least delay."""
        if self._tables is not None or self.divisor != 1:
            return float(self.scores(expansions([(child, parents)]))[0])
        arity, q = self._arities, 1
        for parent in parents:
            q *= arity[parent]
        shape = q, arity[child], len(parents), self.n_rows
        if (known := self._terms_by_shape.get(shape)) is None:
            terms = self.terms(expansions([(child, parents)]))
            known = self._terms_by_shape[shape] = terms.prior.item(0), terms.penalty.item(0)
        self.counter[0] += 1
        return self.backend.family_score(child, parents, known[0]) - known[1]

    def graph_score(self, parents: Sequence[Sequence[int]]) -> float:
        return float(self.family_scores(parents).sum())

    def family_scores(self, parents: Sequence[Sequence[int]]) -> Floats:
        return self.scores(expansions(list(enumerate(parents))))

    def terms(self, requests: Requests, keep: int = ALL) -> Terms:
        """The score's prior and penalty for each request, alone and with a candidate of each arity."""
        score, n = self.score, len(requests.child)
        if not (score.uses_shape or score.edge_penalty):
            constant, kind = np.empty((n, 1)), np.zeros(len(self._arities), np.int32)
            constant.fill(score.prior(1, 1))
            return Terms(constant, np.zeros((n, 1)), kind, self.divisor, keep, self.tie)
        arity, arities, kind, adds = self._kinds
        if requests.parents.shape[1] > 50 and np.log(arity)[requests.parents].sum(1).max() > np.log(
            MOST_CONFIGURATIONS
        ):
            raise InputError(
                f"A family has over {MOST_CONFIGURATIONS:.0e} parent configurations. Give it fewer parents."
            )
        q = np.multiply.reduce(arity[requests.parents], axis=1, keepdims=True) * arities
        n_parents = np.add.reduce(requests.parents >= 0, axis=1, keepdims=True) + adds
        shape = Shape(q, arity[requests.child, None], n_parents, self.n_rows, len(kind))
        prior, penalty = np.empty(q.shape), score.cost_of_an_edge(len(kind), self.n_rows) * n_parents
        prior[:] = score.prior(q, shape.r)
        penalty += score.penalty(shape)
        return Terms(prior, penalty, kind, self.divisor, keep, self.tie)

    @cached_property
    def _kinds(self) -> tuple[Floats, Floats, Ints, Floats]:
        """The arities, with 1 for the padding −1; each kind's arity; each variable's kind; the parents a kind adds."""
        arity = self.data.arity
        present = np.bincount(arity) > 0
        arities = np.concatenate(([1.0], np.flatnonzero(present)))
        adds = np.minimum(np.arange(len(arities)), 1.0)
        return np.append(arity, 1.0), arities, np.cumsum(present, dtype=np.int32)[arity], adds
