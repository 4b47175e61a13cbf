"""Pictures of graphs, laid out by Graphviz."""

import contextlib
import html
import io
import math
import os
import re
import textwrap
import threading
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fastk2.errors import unknown
from fastk2.graph.display import PICTURES
from fastk2.graph.formats import dot_label
from fastk2.graph.text import choose_format
from fastk2.names import Name, plain
from fastk2.output import PathLike, replacing
from fastk2.report.strokes import INK, Stroke, difference, strokes_of

LAYOUTS = {
    "down": "layout=dot; rankdir=TB; nodesep=0.22; ranksep=0.42",
    "right": "layout=dot; rankdir=LR; nodesep=0.18; ranksep=0.42",
    "spring": 'layout=neato; pack=12; maxiter=200; overlap=vpsc; sep="+7"; outputorder=edgesfirst; edge [len=2.5]',
}

MOST_LAYERED_EDGES = 600
"""The time of a layout in layers grows steeply, so larger graphs are laid out by springs."""

_LONGEST_LINE = 32
_MOST_PIXELS = 8000
_DPI = 144
_DRAWING = threading.Lock()


@dataclass(frozen=True, repr=False)
class Picture:
    """A drawing of a graph. It shows itself in a notebook. In its SVG, node i has the id `ni` and stroke i `ei`."""

    nodes: list[Name]
    strokes: list[Stroke]
    caption: str
    layout: str

    @cached_property
    def svg(self) -> str:
        """The picture as an <svg> element."""
        titles = {f"n{i}": str(name) for i, name in enumerate(self.nodes)}
        titles |= {f"e{i}": stroke.title for i, stroke in enumerate(self.strokes)}
        text = re.sub(r"<!--.*?-->\n", "", self._render("svg").decode(), flags=re.DOTALL)
        return re.sub(
            r'(<g id="(\w+)"[^>]*>\s*<title>)[^<]*',
            lambda group: group[1] + html.escape(plain(titles.get(group[2], ""))),
            text[text.index("<svg") :],
        )

    def save(self, path: PathLike) -> None:
        """Write .svg, .png or .pdf."""
        kind = choose_format(path, PICTURES, "write a picture to")
        with replacing(path) as draft:
            draft.write_bytes(self.svg.encode() if kind == "svg" else self._render(kind))

    def _render(self, kind: str) -> bytes:
        import pygraphviz

        graph = pygraphviz.AGraph().from_string(self._source())
        if kind == "png":
            graph.graph_attr.update(dpi=_DPI, size=_MOST_PIXELS / _DPI)
        with _quietly():
            return bytes(graph.draw(format=kind, prog="dot"))

    def _source(self) -> str:
        place = {name: f"n{position}" for position, name in enumerate(self.nodes)}
        font = f'fontname="Helvetica", fontcolor="{INK}"'
        caption = self.caption and f" \n{self.caption}"
        lines = [
            f"{LAYOUTS[self.layout]}; pad=0.1",
            f"graph [{font}, fontsize=10, label={dot_label(caption)}]",
            f'node [{font}, fontsize=12, shape=box, style="rounded,filled", fillcolor="#f1f5f9", color="#94a3b8"]',
            'node [height=0.34, margin="0.12,0.05"]',
            f"edge [{font}, fontsize=10, arrowsize=0.7]",
            *(f"{place[name]} [id={place[name]}, {_node_label(name)}]" for name in self.nodes),
            *(
                f"{place[stroke.parent]} -> {place[stroke.child]} [id=e{number}, {stroke.style}]"
                for number, stroke in enumerate(self.strokes)
            ),
        ]
        if self.layout != "spring":  # variables without an edge form a block, not one long layer
            joined = {end for stroke in self.strokes for end in stroke[:2]}
            alone = [place[name] for name in self.nodes if name not in joined]
            width = max(math.isqrt(len(alone) // 3), 1)
            lines += [f"{a} -> {b} [style=invis]" for a, b in zip(alone, alone[width:], strict=False)]
        return "digraph {\n" + ";\n".join(lines) + "\n}"

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {len(self.nodes)} variables, {len(self.strokes)} edges>"


def draw(graph: Any, path: PathLike | None = None, *, against: Any = None, layout: str | None = None) -> Picture:
    """Draw a graph, a network or a result, and write it to `path` (.svg, .png or .pdf) if one is given.

    A bootstrap's edges are as wide as they are strong. An edge whose direction is open has no arrowhead. With
    `against`, a second graph such as the true one, the picture shows how the two differ. `layout` is "down" or "right"
    for layers, or "spring", which is the default for large graphs.

    >>> draw([("rain", "wet")], against=[("rain", "wet"), ("sprinkler", "wet")])
    <Picture: 3 variables, 2 edges>
    """
    nodes, strokes, caption = strokes_of(graph) if against is None else difference(graph, against)
    if layout is None:
        layout = "down" if len(strokes) <= MOST_LAYERED_EDGES else "spring"
    if not isinstance(layout, str) or layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    picture = Picture(nodes, strokes, caption, layout)
    if path is not None:
        picture.save(path)
    return picture


def preview(graph: Any) -> str | None:
    """The SVG for a notebook. There is none for a graph too large to read there."""
    picture = draw(graph)
    return picture.svg if max(len(picture.nodes), len(picture.strokes)) <= MOST_LAYERED_EDGES else None


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Graphviz and the font libraries in its wheel write harmless warnings straight to the process's standard error."""
    with _DRAWING, Path(os.devnull).open("w") as nowhere, contextlib.redirect_stderr(io.StringIO()):
        standard_error = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


def _node_label(name: Name) -> str:
    text = plain(name)
    lines = textwrap.wrap(text, _LONGEST_LINE) if len(text) > _LONGEST_LINE else [text]
    # Graphviz measures text in this machine's fonts, which may lack the wide characters that the viewer's have.
    ems = max((sum(1 if unicodedata.east_asian_width(sign) in "WF" else 0.4 for sign in x) for x in lines), default=0)
    label = dot_label("\n".join(lines))
    return f"label={label}, width={max(ems / 6 + 0.24, 0.45):.2f}"
