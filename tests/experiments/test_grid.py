import csv
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet
import pytest

import fastk2
from fastk2 import InputError
from fastk2.cli import main
from fastk2.experiments.random_networks import random_network
from fastk2.experiments.sources import HELD_OUT_SEED
from fastk2.scoring.cache import Cache
from tests.experiments.stopping import interrupt_call, tick_at_each_look

K2 = {"method": "k2", "order": "true"}
MINE = """
import os, pathlib, time

def search(data, scorer, seed, time_limit, pause_at=None):
    folder = pathlib.Path(__file__).parent
    with open(folder / "calls.txt", "a") as calls:
        print(seed, time_limit, scorer.stats.asked, file=calls)
    if seed == pause_at and "PAUSE" in os.environ:
        (folder / "paused").touch()
        time.sleep(60)
    gains = scorer.candidates("v0")
    return [(max(gains, key=gains.get), "v0")]
"""


@pytest.fixture
def run(tmp_path):
    return lambda grid, folder="out", **options: fastk2.experiment(
        grid, tmp_path / folder, **{"plots": False} | options
    )


@pytest.fixture
def own_grid(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "grid.toml").write_text(
        'data = [{random = {variables = 5}}]\nrows = 100\nseeds = 8\ntime_limit = 9\nmethods = "mine:search"\n'
        "[options]\npause_at = 5\nscore = 'aic'"
    )
    return tmp_path / "grid.toml"


def calls(grid):
    return grid.with_name("calls.txt").read_text().splitlines()


def untimed(experiment):
    return [{**row, "seconds": None} for row in experiment.runs]


def test_each_row_is_what_the_public_calls_give(run, network):
    methods = [K2 | {"score": ["k2", "bdeu:ess=5"], "max_parents": [1, 3]}, "hill_climb"]
    result = run({"data": network, "rows": [60, 300], "seeds": [3, 4], "methods": methods, "backends": ["cpu"]})
    assert len(result.runs) == 2 * 2 * 5
    for row in result.runs:
        train, test = network.sample(row["rows"], row["seed"]), network.sample(1000, HELD_OUT_SEED)
        if row["method"] == "k2":
            options = {"score": row["option_score"], "max_parents": int(row["option_max_parents"])}
            found = fastk2.k2(train, network.dag.topological_order(), **options)
        else:
            found = fastk2.hill_climb(train, seed=row["seed"])
        errors = fastk2.compare(found, network)
        assert (row["score"], row["families_scored"]) == (found.score, found.families_scored)
        assert (row["shd"], row["precision"], row["recall"]) == (errors.shd, errors.precision, errors.recall)
        assert row["held_out_loglik"] == pytest.approx(found.dag.fit(train).log_likelihood(test) / 1000)
        assert (row["version"], row["backend_used"], row["error"]) == (fastk2.__version__, "cpu", None)
    line = result.summary[0]
    group = [row["shd"] for row in result.runs if (row["options"], row["rows"]) == (line["options"], line["rows"])]
    assert (line["runs"], line["shd"], line["shd_sd"]) == (2, np.mean(group), pytest.approx(np.std(group, ddof=1)))


@pytest.mark.parametrize("weights", [None, [2] * 100])
def test_a_table_is_tested_on_rows_that_were_not_learned_from(run, weights):
    table, seen = fastk2.Dataset({"id": range(100)}, states={"id": range(100)}, weights=weights), []

    def look(data, scorer, seed, time_limit):
        seen.append(data.counts("id"))
        return []

    result = run({"data": table, "seeds": 2, "methods": look, "held_out": 0.5})
    assert [counts.sum() for counts in seen] == [table.n_rows // 2] * 2
    assert (seen[0] != seen[1]).any()
    for counts, row in zip(seen, result.runs, strict=True):
        expected = np.average(np.log((counts + 0.01) / (counts.sum() + 1)), weights=table.counts("id") - counts)
        assert (row["held_out_loglik"], row["shd"]) == (pytest.approx(expected), None)


def test_files_are_found_beside_the_grid(tmp_path, network, data):
    network.save(tmp_path / "net.bif")
    data.save(tmp_path / "table.csv")
    (tmp_path / "grid.toml").write_text(
        'data = ["net.bif", {table = "table.csv", truth = "net.bif", held_out = 0, rows = 400}]\nrows = 50\n'
        'methods = [{method = "k2", order = "true", knowledge = {required = []}}]\noutput = "here"'
    )
    result = fastk2.experiment(tmp_path / "grid.toml", plots=False)
    assert [(row["data"], row["rows"]) for row in result.runs] == [("net", 50), ("table", 400)]
    assert result.runs[1]["shd"] == fastk2.shd(fastk2.k2(data, network.dag.topological_order()), network)
    assert result.folder == tmp_path / "here"


def test_random_networks_have_the_shape_asked_for():
    network = random_network(30, density=2, arity=4, max_parents=3, seed=1)
    assert (len(network.dag.edges), set(map(len, network.states.values()))) == (60, {4})
    assert max(map(len, network.dag.parent_positions)) == 3
    assert fastk2.Network(network.dag.edges, network.states, network.tables).dag == network.dag
    assert 15 < sum(int(a[1:]) < int(b[1:]) for a, b in network.dag.edges) < 45
    assert random_network(30, 2, 4, max_parents=3, seed=1).dag == network.dag != random_network(30, 2, 4).dag


def test_only_what_is_new_runs_and_nothing_is_mixed_in(run, network):
    grid = {"data": [{"name": "n", "network": network}], "rows": [50], "seeds": 2, "methods": [K2]}
    first = run(grid)
    assert (first.new, run(grid).new, run(grid).runs) == (2, 0, first.runs)
    larger = grid | {"rows": [50, 80], "seeds": 3}
    assert run(larger).new == 4
    assert untimed(run(larger)) == untimed(run(larger, "fresh"))
    other = [{"name": "n", "network": random_network(8, 1.25, 3, seed=9)}]
    for number, change in enumerate([{"data": other}, {"held_out": 7}, {"options": {"max_parents": 1}}]):
        changed = run(grid | change)
        assert (changed.new, untimed(changed)) == (2, untimed(run(grid | change, f"fresh{number}")))
    renamed = run(grid | {"methods": [K2 | {"name": "mine"}]})
    assert (renamed.new, [row["method"] for row in renamed.runs]) == (0, ["mine", "mine"])


def test_an_own_function_gets_a_fresh_scorer_and_runs_again_after_an_edit(own_grid):
    result = fastk2.experiment(own_grid, plots=False)
    assert calls(own_grid) == [f"{seed} 9 0" for seed in range(8)]
    assert {(row["edges"], row["families_scored"], row["criterion"]) for row in result.runs} == {(1, 5, "aic")}
    assert fastk2.experiment(own_grid, plots=False).new == 0
    own_grid.with_name("mine.py").write_text(MINE.replace('[(max(gains, key=gains.get), "v0")]', "[]"))
    assert [row["edges"] for row in fastk2.experiment(own_grid, plots=False).runs] == [0] * 8


def test_a_failed_run_is_recorded_and_the_rest_go_on(run, network):
    answers = [lambda: 1 / 0, sys.exit, lambda: None, lambda: [("v0", "v1"), ("v1", "v0")], list]

    def mine(data, scorer, seed, time_limit):
        data.codes[:] = 0
        return answers[seed]()

    grid = {"data": network, "rows": 200, "seeds": 5, "methods": [mine, K2]}
    result = run(grid)
    kinds = ["ZeroDivisionError", "SystemExit", "InputError", "InputError"]
    assert [row["error"].split(":")[0] for row in result.failed] == kinds
    assert untimed(result)[1::2] == untimed(run(grid | {"methods": K2}, "alone"))
    assert "The first of 4 is mine on network: ZeroDivisionError" in repr(result)
    answers[0] = list
    assert run(grid).new == 0
    assert (run(grid, retry_failed=True).new, len(run(grid).failed)) == (4, 3)


def test_after_kill_9_no_run_is_lost_or_repeated_and_a_second_command_is_refused(own_grid, monkeypatch, capsys):
    command = ["experiment", str(own_grid), "--no-plots", "--json"]
    with monkeypatch.context() as patch:
        patch.setenv("PAUSE", "")
        first = subprocess.Popen([sys.executable, "-m", "fastk2", *command])
    try:
        while not own_grid.with_name("paused").exists():
            assert first.poll() is None
            time.sleep(0.01)
        assert main(command) == 2
        assert "Another fastk2 is writing" in capsys.readouterr().err
    finally:
        first.kill()
        first.wait()
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["new"] == 3
    assert [int(call.split()[0]) for call in calls(own_grid)] == [0, 1, 2, 3, 4, 5, 5, 6, 7]
    fresh = fastk2.experiment(own_grid, own_grid.with_name("fresh"), plots=False)
    assert untimed(fastk2.experiment(own_grid, plots=False)) == untimed(fresh)


def test_a_full_disk_loses_no_stored_run(run, network):
    grid = {"data": network, "rows": 50, "seeds": 10, "methods": K2}
    expected, limits = run(grid, "roomy"), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in 0, 20, 700, 2000:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(InputError, match="Cannot write"):
                run(grid)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    stored = (expected.folder.with_name("out") / "journal.jsonl").read_bytes().count(b"\n") - 1
    result = run(grid)
    assert 0 < stored == 10 - result.new
    assert untimed(result) == untimed(expected)


def test_ctrl_c_and_the_time_limit_record_no_unfinished_run(run, network, monkeypatch):
    grid = {"data": network, "rows": 200, "seeds": 30, "methods": {"method": "restarts", "n": 3}}
    expected = untimed(run(grid, "whole"))
    interrupt_call(monkeypatch, Cache, "fill", 20)
    stopped = run(grid)
    assert stopped.interrupted
    assert 0 < stopped.new == 30 - stopped.left < 30
    tick_at_each_look(monkeypatch)
    assert 0 < run(grid, time_limit=50).left < stopped.left
    assert untimed(run(grid)) == expected


def test_tables_and_plots_keep_text_as_text(run, network):
    name = "=HYPERLINK($x_<b>$) 高"
    grid = {"data": {"name": name, "network": network}, "rows": [30, 90], "methods": K2 | {"name": "_mine"}}
    result = run(grid, plots=True)
    assert [path.name for path in result.files] == ["runs.csv", "summary.csv", "accuracy.svg", "time.svg"]
    for path in result.files[:2]:
        rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
        assert [(row["data"], float(row["score"])) for row in rows] == [(f"'{name}", r["score"]) for r in result.runs]
    for path in result.files[2:]:
        assert {name, "_mine order=true", "rows"} <= set(ElementTree.parse(path).getroot().itertext())
    assert pyarrow.parquet.read_table(run(grid, format="parquet").files[0]).to_pylist() == result.runs
    assert not (result.folder / "runs.csv").exists()


def test_plots_are_against_variables_where_those_vary_and_are_optional(run, monkeypatch):
    grid = {"data": {"random": {"variables": [4, 8], "density": 1}}, "rows": 50, "methods": K2}
    assert "variables" in ElementTree.parse(run(grid, plots=True).files[2]).getroot().itertext()
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run(grid, plots=True)
    assert [path.name for path in result.files] == ["runs.csv", "summary.csv"]
    assert "need matplotlib" in repr(result)


def test_a_folder_of_version_1_opens(run, tmp_path):
    """Stored folders must open in every later release, so this text must never be changed."""
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "journal.jsonl").write_text(
        '{"format":"fastk2 experiment","version":1}\n'
        '{"run":"0032255ba3ddb9ab64cf-4a81d4e8d479e6f7b067-8-0-auto","threads":2,"version":"0.1.0","machine":"old"'
        ',"variables":2,"criterion":"k2","score":-9.400630098419319,"seconds":0.00025816499987740826,"families_sco'
        'red":3,"cut_short":false,"backend_used":"cpu","edges":1,"held_out_loglik":-1.0185695809945732}\n'
    )
    grid = {"data": {"table": {"a": [0, 1] * 5, "b": [0, 1] * 5}}, "methods": {"method": "k2", "order": ["a", "b"]}}
    result = run(grid)
    assert (result.new, result.runs[0]["edges"], result.runs[0]["machine"]) == (0, 1, "old")


def test_a_folder_with_other_peoples_files_is_refused(run, network, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="no experiment's folder"):
        run({"data": network, "rows": 5, "methods": K2}, ".")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"seeds": 10**12}, "at most 1,000,000 runs"),
        ({"rows": []}, "empty list"),
        ({"rows": [0]}, "rows must be"),
        ({"rows": 1900}, "too few to learn from 1,900 and hold out 400"),
        ({"backends": ["cuda"]}, "Unknown backend"),
        ({"format": "xlsx"}, "Unknown format"),
        ({"methods": "tabuu"}, "Did you mean 'tabu'"),
        ({"methods": ["k2", "k2"]}, "twice"),
        ({"methods": K2}, "needs the true graph"),
        ({"methods": {"method": "k2", "max_parent": 1}}, "Did you mean 'max_parents'"),
        ({"methods": {"method": "k2", "score": ["bic", "bick"]}}, "Entry 1 of methods: Unknown score"),
        ({"methods": {"method": "k2", "seed": 1}}, "Use the grid's seeds"),
        ({"methods": {"method": "tabu", "order": "random"}}, "takes no order"),
        ({"methods": "no_such_module:f"}, "Cannot import"),
        ({"methods": "json:lodas"}, "Did you mean 'load"),
        ({"methods": "json:loads"}, "is called with"),
        ({"data": "missing.csv"}, "Cannot read"),
        ({"data": "alarn", "rows": 5}, "Did you mean 'alarm'"),
        ({"data": "alarm"}, "sample sizes"),
        ({"data": {"network": "alarm", "exclude": "x"}}, "Unknown key"),
        ({"data": {"random": {"variables": 4, "density": 9}}, "rows": 5}, "from 0 to 1.5"),
        ({"data": {"random": {"variables": 9, "arity": 900}}, "rows": 5}, "cells"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(run, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        run({"data": "@example", "methods": "k2"} | change)
    assert not (tmp_path / "out").exists()


def test_the_shipped_grid_reproduces_cooper_and_herskovits(run):
    summary = run(Path(__file__).parents[2] / "bench" / "grids" / "cooper_herskovits.toml").summary
    errors = [line["missing"] + line["extra"] for line in summary]
    assert errors == sorted(errors, reverse=True)
    assert (summary[-1]["rows"], summary[-1]["failed"]) == (10_000, 0)
    assert 1 <= summary[-1]["missing"] <= 2
    assert summary[-1]["extra"] <= 5
