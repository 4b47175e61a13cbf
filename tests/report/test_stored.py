import contextlib
import json
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import fastk2
from fastk2.cli import main
from fastk2.methods import METHODS, TAKE_AN_ORDER
from fastk2.report.saving import check_output
from tests.network.examples import difference, with_gaps
from tests.report.examples import LABELS, ODD, commute, confidence, odd_result

VERSION_1 = Path(__file__).with_name("version1.json")


def saved_and_read(result, folder):
    result.save(folder / "result.json")
    return fastk2.read_result(folder / "result.json")


@pytest.mark.parametrize("method", METHODS)
def test_every_result_is_kept_and_its_call_repeats_it(tmp_path, method):
    data = fastk2.Dataset(commute(), columns=["weather", "distance_km", "transport", "traffic"])
    data = with_gaps(data, 0.02) if method == "structural_em" else data
    result = fastk2.learn(data, data.names if method in TAKE_AN_ORDER else None, method, seed=3)
    saved = saved_and_read(result, tmp_path)
    assert (saved.dag, saved.score, saved.method, saved.seed) == (result.dag, result.score, method, 3)
    assert (saved.states, saved.cuts, saved.version) == (data.states, data.cuts, fastk2.__version__)
    assert repr(saved) == repr(result)
    assert saved.extras().keys() >= result.extras().keys()
    assert saved.pdag == getattr(result, "pdag", saved.pdag)
    assert difference(saved.network, getattr(result, "network", None) or result.dag.fit(data)) < 1e-15
    assert eval(saved.call, {"fastk2": fastk2, "data": data}).score == pytest.approx(result.score)
    saved.save(tmp_path / "report.html")
    assert saved.summary()[1] in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "learn",
    [
        lambda data: fastk2.restarts(data, 5, select="bic", score="bdeu:ess=5", max_parents=1),
        lambda data: fastk2.bootstrap(data, 5, order=data.names[::-1], min_strength=0.9, resample="half"),
        lambda data: fastk2.hill_climb(
            data, knowledge=fastk2.Knowledge([("coffee", "season")], tiers=[["late"], ["traffic"]]), start=[]
        ),
    ],
)
def test_the_call_holds_the_options(tmp_path, learn):
    result = learn(commute())
    again = eval(saved_and_read(result, tmp_path).call, {"fastk2": fastk2, "data": commute()})
    assert (again.dag, again.score, again.options) == (result.dag, result.score, result.options)


def test_a_bootstrap_keeps_its_strengths(tmp_path):
    assert saved_and_read(confidence(), tmp_path).table() == confidence().table()
    assert fastk2.read_graph(tmp_path / "result.json").table() == confidence().consensus().table()


def test_names_and_labels_keep_their_types(tmp_path):
    saved = saved_and_read(odd_result(), tmp_path)
    assert saved.dag.nodes == ODD
    assert set(saved.states[3]) == set(LABELS)


def test_a_version_1_file_still_opens():
    saved = fastk2.read_result(VERSION_1)
    assert (saved.dag.nodes, saved.dag.edges) == (["rain", "高", 3], [("rain", "高")])
    assert (saved.method, saved.criterion, saved.seed, saved.options["n"], saved.n_rows) == (
        "bootstrap",
        "bic",
        7,
        4,
        40,
    )
    assert saved.states == {"rain": ("no", "yes"), "高": ("<=5", ">5"), 3: (False, True)}
    assert (saved.cuts, saved.pdag.undirected, saved.command[:2]) == (
        {"高": [5]},
        [("rain", "高")],
        ["fastk2", "learn"],
    )
    assert saved.table() == saved.dag.table() == [("rain", "高", 1.0, 0.5, "open")]
    assert saved.network.probability("高", ">5", {"rain": "yes"}) == pytest.approx(20.25 / 20.5)


def test_new_keys_are_passed_over_and_new_versions_refused(tmp_path):
    content = json.loads(VERSION_1.read_bytes())
    (tmp_path / "r.json").write_text(json.dumps(content | {"later": 1}))
    assert fastk2.read_result(tmp_path / "r.json").seed == 7
    (tmp_path / "r.json").write_text(json.dumps(content | {"format_version": 2}))
    for read in fastk2.read_result, fastk2.read_network, fastk2.read_graph:
        with pytest.raises(fastk2.InputError, match=r"r\.json: It has format version 2.*Upgrade"):
            read(tmp_path / "r.json")


def test_damaged_files_are_read_or_refused(tmp_path):
    rng, loaded = random.Random(0), 0
    for _ in range(600):
        place = content = json.loads(VERSION_1.read_bytes())
        while True:
            key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not (isinstance(place[key], dict | list) and place[key] and rng.random() < 0.75):
                break
            place = place[key]
        place[key] = rng.choice([None, -1, 1.5, "x", [], {}, [[]], [1, "x"], True])
        if rng.random() < 0.2:
            del place[key]
        (tmp_path / "r.json").write_text(json.dumps(content))
        with contextlib.suppress(fastk2.InputError):
            saved = fastk2.read_result(tmp_path / "r.json")
            saved.save(tmp_path / "again.json")
            assert repr(fastk2.read_result(tmp_path / "again.json")) == repr(saved)
            assert fastk2.draw(saved).nodes == saved.dag.nodes
            loaded += 1
    assert 20 < loaded < 300


def test_a_table_too_large_to_hold_does_not_cost_the_graph(tmp_path):
    codes = np.random.default_rng(0).integers(2, size=(50, 41))
    result = fastk2.k2(codes, range(41), start=[(parent, 40) for parent in range(40)])
    saved = saved_and_read(result, tmp_path)
    assert saved.dag == fastk2.read_graph(tmp_path / "result.json") == result.dag
    assert (list(saved.tables), saved.notes[-1][:24]) == (list(range(40)), "The table of 40 is too l")
    with pytest.raises(fastk2.InputError, match="table of 40 was too large"):
        fastk2.read_network(tmp_path / "result.json")
    result.save(tmp_path / "report.html")
    assert saved.notes[-1] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_commands_take_a_saved_result(tmp_path, monkeypatch, capsys):
    def run(*words):
        assert main(words) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    Path("printed.json").write_text(run("learn", "@example", "--method", "tabu", "-o", "r.json", "--json"))
    saved = fastk2.read_result("r.json")
    assert saved.command[:3] == ["fastk2", "learn", "@example"]
    assert run("compare", "r.json", "printed.json").startswith("SHD 0")
    scored = json.loads(run("score", "@example", "r.json", "--json", "--score", saved.criterion))
    assert scored["score"] == pytest.approx(saved.score)
    assert len(run("sample", "r.json", "-n", "5").splitlines()) == 6
    assert 'class="edge open"' in run("draw", "r.json")
    assert "SHD 0" in run("draw", "r.json", "--against", "printed.json")
    run("draw", "r.json", "-o", "r.html")
    assert "fastk2 learn @example" in Path("r.html").read_text(encoding="utf-8")
    assert main(["sample", "printed.json"]) == 2
    assert "graph without tables" in capsys.readouterr().err


def test_a_missing_library_is_refused_before_the_search(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    with pytest.raises(fastk2.InputError, match="needs pyagrum"):
        check_output(tmp_path / "a.XDSL")
