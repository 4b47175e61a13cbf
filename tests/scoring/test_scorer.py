import numpy as np
import pytest

import fastk2
from fastk2 import InputError, Scorer
from tests.search.examples import reference_of, structured

FAMILIES = [(0, []), (1, [3, 0]), (5, [2]), (1, [0, 3])]


@pytest.mark.parametrize("cache", [True, False])
def test_batches_equal_single_calls(cache):
    data = structured(0)
    scorer, truth = Scorer(data, "bic", cache=cache), reference_of(data)
    assert scorer.local_many(FAMILIES) == pytest.approx([truth.local(*family, "bic") for family in FAMILIES])
    expected = [
        [-np.inf if v in [child, *parents] else truth.local(child, [*parents, v], "bic") for v in (4, 0, 2)]
        for child, parents in FAMILIES
    ]
    assert scorer.candidates_many(FAMILIES, among=[4, 0, 2]) == pytest.approx(np.array(expected))
    assert scorer.candidates_many(FAMILIES)[:, [4, 0, 2]] == pytest.approx(np.array(expected))
    assert scorer.local_many([]).shape == (0,)
    assert scorer.candidates_many([]).shape == (0, 6)


@pytest.mark.parametrize(("cache", "computed"), [(True, 3), (False, 8)])
def test_stats_count_what_the_cache_saves(cache, computed):
    scorer = Scorer(structured(0), cache=cache)
    scorer.local_many(FAMILIES)[:] = 0
    assert scorer.local_many(FAMILIES).max() < 0
    assert (scorer.stats.asked, scorer.stats.computed) == (8, computed)


def test_a_graph_may_be_a_list_of_edges():
    data = structured(0)
    assert fastk2.score(data, [(0, 1), (2, 1)], "k2") == pytest.approx(reference_of(data).total({1: [0, 2]}))


def test_changing_the_array_afterwards_changes_nothing():
    array = np.asfortranarray(structured(0).codes.T)
    weights = np.ones(len(array), np.int64)
    data = fastk2.Dataset(array, weights=weights)
    before = fastk2.score(data, [(0, 1)])
    array[:], weights[:] = 0, 5
    assert fastk2.score(data, [(0, 1)]) == before


def test_scorers_of_other_data_share_nothing():
    tables = [structured(seed) for seed in range(5)]
    scorers = [Scorer(data, "k2") for data in tables]
    for parents in [1], [1, 2], [1]:
        for data, scorer in zip(tables, scorers, strict=True):
            assert scorer.candidates(0, parents)[3] == pytest.approx(reference_of(data).local(0, [*parents, 3]))


@pytest.mark.parametrize(
    ("family", "cause"),
    [((0, [0]), "among its parents"), ((0, [1, 1]), "twice"), ((9, []), "Unknown variable 9"), (0, "is a pair")],
)
def test_a_bad_family_is_refused(family, cause):
    with pytest.raises(InputError, match=cause):
        Scorer(structured(0)).local_many([family])


def test_families_with_equally_large_tables_keep_their_own_penalties():
    data = fastk2.Dataset(np.random.default_rng(0).integers([2, 2, 2, 4], size=(50, 4)))
    scorer = Scorer(data, "mdl")
    for parents in [1, 2], [3]:
        assert scorer.local(0, parents) == pytest.approx(reference_of(data).local(0, parents, "mdl"))
