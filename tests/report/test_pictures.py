import csv
import pickle
from collections import Counter
from xml.etree import ElementTree

import networkx
import pytest

import fastk2
from fastk2.graph.consensus import Consensus
from tests.report.examples import ODD, commute, confidence, odd_result

SVG = "{http://www.w3.org/2000/svg}"


def shapes(svg, kind):
    return [g for g in ElementTree.fromstring(svg).iter(f"{SVG}g") if kind in g.get("class", "").split()]


def edges(svg):
    """Whether each edge, by its title, has an arrowhead."""
    return {edge.findtext(f"{SVG}title"): edge.find(f"{SVG}polygon") is not None for edge in shapes(svg, "edge")}


@pytest.mark.parametrize("layout", ["down", "right", "spring"])
def test_names_stay_text(layout, capfd):
    svg = fastk2.draw(fastk2.Dag([*ODD, "bell\a", "%1"], odd_result().dag.edges), layout=layout).svg
    assert {node.findtext(f"{SVG}text") for node in shapes(svg, "node")} == {*map(str, ODD), "bell\\x07", "%1"}
    assert len(edges(svg)) == len(odd_result().dag.edges)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("extension", "start"), {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF"}.items())
def test_everything_saves_its_picture(tmp_path, extension, start):
    result = odd_result()
    for number, thing in enumerate([result, result.dag, result.dag.cpdag(), result.fit(), fastk2.Dag([])]):
        thing.save(tmp_path / f"{number}.{extension}")
        assert (tmp_path / f"{number}.{extension}").read_bytes().startswith(start)


def test_a_consensus_shows_its_strengths_and_open_directions():
    consensus = pickle.loads(pickle.dumps(confidence().consensus(0.2)))
    svg = fastk2.draw(Consensus([*consensus.nodes, "alone"], consensus.table())).svg
    drawn, widths = {edge.get("id"): edge for edge in shapes(svg, "edge")}, []
    for number, row in enumerate(consensus.table()):
        edge = drawn[f"e{number}"]
        assert row == confidence().edge(row.parent, row.child)
        assert (edge.find(f"{SVG}polygon") is None) == (row.orientation == "open")
        assert float(edge.findtext(f"{SVG}text", "1")) == pytest.approx(row.strength)
        widths.append(float(edge.find(f"{SVG}path").get("stroke-width", 1)))
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 2 * widths[-1]
    assert {row.orientation for row in consensus.table()} == {"open", "decided"}


def test_graph_files_of_a_consensus_hold_the_strengths(tmp_path):
    for extension in "csv", "dot", "graphml":
        confidence().save(tmp_path / f"c.{extension}")
        assert fastk2.read_graph(tmp_path / f"c.{extension}") == confidence().dag
    rows = confidence().dag.table()
    assert list(csv.reader((tmp_path / "c.csv").read_text().splitlines()))[1:] == [list(map(str, row)) for row in rows]
    assert networkx.read_graphml(tmp_path / "c.graphml").edges[rows[-1][:2]]["strength"] == rows[-1].strength
    assert (tmp_path / "c.dot").read_text().count('arrowhead="none"') == [row[-1] for row in rows].count("open")


def test_a_result_claims_only_the_directions_that_are_known():
    data = fastk2.Dataset(commute(), columns=["late", "stress"])
    tiers = fastk2.Knowledge(tiers=[["stress"], ["late"]])
    assert list(edges(fastk2.draw(fastk2.hill_climb(data)).svg).values()) == [False]
    assert edges(fastk2.draw(fastk2.hill_climb(data, knowledge=tiers)).svg) == {"stress → late (decided)": True}
    assert edges(fastk2.draw(fastk2.k2(data, data.names)).svg) == {"late → stress (assumed)": True}


def test_the_difference_marks_what_shd_counts():
    learned = [("a", "c"), ("b", "c"), ("x", "y"), ("p", "q")]
    truth = [("a", "c"), ("c", "b"), ("y", "x"), ("q", "r"), ("p", "s")]
    picture = fastk2.draw(learned, against=truth)
    kinds = Counter(edge.get("class").split()[1] for edge in shapes(picture.svg, "edge"))
    assert kinds == {"misoriented": 2, "shared": 1, "extra": 1, "missing": 2}
    assert "SHD 5" in picture.svg
    assert not edges(picture.svg)["x — y (shared)"]


def test_notebooks_get_a_picture_or_else_text():
    result = odd_result()
    things = [result, result.dag, result.dag.cpdag(), result.fit(), confidence()]
    assert all(shapes(thing._repr_svg_(), "node") for thing in things)
    assert "<pre>k2: " in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert fastk2.Dag(range(1000))._repr_svg_() is None


def test_bad_requests_are_refused(tmp_path):
    with pytest.raises(fastk2.InputError, match="Did you mean 'right'"):
        fastk2.draw([("a", "b")], layout="rigth")
    with pytest.raises(fastk2.InputError, match=r"must end in one of \.svg"):
        fastk2.draw([("a", "b")], tmp_path / "a.jpg")
