"""What a learner returns."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastk2.data.dataset import Dataset
from fastk2.errors import listed
from fastk2.graph.dag import Dag
from fastk2.graph.display import Drawable
from fastk2.graph.edges import Edge
from fastk2.names import Name
from fastk2.output import PathLike
from fastk2.scores import Score

if TYPE_CHECKING:
    from fastk2.network.network import Network


class Shareable(Drawable):
    """How a result prints, shows itself in a notebook and is saved, whether fresh or read from a file."""

    def edge_lines(self: Any) -> list[str]:
        """The graph as text."""
        return list(self.dag.edge_lines())

    def save(self, path: PathLike, *, command: Sequence[str] | None = None) -> None:
        """Write the result. The extension picks the format, as docs/files.md lists them.

        `command` is the words of the command line that learned it, which .json and .html keep.
        """
        from fastk2.report.saving import save_result

        save_result(self, path, command)

    def __repr__(self: Any) -> str:
        return "\n".join([*self.summary(), *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str | None:
        picture = self._repr_svg_()
        return picture and f'<pre>{html.escape(repr(self))}</pre><div style="overflow: auto">{picture}</div>'


@dataclass(frozen=True, repr=False, eq=False)
class Result(Shareable):
    """A learned graph, its score, and how it was found. It prints as a short summary."""

    dag: Dag
    score: float
    method: str
    criterion: Score
    """The score that `score` is a value of."""
    data: Dataset
    seed: int
    options: Mapping[str, Any]
    """The other keywords that shaped the search."""
    backend: str
    seconds: float
    """Without the time spent compiling."""
    families_scored: int
    cut_short: bool
    """Whether the time limit or Ctrl-C ended the search."""
    interrupted: bool
    """Whether it was Ctrl-C."""

    @property
    def at_limit(self) -> list[Name]:
        """The variables that reached `max_parents`."""
        families = zip(self.dag.nodes, self.dag.parent_positions, strict=True)
        return [name for name, parents in families if len(parents) == self.options.get("max_parents")]

    @cached_property
    def open_edges(self) -> list[Edge]:
        """The edges whose direction neither the data, the order nor the knowledge decides."""
        return [] if "order" in self.options else self.dag.cpdag(self.options.get("knowledge")).undirected

    def edge_lines(self) -> list[str]:
        lines = [f"{a} − {b}" for a, b in self.open_edges]
        return [*self.dag.edge_lines(), *(["", f"Could as well be reversed: {', '.join(lines)}"] if lines else [])]

    @property
    def notes(self) -> list[str]:
        """What was decided about the data for the user."""
        return list(self.data.notes)

    def details(self) -> list[str]:
        """The summary's lines that are particular to the method."""
        return []

    def extras(self) -> dict[str, Any]:
        """What is particular to the method, in the types of JSON."""
        return {}

    def fit(self) -> "Network":
        """The graph with tables fitted to the data by `Dag.fit`'s defaults, or the learner's own `network`."""
        return getattr(self, "network", None) or self._fitted

    @cached_property
    def _fitted(self) -> "Network":
        return self.dag.fit(self.data, seed=self.seed)

    def summary(self) -> list[str]:
        """The lines that describe the result, without the data's notes."""
        edges, nodes = len(self.dag.edges), len(self.dag.nodes)
        lines = [
            f"{self.method}: {edges:,} edge{'s' * (edges != 1)} among {nodes:,} variable{'s' * (nodes != 1)}, "
            f"from {self.data.n_rows:,} rows in {self.seconds:.2g} s on the {self.backend.upper()}",
            f"Score ({self.criterion}): {self.score:,.3f}",
            *self.details(),
        ]
        if self.open_edges:
            lines.append(f"Edges whose direction the data leaves open: {len(self.open_edges):,}")
        if self.cut_short:
            lines.append(f"Cut short by {'Ctrl-C' if self.interrupted else 'the time limit'}: this is the best so far.")
        if self.dag.isolated:
            lines.append(f"Without any edge: {listed(self.dag.isolated)}")
        if self.at_limit:
            lines.append(f"At the limit of max_parents={self.options['max_parents']}: {listed(self.at_limit)}")
        return lines
