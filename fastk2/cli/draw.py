"""Draw a graph, or the difference between two."""

import sys
from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("graph", metavar="GRAPH", help="a graph, network or result file")
    add("-o", "--output", metavar="OUT", help=".svg, .png, .pdf, or .html for a result's report (default: print SVG)")
    add("--against", metavar="TRUTH", help="another graph: show the missing, extra and misoriented edges")
    add("--layout", choices=["down", "right", "spring"], help="layers, or springs (the default for large graphs)")


def run(chosen: Namespace) -> None:
    from fastk2.graph.files import read_pair
    from fastk2.report.stored import read_drawable

    if (chosen.output or "").lower().endswith(".html"):
        if chosen.against is not None or chosen.layout is not None:
            raise InputError("--against and --layout apply to pictures, not to a report. Write .svg, .png or .pdf.")
        fastk2.read_result(chosen.graph).save(chosen.output)
        return
    read = read_drawable if chosen.graph.lower().endswith(".json") else fastk2.read_graph
    graph, truth = (read(chosen.graph), None) if chosen.against is None else read_pair(chosen.graph, chosen.against)
    picture = fastk2.draw(graph, chosen.output, against=truth, layout=chosen.layout)
    if chosen.output is None:
        sys.stdout.write(picture.svg.encode("ascii", "xmlcharrefreplace").decode())
