"""Graphs as text: DOT, GraphML, an edge list in CSV, and bnlearn's model string.

Each parser returns a `Dag` whose names are all strings.
"""

import csv
import io
import re
import unicodedata
from urllib.parse import quote, unquote

from fastk2.errors import InputError
from fastk2.graph.dag import Dag
from fastk2.graph.edges import Edge, as_texts
from fastk2.names import Name

_HEADERS = [("parent", "child"), ("from", "to"), ("source", "target")]
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def dot_id(text: str) -> str:
    """A quoted DOT identifier. Graphviz keeps those that start with % for itself."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"\\{escaped}"' if text.startswith("%") else f'"{escaped}"'


def dot_label(text: str) -> str:
    """A quoted DOT label that shows as this very text."""
    return dot_id(text.replace("&", "&amp;"))


def pen_width(strength: float) -> float:
    """An edge's width in points. Most strengths that are drawn lie above ½, and the square keeps those apart."""
    return round(0.5 + 2.5 * strength**2, 2)


def to_dot(dag: Dag) -> str:
    """The graph in Graphviz's language."""
    lines = [f"{dot_id(node)} [label={dot_label(node)}]" for node in as_texts(dag.nodes)]
    for (parent, child), attributes in dag.edge_attributes().items():
        if attributes.get("orientation") == "open":
            attributes["arrowhead"] = "none"
        if "strength" in attributes:
            attributes["penwidth"] = pen_width(attributes["strength"])
        listed = ", ".join(f'{key}="{value}"' for key, value in attributes.items())
        lines.append(f"{dot_id(str(parent))} -> {dot_id(str(child))}" + (f" [{listed}]" if listed else ""))
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def parse_dot(text: str) -> Dag:
    """The graph of a DOT text, whose nodes are named by their identifiers."""
    import pygraphviz

    try:
        graph = pygraphviz.AGraph().from_string(text)
    except ValueError:
        raise InputError("It is not valid DOT. Check it with Graphviz's dot.") from None
    if not graph.is_directed():
        raise InputError("The graph is undirected. Write it as a digraph.")

    def name(node: str) -> str:
        return re.sub(r"\\([\\%nr])", lambda match: {"n": "\n", "r": "\r"}.get(match[1], match[1]), str(node))

    edges = []
    for edge in graph.edges():
        parent, child, direction = name(edge[0]), name(edge[1]), edge.attr.get("dir")
        if direction in ("none", "both"):
            raise InputError(
                f"The edge between {parent!r} and {child!r} has no direction (dir={direction}). Give it one."
            )
        edges.append((child, parent) if direction == "back" else (parent, child))
    return Dag(map(name, graph.nodes()), edges)


def to_graphml(dag: Dag) -> str:
    """The graph as GraphML."""
    import networkx

    for name in as_texts(dag.nodes):
        if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", name):
            raise InputError(f"XML cannot hold the control character in {name!r}. Rename it, or use .csv.")
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(dag.to_networkx()), ""])


def parse_graphml(text: str) -> Dag:
    """The graph of a GraphML text, whose nodes are named by their identifiers."""
    import networkx

    try:
        graph = networkx.parse_graphml(text)
    except (networkx.NetworkXError, SyntaxError, ValueError, KeyError) as error:
        raise InputError(f"It is not valid GraphML: {error}.") from None
    return Dag.from_networkx(graph)


def spreadsheet_text(text: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def to_edge_list(dag: Dag) -> str:
    """One row an edge, under the header parent,child. An isolated variable has a row with no child."""
    if "" in as_texts(dag.nodes):
        raise InputError("An edge list cannot hold a variable whose name is empty. Rename it, or use .dot.")
    edges = dag.edge_attributes()
    further = list(next(iter(edges.values()), ()))
    rows = [("parent", "child", *further), *((*edge, *attributes.values()) for edge, attributes in edges.items())]
    rows += [(name, "", *[""] * len(further)) for name in dag.isolated]
    text = io.StringIO()
    cells = ([spreadsheet_text(str(cell)) for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(cells)
    return text.getvalue()


def parse_edge_list(text: str) -> Dag:
    return Dag(*listed_edges(text))


def listed_edges(text: str) -> tuple[list[Name], list[Edge]]:
    """The nodes and edges of a table. Without a header that names their columns, it must have just those two."""
    tables = [_rows(text, delimiter) for delimiter in ",;\t|"]
    for rows in tables:
        for index, (_, cells) in enumerate(rows):
            titles = [cell.strip().lower() for cell in cells]
            for parent, child in _HEADERS:
                if parent in titles and child in titles:
                    return _listed_edges(rows[index + 1 :], titles.index(parent), titles.index(child), len(titles))
    rows = max(tables, key=lambda rows: sum(len(cells) == 2 for _, cells in rows))
    if not any(len(cells) == 2 for _, cells in rows):
        raise InputError("It is not a list of edges. Give it two columns, or a header that names parent and child.")
    return _listed_edges(rows, 0, 1, 2)


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The rows that hold anything but a Markdown fence, with their line numbers."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    padding = "" if '"' in text else " \t"  # only quotes can make outer spaces part of a name
    try:
        rows = [(reader.line_num, [cell.strip(padding) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}. Check its quotes.") from None
    return [(line, cells) for line, cells in rows if any(cells) and not re.fullmatch(r"```\w*", "".join(cells))]


def _listed_edges(
    rows: list[tuple[int, list[str]]], parent: int, child: int, width: int
) -> tuple[list[Name], list[Edge]]:
    nodes, edges = list[str](), list[tuple[str, str]]()
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(f"line {line}: It has {len(cells)} cells, not {width}. Write each edge as parent,child.")
        pair = [(cells + [""] * width)[column] for column in (parent, child)]
        ends = [cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in pair if cell]
        nodes += ends
        if len(ends) == 2:
            edges.append((ends[0], ends[1]))
    spelled = {unicodedata.normalize("NFC", name): name for name in reversed(nodes)}  # é can be typed in two ways
    first = {name: spelled[unicodedata.normalize("NFC", name)] for name in nodes}
    return list(dict.fromkeys(first.values())), [(first[parent], first[child]) for parent, child in edges]


def to_model_string(dag: Dag) -> str:
    """bnlearn's [a][b][c|a:b]. Its punctuation is percent-encoded inside names."""
    names = [
        re.sub(r"[\[\]|:\n\r]|%(?=[0-9A-Fa-f]{2})", lambda match: quote(match[0]), name) for name in as_texts(dag.nodes)
    ]
    families = (":".join(names[parent] for parent in parents) for parents in dag.parent_positions)
    return (
        "".join(
            f"[{name}|{parents}]" if parents else f"[{name}]" for name, parents in zip(names, families, strict=True)
        )
        + "\n"
    )


def parse_model_string(text: str) -> Dag:
    """The graph of a bnlearn model string."""
    family = re.compile(r"\[([^\[\]|:]++)(?:\|([^\[\]|]++))?\]")
    families = family.findall(text)
    if (rest := family.sub("", text).strip()) or not families:
        raise InputError(f"It is not a model string such as [a][b|a][c|a:b]: {rest[:40]!r} is out of place.")
    edges = [
        (unquote(parent), unquote(child)) for child, parents in families if parents for parent in parents.split(":")
    ]
    return Dag([unquote(child) for child, _ in families], edges)
