import itertools
import json

import pytest

from fastk2 import progress
from fastk2.cli import main
from fastk2.experiments.speed import speeds
from fastk2.scoring.engine import Engine


def test_every_combination_is_measured_on_the_users_table(capsys):
    settings = ["--score", "bic", "--score", "bdeu:ess=5", "--parents", "0,2", "--threads", "1,2", "--backend", "cpu"]
    assert main(["speed", "@example", *settings, "--seconds", "0.001", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    measured = [(row["threads"], row["score"], row["parents"]) for row in printed["speeds"]]
    assert (printed["rows"], measured) == (2000, list(itertools.product([1, 2], ["bic", "bdeu:ess=5"], [0, 2])))
    assert all((row["as_candidates"] is None) == (row["parents"] == 0) for row in printed["speeds"])


def test_the_rate_is_families_scored_over_time(data, monkeypatch):
    """With a scorer that takes a second for each family of two parents, the rate is one."""
    now, scores = [0.0], Engine.scores

    def slow(engine, requests):
        answers = scores(engine, requests)
        alone = len(answers) == len(requests.child)
        assert (requests.parents >= 0).sum(axis=1).tolist() == [1 + alone] * len(requests.child)
        now[0] += (answers > -float("inf")).sum() - (0 if alone else len(requests.child))
        return answers

    monkeypatch.setattr(Engine, "scores", slow)
    monkeypatch.setattr(progress, "_now", lambda: now[0])
    assert list(speeds(data, ["k2"], [2], ["cpu"], [1], 200)) == [("cpu", 1, "k2", 2, 1.0, 1.0)]


def test_it_needs_no_file(capsys):
    assert main(["speed", "--parents", "1", "--score", "k2", "--threads", "1", "--seconds", "0.001"]) == 0
    assert "10,000 rows and 37 variables" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--parents", "37"], "at most 36 parents"),
        (["--threads", "0"], "threads must be"),
        (["--score", "bick"], "Unknown score"),
        (["--exclude", "a"], "--exclude applies only with a FILE"),
    ],
)
def test_bad_flags_are_refused_before_any_output(flags, message, capsys):
    assert main(["speed", *flags]) == 2
    printed = capsys.readouterr()
    assert (printed.out, message in printed.err) == ("", True)
