"""The backends' contract, as checks against the reference.

Each check in PROPERTIES and CASES takes `make(codes, arity, order)`, which opens a fresh backend.
"""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fastk2_kernels.contract import BEST, GAINS, NEAR, NEAREST, SMALLEST_PRIOR, Requests, Terms, fixed_point_scale
from tests.reference import Reference
from tests.strategies import Table, generators, make_table, make_weights, samples, tables, wide_tables

PRIORS = [1.0, 0.0, 0.5, 1 / 3, 1e-3, 1e-20, SMALLEST_PRIOR, 7.5, 40.0, 1e5, 1e12]


class Expansion(NamedTuple):
    child: int
    parents: list
    candidates: list
    sample: int = 0


def ints(values):
    return np.array(values, np.int32)


def as_requests(expansions, order):
    """Candidates that are a prefix of `order` share its place at the head of the pool, as they do under K2."""
    pool, first = list(order), []
    parents = np.full((len(expansions), max((len(e.parents) for e in expansions), default=0)), -1, np.int32)
    for row, e in zip(parents, expansions, strict=True):
        row[: len(e.parents)] = e.parents
        first.append(0 if e.candidates == pool[: len(e.candidates)] else len(pool))
        pool += e.candidates if first[-1] else []
    start = np.cumsum([0] + [1 + len(e.candidates) for e in expansions])
    sample, child = ints([e.sample for e in expansions]), ints([e.child for e in expansions])
    return Requests(sample, child, parents, ints(pool), np.array(first, np.int64), start)


def random_terms(rng, n_requests, n_variables):
    """One prior throughout, as most scores have, or one for each request and kind, as BDeu has."""
    shape = (n_requests, rng.integers(1, 4))
    prior = rng.choice(PRIORS, shape) if rng.integers(2) else np.full(shape, rng.choice([1.0, 0.0, rng.choice(PRIORS)]))
    kind = ints(rng.integers(shape[1], size=n_variables))
    return Terms(prior, rng.random(shape) * 10, kind, float(rng.choice([1, 1, 1, 5])))


def random_expansion(rng, order, n_samples):
    child, *others = rng.permutation(order).tolist()
    prefix = order[: rng.integers(len(order) + 1)]
    arbitrary = rng.choice(order, rng.integers(len(order) + 2)).tolist()
    candidates = [order, prefix, arbitrary, others, []][rng.integers(5)]
    return Expansion(child, others[: rng.integers(5)], candidates, int(rng.integers(n_samples)))


class Trial:
    """A backend and the reference, over the same table and samples."""

    def __init__(self, make, table, rng, weights=None):
        self.table, self.rng = table, rng
        self.order = rng.permutation(len(table.arity)).tolist()
        self.backend = make(*table, ints(self.order) if rng.integers(3) else None)
        self.references = [Reference(*table)]
        if weights is not None:
            self.reweight(weights)

    def reweight(self, weights):
        self.backend.reweight(weights)
        self.references = [Reference(*self.table, row) for row in ([None] if weights is None else weights)]

    def expansions(self, n):
        return [random_expansion(self.rng, self.order, len(self.references)) for _ in range(n)]

    def check_scores(self, expansions, terms=None):
        requests = as_requests(expansions, self.order)
        terms = terms or random_terms(self.rng, len(expansions), len(self.order))
        scores = self.backend.scores(requests, terms)
        assert (scores.dtype, scores.shape) == (np.float64, (requests.start[-1],))
        step = 1 / fixed_point_scale(max(reference.n_rows for reference in self.references))
        for i, (child, parents, candidates, sample) in enumerate(expansions):
            for score, added in zip(scores[requests.start[i] :], [[], *([c] for c in candidates)], strict=False):
                where = f"{child} | {parents} + {added} in sample {sample}"
                if set(added) & {child, *parents}:
                    assert score == -math.inf, where
                    continue
                kind = terms.kind[added[0]] if added else 0
                a = float(terms.prior[i, kind])
                parts = self.references[sample].terms(child, parents + added, a, terms.divisor)
                # Each term is rounded to the fixed point. Below a = 10⁴ the reference also loses digits of lnΓ(a).
                lost = min(a * int(self.table.arity[child]), 1e4) * 1e-14 if a < 1e4 else 0
                slack = len(parts) * (step + 1e-13 + lost) + 1e-14 * sum(map(abs, parts))
                expected = math.fsum(parts) - terms.penalty[i, kind]
                assert abs(score - expected) <= slack, f"{where}, a = {a}: {score} is not {expected}"
        return scores

    def check_cells(self, child, parents, candidates):
        pieces = list(self.backend.cells(child, ints(parents), ints(candidates)))
        assert all((piece.states.dtype, piece.counts.dtype) == (np.int32, np.int64) for piece in pieces)
        configurations = [c for piece in pieces for c in {tuple(states[:-1]) for states in piece.states.tolist()}]
        assert len(configurations) == len(set(configurations)), "a configuration is split between pieces"
        family = [*parents, child]
        groups = [tuple(states) for piece in pieces for states in piece.states.tolist()]
        assert groups == sorted(set(groups))
        number = {group: g for g, group in enumerate(groups)}
        offsets = np.cumsum([1, *self.table.arity[candidates]])
        expected = np.zeros((len(self.references), len(groups), offsets[-1]), np.int64)
        for counts, reference in zip(expected, self.references, strict=True):
            for group, count in (+reference.counts(family)).items():
                counts[number[group], 0] = count
            for candidate, offset in zip(candidates, offsets, strict=False):
                for (*group, state), count in (+reference.counts([*family, candidate])).items():
                    counts[number[tuple(group)], offset + state] = count
        np.testing.assert_array_equal(np.concatenate([piece.counts for piece in pieces], axis=1), expected)


def draw_trial(make, data, source):
    table = data.draw(source)
    return Trial(make, table, data.draw(generators), data.draw(samples(table.codes.shape[1])))


def scores_match_the_reference(make, data):
    trial = draw_trial(make, data, tables())
    trial.check_scores(trial.expansions(4))


def wide_tables_match_the_reference(make, data):
    trial = draw_trial(make, data, wide_tables())
    trial.check_scores(trial.expansions(2))


def cells_match_the_reference(make, data):
    trial = draw_trial(make, data, tables())
    child, parents, candidates, _ = trial.expansions(1)[0]
    trial.check_cells(child, parents, [c for c in candidates if c not in {child, *parents}])


def families_grow_as_under_k2(make, data):
    """Each batch adds one parent to some families of the one before."""
    trial = draw_trial(make, data, tables(variables=(3, 6)))
    rng, order = trial.rng, trial.order
    batch = [Expansion(v, [], order[:i], int(rng.integers(len(trial.references)))) for i, v in enumerate(order)]
    in_order = data.draw(st.sampled_from([list, sorted]))
    while batch:
        trial.check_scores(batch)
        batch = [
            e._replace(parents=in_order([*e.parents, int(rng.choice(left))]))
            for e in batch
            if (left := sorted({*e.candidates} - {*e.parents})) and rng.random() < 0.8
        ]


def reweighting_forgets_earlier_counts(make, data):
    trial = draw_trial(make, data, tables(variables=(2, 5)))
    batch = [e._replace(sample=0) for e in trial.expansions(2)]
    trial.check_scores(batch)
    trial.reweight(data.draw(samples(trial.table.codes.shape[1])))
    trial.check_scores(batch + [e._replace(parents=e.parents[:-1]) for e in batch])


def batching_changes_no_bit(make, data):
    trial = draw_trial(make, data, tables())
    batch = trial.expansions(6)
    terms = random_terms(trial.rng, len(batch), len(trial.order))
    requests = as_requests(batch, trial.order)
    together = trial.backend.scores(requests, terms)
    for i, e in reversed(list(enumerate(batch))):
        own = terms._replace(prior=terms.prior[i : i + 1], penalty=terms.penalty[i : i + 1])
        alone = trial.backend.scores(as_requests([e], trial.order), own)
        np.testing.assert_array_equal(alone, together[requests.start[i] : requests.start[i + 1]])


def a_search_loses_no_candidate_that_it_keeps(make, data):
    """Penalties put half of the candidates just over the bar, where any error would lose them, and the rest below."""
    rng, n, tie = data.draw(generators), data.draw(st.sampled_from([7, 40, 120])), 1e-3
    arity = np.sort(rng.choice([1, 2, 2, 2, 3, 3, 4, 9], n)) if rng.integers(2) else rng.choice([2, 2, 3, 6, 100], n)
    table = make_table(rng, arity.tolist(), int(rng.choice([5, 300, 3000])))
    backend, order = make(*table, None), list(range(n))
    backend.reweight(rng.integers(rng.choice([2, 30, 2000, 10**6]), size=(1, table.codes.shape[1])) + 1)
    child, *parents = rng.permutation(n)[: rng.integers(1, 5)].tolist()
    requests, prior = as_requests([Expansion(child, parents, order)], order), rng.choice(PRIORS)
    priors = np.full(n + 1, prior) if rng.integers(2) else max(prior, 1e-9) / np.append(1, table.arity)
    terms = Terms(priors[None], np.zeros((1, n + 1)), ints(order) + 1, float(rng.choice([1, 1, 1, 5])))
    plain, kept = backend.scores(requests, terms), rng.random(n) < 0.5
    lift = data.draw(st.sampled_from([2 * tie, 1e4]))
    terms.penalty[0, 1:] = np.nan_to_num(plain[1:] - plain[0], neginf=0) - np.where(kept, lift, -1e9)
    exact = backend.scores(requests, terms)
    for keep in BEST, GAINS, NEAR:
        scores = backend.scores(requests, terms._replace(keep=keep, tie=tie))
        wanted = np.append(True, kept)
        wanted[1 + np.argsort(-exact[1:])[: NEAREST * (keep == NEAR)]] = True
        np.testing.assert_array_equal(scores[wanted], exact[wanted])
        assert ((scores == exact) | (scores == -np.inf)).all()


PROPERTIES = [
    scores_match_the_reference,
    wide_tables_match_the_reference,
    cells_match_the_reference,
    families_grow_as_under_k2,
    reweighting_forgets_earlier_counts,
    batching_changes_no_bit,
    a_search_loses_no_candidate_that_it_keeps,
]


def holds(check, make, examples=25):
    """Run one of PROPERTIES under Hypothesis."""

    @settings(max_examples=examples)
    @given(st.data())
    def run(data):
        check(make, data)

    run()


def seventy_binary_parents(make):
    """Rows come in sets that differ only in the first or last parents, which a 64-bit key would merge."""
    rng = np.random.default_rng(0)
    codes = rng.integers(2, size=(74, 300), dtype=np.uint8)
    codes[3:67] = codes[3:67, np.arange(300) % 5]
    trial = Trial(make, Table(codes, np.full(74, 2, np.int32)), rng)
    trial.check_scores([Expansion(70, list(range(70)), [71, 72, 73, 5])])
    trial.check_cells(70, list(range(70)), [73, 71])


def thousands_of_states(make):
    rng = np.random.default_rng(1)
    trial = Trial(make, make_table(rng, [5000, 65_535, 3, 300], 700, ["uniform"] * 4), rng)
    trial.check_scores(
        [Expansion(v, parents, [0, 1, 2, 3]) for v, parents in [(0, []), (2, []), (2, [1]), (1, [0, 3])]]
    )
    trial.check_cells(2, [], [0])
    trial.check_cells(1, [0], [2])


def every_prior_at_every_count(make):
    rng = np.random.default_rng(2)
    counts = np.array([0, 1, 2, 7, 15, 16, 17, 255, 256, 1023, 1024, 4097, 10**5, 2**31 + 1, 2**49])
    trial = Trial(make, Table(np.array([[0, 1]], np.uint8), ints([3])), rng)
    for count in counts:
        trial.reweight(np.array([[count, 1]]))
        for divisor in (1.0, 3.0):
            terms = Terms(np.array(PRIORS)[:, None], np.zeros((len(PRIORS), 1)), ints([0]), divisor)
            trial.check_scores([Expansion(0, [], [])] * len(PRIORS), terms)


def many_samples_in_one_batch(make):
    rng = np.random.default_rng(3)
    table = make_table(rng, [2, 3, 4, 2, 3], 300, ["dependent"] * 5)
    trial = Trial(make, table, rng, make_weights(rng, ["small"] * 40, 300))
    trial.check_scores(trial.expansions(150))
    trial.check_cells(0, [2], [1, 4])


def an_empty_batch(make):
    rng = np.random.default_rng(4)
    assert len(Trial(make, make_table(rng, [2, 3], 10), rng).check_scores([])) == 0


CASES = [
    seventy_binary_parents,
    thousands_of_states,
    every_prior_at_every_count,
    many_samples_in_one_batch,
    an_empty_batch,
]
