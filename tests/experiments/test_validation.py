import itertools
import json

import numpy as np
import pytest

import fastk2
from fastk2.cli import main
from tests.independence.examples import CHAIN, COLLIDER, DIAMOND, noisy, tangled, zhao

DATA = fastk2.Dataset(noisy(DIAMOND, "abcde"))


def test_the_true_graph_passes_and_beats_one_that_lacks_an_edge():
    validation = fastk2.validate(DATA, DIAMOND, DIAMOND[:-1], score="aic")
    true, lacking = validation.graphs
    assert not true.findings
    assert true.scores["aic"] == pytest.approx(fastk2.score(DATA, DIAMOND, "aic"))
    assert set(lacking.violations[0][:2]) == {"d", "e"}
    assert validation.best is true
    assert "Graph 2: An edge may be missing between 'e' and 'd'" in validation.findings[0]
    assert "Graph 1 predicts held-out rows best" in str(validation)


def test_violations_are_holms_rejections_of_the_local_markov_tests():
    data, dag = fastk2.Dataset(tangled(0)), fastk2.Dag(range(9), [(0, 1), (1, 2), (3, 2), (0, 4)])
    descendants = {0: {1, 2, 4}, 1: {2}, 3: {2}}
    tests = [
        (fastk2.independence_test(data, x, y, dag.parents(x)).p_value, x, y)
        for x, y in itertools.permutations(range(9), 2)
        if y not in {*descendants.get(x, ()), *dag.parents(x)} and not (x < y and dag.parents(x) == dag.parents(y))
    ]
    corrected = [(p * (len(tests) - rank), x, y) for rank, (p, x, y) in enumerate(sorted(tests))]
    expected = list(itertools.takewhile(lambda test: test[0] < 0.05, corrected))
    (report,) = fastk2.validate(data, dag).graphs
    assert report.tests == len(tests)
    assert [found[:2] for found in report.violations] == [test[1:] for test in expected]
    assert [found.p_value for found in report.violations] == pytest.approx(np.maximum.accumulate(expected)[:, 0])


def test_many_independent_columns_raise_no_alarm():
    (report,) = fastk2.validate(np.random.default_rng(0).integers(2, size=(2000, 200)), []).graphs
    assert (report.tests, report.findings) == (200 * 199 // 2, [])


@pytest.mark.parametrize("data", [DATA, zhao()])
def test_a_learner_sees_only_training_rows_and_gets_a_graphs_folds(data):
    edges, seen = [data.names[:2], data.names[1:3]], []

    def learner(rows):
        seen.append(rows.n_rows)
        return edges

    fixed, learned = fastk2.validate(data, edges, learner, folds=4, seed=3).graphs
    assert learned.held_out == pytest.approx(fixed.held_out)
    assert (len(seen), sum(seen)) == (5, 4 * data.n_rows)
    assert fixed.held_out != fastk2.validate(data, edges, folds=4).graphs[0].held_out


def test_a_methods_name_is_a_learner():
    (report,) = fastk2.validate(DATA, "pc", folds=2).graphs
    assert (report.label, report.relearned, report.dag) == ("pc", True, fastk2.pc(DATA).dag)


def test_a_needless_edge_and_the_parent_limit_are_named():
    assert "no need for 'a' → 'e'" in fastk2.validate(DATA, [*DIAMOND, ("a", "e")]).findings[0]
    limited = fastk2.k2(noisy(COLLIDER, "acb"), list("acb"), max_parents=1)
    assert "parent limit was reached by 'b'. Raise it" in fastk2.validate(limited.data, limited).findings[-1]


def test_too_many_bins_are_named_and_unseen_states_stay_finite():
    data = fastk2.Dataset(dict(zip("xy", np.random.default_rng(0).normal(size=(2, 100)), strict=True)), discretize=20)
    (report,) = fastk2.validate(data, [("x", "y")]).graphs
    assert any("too few rows for so many bins" in finding and "'y'" in finding for finding in report.findings)
    assert np.isfinite(report.held_out)


def test_an_edge_that_only_makes_up_for_coarse_bins_does_not_survive():
    random = np.random.default_rng(0)
    middle = random.uniform(size=3000)
    causes = {name: (middle > 0.25) ^ (random.random(3000) < 0.1) for name in "ab"}
    data = fastk2.Dataset({"m": middle, **causes}, discretize={"m": [0.5]})
    edges = [("m", "a"), ("m", "b"), ("a", "b")]
    validation = fastk2.validate(data, edges, lambda rows: fastk2.k2(rows, list("mab")), rebin={"m": [0.25]})
    for report in validation.graphs:
        assert report.survives == {("m", "a"): True, ("m", "b"): True, ("a", "b"): False}
        assert "Another binning does not bear out 'a' → 'b'" in str(report)
    assert json.loads(json.dumps(validation.as_json())) == validation.as_json()


def test_missing_cells_hide_no_missing_edge_and_invent_none():
    random = np.random.default_rng(1)
    columns = noisy(CHAIN, "abc", 2000)
    data = {name: np.where(random.random(2000) < 0.15, None, column).tolist() for name, column in columns.items()}
    validation = fastk2.validate(data, CHAIN, CHAIN[:1], folds=2)
    true, lacking = validation.graphs
    assert not true.violations
    assert set(lacking.violations[0][:2]) == {"b", "c"}
    assert true.held_out > lacking.held_out
    assert "missing cells" in str(validation)


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([], {}, "at least one graph"),
        ([[("a", "bb")]], {}, "Did you mean 'b'"),
        (["tabuu"], {}, "Did you mean 'tabu'"),
        ([[]], {"folds": 1}, "folds"),
        ([[]], {"rebin": 3}, "has none"),
        ([[]], {"labels": ["one", "two"]}, "one for each"),
    ],
)
def test_bad_input_is_refused(graphs, options, message):
    with pytest.raises(fastk2.InputError, match=message):
        fastk2.validate(DATA, *graphs, **options)


def test_the_command_line(tmp_path, capsys):
    table, graph = str(tmp_path / "data.csv"), str(tmp_path / "true.dot")
    DATA.save(table)
    fastk2.Dag(DATA.names, DIAMOND).save(graph)
    assert main(["validate", table, graph, "a->b", "--method", "pc", "--folds", "2", "--json"]) == 0
    reports = json.loads(capsys.readouterr().out)["graphs"]
    assert [(bool(r["violations"]), r["relearned"]) for r in reports] == [(False, False), (True, False), (False, True)]
    assert main(["validate", table, "--folds", "2", graph]) == 0
    assert "Nothing looks wrong" in capsys.readouterr().out
    assert main(["validate", table, "--time-limit", "1"]) == 2
