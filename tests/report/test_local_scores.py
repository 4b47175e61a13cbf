import itertools

import numpy as np
import pytest

import fastk2
from fastk2.cli import main
from fastk2.report import local_scores
from tests.report.examples import commute


def read_jkl(path):
    lines, scores = iter(path.read_text().splitlines()), {}
    for _ in range(int(next(lines))):
        child, count = next(lines).split()
        rows = [next(lines).split() for _ in range(int(count))]
        assert all(int(size) == len(parents) for _, size, *parents in rows)
        assert rows == sorted(rows, key=lambda row: -float(row[0]))
        scores |= {(child, tuple(parents)): float(score) for score, _, *parents in rows}
    assert not list(lines)
    return scores


def subsets(items, most):
    return [subset for size in range(most + 1) for subset in itertools.combinations(items, size)]


@pytest.mark.parametrize(("limit", "score"), [(0, "k2"), (2, "bds"), (3, "bdeu:ess=2"), (None, "bic")])
def test_every_family_is_listed_with_its_score(tmp_path, monkeypatch, limit, score):
    monkeypatch.setattr(local_scores, "_REQUESTS_A_BATCH", 7)
    names = commute().names
    families = [(v, s) for v in names for s in subsets([u for u in names if u != v], 8 if limit is None else limit)]
    assert fastk2.save_local_scores(commute(), tmp_path / "a.jkl", limit, score) == len(families)
    expected = dict(zip(families, fastk2.Scorer(commute(), score).local_many(families), strict=True))
    assert read_jkl(tmp_path / "a.jkl") == pytest.approx(expected, rel=1e-12)


def test_pruning_keeps_the_sets_that_beat_their_subsets(tmp_path):
    for name, flags in ("all", []), ("pruned", ["--prune"]):
        words = ["jkl", "@example", "--max-parents", "4", "--score", "aic", "--positions", *flags]
        assert main([*words, "-o", str(tmp_path / f"{name}.jkl")]) == 0
    every = read_jkl(tmp_path / "all.jkl")
    assert {child for child, _ in every} == set("012345678")
    assert read_jkl(tmp_path / "pruned.jkl") == {
        (child, parents): score
        for (child, parents), score in every.items()
        if all(score > every[child, fewer] for fewer in subsets(parents, len(parents) - 1))
    }


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (np.eye(100, dtype=int), "a.jkl", r"max_parents \(--max-parents\) to 3 or less"),
        ({"a b": [0, 1], "c": [0, 1]}, "a.jkl", "one word, unlike 'a b'"),
        ({"a": [0, 1, None], "c": [0, 1, 1]}, "a.jkl", "needs complete data"),
        ({"a": [0, 1]}, "a.csv", r"must end in one of \.jkl"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(tmp_path, data, name, message):
    with pytest.raises(fastk2.InputError, match=message):
        fastk2.save_local_scores(data, tmp_path / name)
    assert not list(tmp_path.iterdir())
