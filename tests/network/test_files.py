import contextlib
import random
import shutil
import subprocess

import pyagrum
import pytest
from pgmpy import readwrite

from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.graph.files import read_graph
from fastk2.network.bif import parse_bif
from fastk2.network.files import FORMATS, read_network
from fastk2.network.identifiers import disguise
from fastk2.network.network import Network
from tests.network.examples import difference, with_random_tables

STATES = {
    "my variable": ["<5", "Asy/Patch", "a b", "1.5", "(0, 5]", "高", "低"],
    3: [0, 1, 2],
    "table": [True, False],
    '=x"<b>': ["table", "default", "a_b", "a b", "type"],
    "constant": ["only"],
    "node": [-1, 1.5],
    "alone": ["None", "NA"],
}
EDGES = [("my variable", '=x"<b>'), (3, '=x"<b>'), ("table", '=x"<b>'), ("node", "constant"), ("constant", 3)]
ODD = with_random_tables(Dag(STATES, EDGES), STATES, cuts={"node": [0.25]})
SAFE, _ = disguise(ODD)

HEAD = """network unknown {
}
variable a { type discrete [ 2 ] { x, y }; }
variable b { type discrete [ 3 ] { <5, 5-9, Asy/Patch }; }
variable c { type discrete [ 2 ] { 0, 1 }; }
probability ( a ) { table 0.3, 0.7; }
probability ( b ) { table 0.33, 0.33, 0.33; }
"""
ROWS = """probability ( c | b, a ) {
  (Asy/Patch, y) 0.6, 0.4;
  (<5, x) 0.1, 0.9;
  (<5,y) 0.2, 0.8;
  ( 5-9 , x ) 0.5 0.5;
  (5-9, y) 0.5, 0.5;
  (Asy/Patch, x) 5e-1, .5;
}
"""
DEFAULT = "probability (c|a,b) { default .5 .5; (x, <5) .1 .9; (y, <5) .2 .8; property p = 1; (y, Asy/Patch) .6 .4; }"
JAVABAYES = """/* two
lines; */ probability ( "c" "b" "a" ) { // 12 values }
  property "position = (1; 2) }" ;
  table .1 .2 .5 .5 .5 .6  // c = 0
        .9 .8 .5 .5 .5 .4 ;
}"""


@pytest.mark.parametrize("block", [ROWS, DEFAULT, JAVABAYES])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_dialects_of_bif_agree(block, line_end):
    network = parse_bif((HEAD + block).replace("\n", line_end))
    assert network.states["b"] == ("<5", "5-9", "Asy/Patch")
    assert network.tables["b"] == pytest.approx([1 / 3] * 3)
    assert network.tables["c"][..., 0].ravel() == pytest.approx([0.1, 0.5, 0.5, 0.2, 0.5, 0.6])


def test_quoted_labels_keep_their_punctuation():
    network = parse_bif('variable "a b" { type discrete[2] { "(0, 5]" "x//y" }; } probability ("a b") { table 1 0; }')
    assert network.states == {"a b": ("(0, 5]", "x//y")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.1, 0.9", "0.1, 0.8", "line 10: .* add up to 0.9"),
        ("0.1, 0.9", "0.1, O.9", "line 10: .* not a number: 'O.9'"),
        ("0.1, 0.9", "0.1", "line 10: 'c' needs 2 probabilities"),
        ("(<5, x)", "(<5, z)", "line 10: Unknown state of 'a': 'z'"),
        ("(<5, x)", "(<5, y)", "line 11: .* another entry gives too"),
        ("(<5, x)", "(<5)", "line 10: .* each of the 2 parents"),
        ("  (<5,y) 0.2, 0.8;\n", "", r"line 8: 'c' has no probabilities for \(<5, y\)"),
        ("c | b, a", "c | b, d", "line 8: Unknown variable 'd'"),
        ("[ 3 ]", "[ 4 ]", "line 4: 'b' declares 4 states, but lists 3"),
        ("x, y }", "x, x }", "line 3: 'a' has the same state twice"),
        ("( a ) { table 0.3, 0.7;", "( a | c ) { default 0.3, 0.7;", "cycle: 'a' → 'c' → 'a'"),
        (".5;\n}\n", "", "line 14: .* cut short"),
        (ROWS, "", "line 5: 'c' has no probability block"),
    ],
)
def test_malformed_bif_gives_the_line_and_the_cause(tmp_path, old, new, message):
    (tmp_path / "bad.bif").write_text((HEAD + ROWS).replace(old, new))
    with pytest.raises(InputError, match=f"bad.bif.*{message}"):
        read_network(tmp_path / "bad.bif")


def test_mangled_bif_is_read_or_refused(tmp_path):
    ODD.save(tmp_path / "odd.bif")
    texts = [HEAD + ROWS, HEAD + DEFAULT, HEAD + JAVABAYES, (tmp_path / "odd.bif").read_text()]
    pieces = [*'{}()[];,|"-0% \n', "", "/*", "//", "nan", "1e999", "table", "default", "variable", "9" * 30]
    rng, loaded = random.Random(0), 0
    for _ in range(4000):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 3)):
            at, source = rng.randrange(len(text)), rng.randrange(len(text))
            piece = rng.choice([rng.choice(pieces), text[source : source + 20]])
            text = text[:at] + piece + text[at + rng.choice([0, 1, 10]) :]
        with contextlib.suppress(InputError):
            assert all(table.sum(axis=-1) == pytest.approx(1) for table in parse_bif(text).tables.values())
            loaded += 1
    assert 50 < loaded < 2000


@pytest.mark.parametrize("extension", FORMATS)
def test_labels_and_cuts_survive_a_round_trip(tmp_path, extension):
    path = tmp_path / f"odd{extension}"
    ODD.save(path)
    assert difference(ODD, read_network(path)) < (1e-15 if extension in (".bif", ".bif.gz", ".json") else 1e-6)
    assert (read_network(path).cuts, read_graph(path)) == (ODD.cuts, ODD.dag)


@pytest.mark.parametrize("extension", FORMATS)
def test_unreadable_files_are_refused(tmp_path, extension):
    path = tmp_path / f"odd{extension}"
    with pytest.raises(InputError, match="No such file"):
        read_network(path)
    ODD.save(path)
    whole = path.read_bytes()
    for content in b"", whole[: len(whole) // 2], bytes(range(256)):
        path.write_bytes(content)
        with pytest.raises(InputError, match=path.name):
            read_network(path)


@pytest.mark.parametrize(
    ("extension", "reader"), {"bif": "BIF", "xmlbif": "XMLBIF", "net": "NET", "xdsl": "XDSL"}.items()
)
def test_pgmpy_loads_written_files(tmp_path, extension, reader):
    ODD.save(tmp_path / f"odd.{extension}")
    model = getattr(readwrite, f"{reader}Reader")(str(tmp_path / f"odd.{extension}")).get_model()
    assert difference(SAFE, Network.from_pgmpy(model)) < 1e-6


@pytest.mark.parametrize("extension", ["bif", "bifxml", "net"])
def test_pyagrum_loads_written_files(tmp_path, extension):
    ODD.save(tmp_path / f"odd.{extension}")
    assert difference(SAFE, Network.from_pyagrum(pyagrum.loadBN(str(tmp_path / f"odd.{extension}")))) < 1e-6


@pytest.mark.parametrize("extension", ["bif", "net"])
def test_bnlearn_loads_written_files(tmp_path, extension):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(bnlearn)"], capture_output=True).returncode
    ):
        pytest.skip("R with bnlearn is not installed")
    ODD.save(tmp_path / f"odd.{extension}")
    script = f"bnlearn::write.bif('back.bif', bnlearn::read.{extension}('odd.{extension}'))"
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    assert difference(SAFE, read_network(tmp_path / "back.bif")) < 1e-6


@pytest.mark.parametrize("extension", ["net", "xmlbif", "xdsl", "json"])
def test_a_truncated_file_gives_the_line(tmp_path, extension):
    path = tmp_path / f"odd.{extension}"
    SAFE.save(path)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:9]))
    with pytest.raises(InputError, match=r"line (9|10):"):
        read_network(path)


def test_tiny_probabilities_survive_a_net_file(tmp_path):
    Network([], {"a": ["x", "y"]}, {"a": [1e-30, 1]}).save(tmp_path / "n.net")
    assert read_network(tmp_path / "n.net").probability("a", "x") == pytest.approx(1e-30, rel=1e-6, abs=0)


def test_the_last_parent_varies_fastest_in_xdsl(tmp_path):
    def node(name, rest):
        return f'<cpt id="{name}"><state id="no"/><state id="yes"/>{rest}</cpt>'

    half = "<probabilities>0.5 0.5</probabilities>"
    child = node("c", "<parents>a b</parents><probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6</probabilities>")
    (tmp_path / "n.xdsl").write_text(f'<smile id="n"><nodes>{node("a", half)}{node("b", half)}{child}</nodes></smile>')
    assert read_network(tmp_path / "n.xdsl").probability("c", "no", {"a": "no", "b": "yes"}) == pytest.approx(0.2)


def test_rows_of_a_net_file_are_weights(tmp_path):
    (tmp_path / "n.net").write_text('net\n{\n}\nnode a { states = ("x" "y"); }\npotential (a) { data = (1 3); }\n')
    assert read_network(tmp_path / "n.net").probability("a", "y") == 0.75
