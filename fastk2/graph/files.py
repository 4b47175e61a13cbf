"""Graph files. The extension picks the format."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from fastk2.graph import formats
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.display import PICTURES
from fastk2.graph.edges import Edge
from fastk2.graph.text import choose_format, naming_file, read_text
from fastk2.names import Name, name_finder
from fastk2.output import PathLike, replacing

Reader = Callable[[Path], Dag]
Writer = Callable[[Dag, Path], object]


def read_graph(path: PathLike, nodes: Sequence[Name] | None = None) -> Dag:
    """Read a graph from DOT, GraphML, a CSV list of edges, a bnlearn model string (.txt) or a network or result.

    With `nodes`, such as a dataset's names, the graph has exactly these variables, and the text 3 in the file stands
    for whichever of 3 and "3" is among them. Without, it is the integer, except in a network file.
    """
    reader = choose_format(path, READERS, "read a graph from")
    with naming_file(path):
        dag = reader(Path(path))
        return dag if nodes is None else as_dag(renamed(dag, name_finder(nodes)), nodes)


def read_pair(learned: PathLike, truth: PathLike) -> tuple[Dag, Dag]:
    """Two graphs to compare, with the names of the first spelled as in the second."""
    second = read_graph(truth)
    return renamed(read_graph(learned), name_finder(second.nodes)), second


def read_edges(path: Path) -> list[Edge]:
    """The edges of a graph file. Those of a CSV list need not make a DAG."""
    if path.suffix.lower() != ".csv":
        return read_graph(path).edges
    with naming_file(path):
        return formats.listed_edges(read_text(path))[1]


def write_graph(dag: Dag, path: PathLike) -> None:
    """See `Dag.save`."""
    writer = choose_format(path, WRITERS, "write a graph without its tables to")
    with replacing(path) as draft:
        writer(dag, draft)


def renamed(dag: Dag, rename: Callable[[Name], Name]) -> Dag:
    return Dag(map(rename, dag.nodes), [(rename(parent), rename(child)) for parent, child in dag.edges])


def _number_or_text(name: Name) -> Name:
    return int(name) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", str(name)) else name


def _text_reader(parse: Callable[[str], Dag]) -> Reader:
    return lambda path: renamed(parse(read_text(path)), _number_or_text)


def _text_writer(render: Callable[[Dag], str]) -> Writer:
    return lambda dag, path: path.write_text(render(dag), encoding="utf-8", newline="")


def _read_network_graph(path: Path) -> Dag:
    from fastk2.network.files import FORMATS

    return choose_format(path, FORMATS, "read a network from").parse(read_text(path)).dag


def _read_json(path: Path) -> Dag:
    from fastk2.report.stored import parse_graph

    return parse_graph(read_text(path))


def _to_json(dag: Dag) -> str:
    from fastk2.report.stored import json_lines

    return "".join(json_lines(dag))


def _write_picture(dag: Dag, path: Path) -> None:
    from fastk2.report.pictures import draw

    draw(dag, path)


# A new format is one entry here. One that lives in a higher layer imports it inside its function, as networks do.
READERS: dict[str, Reader] = {
    ".dot": _text_reader(formats.parse_dot),
    ".gv": _text_reader(formats.parse_dot),
    ".graphml": _text_reader(formats.parse_graphml),
    ".csv": _text_reader(formats.parse_edge_list),
    ".txt": _text_reader(formats.parse_model_string),
    **dict.fromkeys([".bif", ".bif.gz", ".xmlbif", ".bifxml", ".net", ".xdsl"], _read_network_graph),
    ".json": _read_json,
}
WRITERS: dict[str, Writer] = {
    ".dot": _text_writer(formats.to_dot),
    ".gv": _text_writer(formats.to_dot),
    ".graphml": _text_writer(formats.to_graphml),
    ".csv": _text_writer(formats.to_edge_list),
    ".txt": _text_writer(formats.to_model_string),
    ".json": _text_writer(_to_json),
    **dict.fromkeys(PICTURES, _write_picture),
}
