"""What a picture says of each edge: its strength, whether its direction is known, or how two graphs differ on it."""

from typing import Any, NamedTuple

from fastk2.graph.comparison import compare
from fastk2.graph.consensus import Consensus
from fastk2.graph.dag import Dag, as_dag
from fastk2.graph.edges import Edge
from fastk2.graph.formats import pen_width
from fastk2.graph.pdag import Pdag
from fastk2.names import Name

INK = "#1e293b"

# Blue, orange and purple stay apart for colour-blind readers, and each kind has its own dashes or arrowhead as well.
_STYLES = {
    "decided": 'color="#475569"',
    "assumed": 'color="#475569", arrowhead=empty',
    "open": 'color="#2b7bba"',
    "shared": 'color="#94a3b8"',
    "extra": 'color="#d55e00"',
    "missing": 'color="#0072b2", style=dashed',
    "misoriented": 'color="#a23b8f", style=dotted',
}
_KEYS = {
    "assumed": "Hollow arrowhead: the direction is assumed, from the order or the knowledge.",
    "open": "Blue, no arrowhead: the data leaves the direction open.",
    "shared": "Grey: in both graphs. Without an arrowhead, either direction is equivalent.",
    "extra": "Orange: extra, only in the first graph.",
    "missing": "Blue, dashed: missing, only in the second graph.",
    "misoriented": "Purple, dotted: directed otherwise in the second graph's class.",
}


class Stroke(NamedTuple):
    """One edge of a picture."""

    parent: Name
    child: Name
    kind: str
    directed: bool
    strength: float | None = None

    @property
    def title(self) -> str:
        strength = "" if self.strength is None else f", strength {self.strength:.2f}"
        return f"{self.parent} {'→' if self.directed else '—'} {self.child} ({self.kind}{strength})"

    @property
    def style(self) -> str:
        """Its attributes in DOT."""
        width = 2.2 if self.kind in ("extra", "missing", "misoriented") else 1.2
        style = [_STYLES[self.kind], f"class={self.kind}", f"dir={'forward' if self.directed else 'none'}"]
        if self.strength is not None:
            width = pen_width(self.strength)
            if self.strength < 0.995:
                style.append(f'label=" {self.strength:.2f}"')
        return ", ".join([*style, f"penwidth={width:.2f}"])


class Sketch(NamedTuple):
    nodes: list[Name]
    strokes: list[Stroke]
    caption: str


def known_directions(result: Any) -> Pdag:
    """A result's graph, with the edges undirected that neither the data, the order nor the knowledge directs."""
    dag: Dag = result.dag
    if isinstance(own := getattr(result, "pdag", None), Pdag):
        return own
    undecided = {*result.open_edges, *(edge[::-1] for edge in result.open_edges)}
    return Pdag(dag.nodes, [edge for edge in dag.edges if edge not in undecided], result.open_edges)


def strokes_of(graph: Any) -> Sketch:
    """The edges of a graph, a network or a result."""
    is_result = hasattr(graph, "dag") and hasattr(graph, "options")
    shown = graph if isinstance(graph, Pdag) else as_dag(graph)
    if isinstance(shown, Consensus):
        rows = shown.table()
        strokes = [Stroke(r.parent, r.child, r.orientation, r.orientation != "open", r.strength) for r in rows]
        return Sketch(shown.nodes, strokes, _caption(strokes, "Width: bootstrap strength, 1 where there is no number."))
    if isinstance(shown, Dag) and not is_result:
        return Sketch(shown.nodes, [Stroke(*edge, "decided", True) for edge in shown.edges], "")
    pdag = shown if isinstance(shown, Pdag) else known_directions(graph)
    kind = "assumed" if is_result and "order" in graph.options else "decided"
    member = set(shown.edges)  # open edges are laid out as the result's own DAG has them, which keeps the layers neat
    strokes = [Stroke(*edge, kind, True) for edge in pdag.edges]
    strokes += [Stroke(*((b, a) if (b, a) in member else (a, b)), "open", False) for a, b in pdag.undirected]
    return Sketch(shown.nodes, strokes, _caption(strokes))


def difference(first: Any, second: Any) -> Sketch:
    """The edges of two graphs, marked as `compare` counts them."""
    comparison = compare(first, second)
    ours, theirs = (graph if isinstance(graph, Pdag) else as_dag(graph) for graph in (first, second))
    kinds = dict.fromkeys(comparison.extra, "extra") | dict.fromkeys(comparison.misoriented, "misoriented")
    # A reversal within one equivalence class is no difference: the edge is shared, and its direction open.
    equivalent = set(comparison.reversed) - kinds.keys()
    strokes = [
        Stroke(*edge, kinds.get(edge, "shared"), directed and edge not in equivalent)
        for edge, directed in _directedness(ours).items()
    ]
    directed = _directedness(theirs)
    strokes += [Stroke(*edge, "missing", directed[edge]) for edge in comparison.missing]
    nodes = list(dict.fromkeys([*ours.nodes, *theirs.nodes]))
    return Sketch(nodes, strokes, _caption(strokes, str(comparison).splitlines()[0] + "."))


def _directedness(graph: Dag | Pdag) -> dict[Edge, bool]:
    return dict.fromkeys(graph.edges, True) | dict.fromkeys(graph.undirected if isinstance(graph, Pdag) else (), False)


def _caption(strokes: list[Stroke], *first: str) -> str:
    kinds = {stroke.kind for stroke in strokes}
    return "\n".join([*first, *(key for kind, key in _KEYS.items() if kind in kinds)])
