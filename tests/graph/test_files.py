import csv
import itertools
from xml.etree import ElementTree

import pygraphviz
import pytest

from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.graph.files import read_graph

ODD = [
    'a"b',
    "<b>&amp;",
    "=1+1",
    "'=x",
    "高",
    "a\\",
    "%1",
    " x ",
    "a,b;c",
    "[a|b:c]",
    "%41",
    3,
    -4,
    "03",
    "node",
    "a\\nb",
]


@pytest.mark.parametrize("extension", ["dot", "gv", "graphml", "csv", "txt", "json"])
def test_odd_names_and_isolated_nodes_survive(tmp_path, extension):
    names = [*ODD, "two\nlines", "parent", "child"]
    dag = Dag([*names, "alone"], itertools.pairwise(names))
    dag.save(tmp_path / f"graph.{extension}")
    assert read_graph(tmp_path / f"graph.{extension}") == dag


def test_graphviz_shows_names_as_plain_text(tmp_path):
    names = [name for name in ODD if name != " x "]
    Dag(names).save(tmp_path / "graph.dot")
    svg = ElementTree.fromstring(pygraphviz.AGraph(tmp_path / "graph.dot").draw(format="svg", prog="dot"))
    shown = {text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")}
    assert shown == set(map(str, names))


def test_no_cell_is_a_formula(tmp_path):
    Dag(["=1+1", "@x", "-y"], [("=1+1", "@x")]).save(tmp_path / "graph.csv")
    rows = list(csv.reader((tmp_path / "graph.csv").read_text().splitlines()))
    assert rows == [["parent", "child"], ["'=1+1", "'@x"], ["'-y", ""]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", "a,b\nb,c\n"),
        ("g.csv", "\ufeffMy edges;\r\nTo;From\r\nb;a\r\n\r\nc;b\r\n"),
        ("g.csv", '"","from","to","strength"\n"1","a","b",0.9\n"2","b","c",0.8\n'),
        ("g.csv", "parent , child\na , b \nb , c\n"),
        ("g.csv", "```csv\na,b\nb,c\n```\n"),
        ("g.json", '{"edges": [["a", "b"], ["b", "c"]]}'),
        ("g.txt", "[a][c|b]\n[b|a]\n"),
        ("g.DOT", "strict digraph G { rankdir=LR; a -> b; // note\n c -> b [dir=back] }"),
    ],
)
def test_files_from_elsewhere(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    assert read_graph(tmp_path / name) == Dag(["a", "b", "c"], [("a", "b"), ("b", "c")])


@pytest.mark.parametrize(("name", "encoding"), [("驰钧堵矾", "utf-8"), ("âge", "cp1252"), ("高", "utf-16")])
def test_encodings(tmp_path, name, encoding):
    (tmp_path / "g.csv").write_text(f"parent,child\n{name},smoke\nsmoke,cancer\n", encoding=encoding)
    assert read_graph(tmp_path / "g.csv").nodes == [name, "smoke", "cancer"]


def test_an_accent_typed_in_two_ways_is_one_name(tmp_path):
    (tmp_path / "g.csv").write_text("a,\xe9\ne\u0301,b\n", encoding="utf-8")
    assert read_graph(tmp_path / "g.csv").edges == [("a", "\xe9"), ("\xe9", "b")]


def test_digits_match_the_given_nodes(tmp_path):
    (tmp_path / "g.csv").write_text("3,4\n")
    assert read_graph(tmp_path / "g.csv").edges == [(3, 4)]
    assert read_graph(tmp_path / "g.csv", ["3", 4, 5]) == Dag(["3", 4, 5], [("3", 4)])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "a,b\nb,c,d\n", r"g.csv, line 2"),
        ("g.csv", "a,b\nb,a\n", "g.csv: The edges form a cycle"),
        ("g.csv", "", "not a list of edges"),
        ("g.dot", "graph { a -- b }", "undirected"),
        ("g.dot", "digraph { a -> b [dir=none] }", "no direction"),
        ("g.dot", "digraph { a -> ", "not valid DOT"),
        ("g.dot", "", "not valid DOT"),
        ("g.graphml", "<graphml", "not valid GraphML"),
        ("g.txt", "[a][b|a", "model string"),
        ("g.xyz", "", "must end in one of"),
    ],
)
def test_bad_files_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / name)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "g.dot").write_text("old")
    with pytest.raises(InputError, match="'3' appears twice"):
        Dag([3, "3"]).save(tmp_path / "g.dot")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
