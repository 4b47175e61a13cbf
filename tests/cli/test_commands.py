import json
import os
import signal
import subprocess
import sys

import pytest

import fastk2
from fastk2.cli import COMMANDS, main
from fastk2.data.example import EXAMPLE_EDGES
from tests.search.examples import structured


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and return its status, output and notes."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def learned(run, flags):
    status, out, _ = run(f"learn @example --json {flags}")
    assert status == 0
    return json.loads(out)


def test_learn_finds_the_example_s_story(run):
    status, out, notes = run("learn @example")
    assert status == 0
    assert "order_search: 9 edges among 9 variables" in out
    assert "'distance_km' was binned" in notes
    assert "binned" not in out
    assert fastk2.shd([tuple(edge) for edge in learned(run, "")["edges"]], EXAMPLE_EDGES) == 0


def test_flags_mean_what_the_keywords_do(run, tmp_path):
    order = fastk2.Dataset(fastk2.example_path()).names[::-1]
    (tmp_path / "order.txt").write_text("\n".join(order))
    flags = "--order order.txt --score bdeu:ess=10 --max-parents 1 --forbidden coffee->stress --required late->season"
    knowledge = fastk2.Knowledge(required=[("late", "season")], forbidden=[("coffee", "stress")])
    expected = fastk2.k2(fastk2.example_path(), order, score="bdeu:ess=10", max_parents=1, knowledge=knowledge)
    found = learned(run, flags)
    assert (list(map(tuple, found["edges"])), found["score"]) == (expected.dag.edges, expected.score)


def test_methods_restarts_and_bootstrap(run):
    assert len(learned(run, "--restarts 7")["scores"]) == 7
    assert learned(run, "--method hill-climb --restarts 2 --tiers coffee;stress")["method"] == "hill_climb"
    assert learned(run, "--method tabu --set tenure=3 --time-limit 1e-9")["cut_short"]
    found = learned(run, "--bootstrap 10 --min-strength 0.9")
    assert len(found["edges"]) == sum(row["strength"] >= 0.9 for row in found["strengths"]) > 0


def test_integer_names_can_be_typed(run, tmp_path):
    (tmp_path / "plain.csv").write_text("0,0,1\n1,1,1\n0,0,0\n1,1,0\n" * 5)
    assert json.loads(run("learn plain.csv --order 2,1,0 --json")[1])["edges"] == [[1, 0]]


def test_saved_graphs_can_be_scored_compared_and_sampled(run):
    score = learned(run, "-o net.bif -o net.json")["score"]
    assert json.loads(run("score @example net.json --json")[1])["score"] == pytest.approx(score)
    assert "late ← traffic" in run("score @example traffic->late")[1]
    assert json.loads(run("compare net.bif net.json --json")[1])["shd"] == 0
    assert run("sample net.bif -n 50 -o drawn.csv")[0] == 0
    assert fastk2.Dataset("drawn.csv").n_rows == 50


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("learn absent.csv", "absent.csv"),
        ("learn @example --order late", "omits"),
        ("learn @example --score k2:alpha=0", "alpha"),
        ("learn @example --method tabuu", "Did you mean 'tabu'"),
        ("learn @example --significance 0.01", "significance"),
        ("learn @example --resample half", "only with --bootstrap"),
        ("learn @example --required lat->stress", "Did you mean 'late'"),
        ("learn @example --time-limit 1000 -o nowhere/net.bif", "nowhere"),
        ("learn @example --time-limit 1000 -o net.docx", "docx"),
        ("score @example late->stress,stress->late", "cycle"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(run, tmp_path, line, cause):
    status, out, message = run(line)
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert cause in message


def test_help_does_not_import_numba():
    for command in "--help", *(f"{name} --help" for name in COMMANDS):
        line = [sys.executable, "-X", "importtime", "-m", "fastk2", *command.split()]
        done = subprocess.run(line, capture_output=True, text=True, check=True)
        assert "usage: fastk2" in done.stdout
        assert "numba" not in done.stderr


def test_the_result_does_not_depend_on_the_hash_seed(tmp_path):
    (tmp_path / "twins.csv").write_text("pear,fig,plum,lime\n" + "x,x,x,x\ny,y,y,y\n" * 20)
    line = [sys.executable, "-m", "fastk2", "learn", tmp_path / "twins.csv", "--json"]
    outputs = [subprocess.check_output(line, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    assert json.loads(outputs[0])["edges"] == json.loads(outputs[1])["edges"] != []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_bar_and_ctrl_c_keeps_the_best_so_far(tmp_path):
    import termios

    structured(0, 30).save(tmp_path / "table.csv")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    line = [sys.executable, "-m", "fastk2", "learn", "table.csv", "--time-limit", "600", "-o", "best.json"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        shown = b""
        while b"score -" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert "Cut short by Ctrl-C" in process.stdout.read()
    os.close(screen)
    assert process.returncode == 130
    assert fastk2.read_graph(tmp_path / "best.json").edges
