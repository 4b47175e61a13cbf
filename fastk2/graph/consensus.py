"""A graph that knows how sure each of its edges is."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from fastk2.graph.dag import Dag
from fastk2.graph.edges import Edge
from fastk2.names import Name

Orientation = Literal["assumed", "decided", "open"]


class EdgeStrength(NamedTuple):
    """What a bootstrap says of one edge."""

    parent: Name
    child: Name
    strength: float
    direction: float
    """The share of the joining replicates that point from `parent` to `child`."""
    orientation: Orientation
    """Whether the order or the knowledge forced the direction, the data chose it, or neither did."""


class Consensus(Dag):
    """A `Dag` from a bootstrap. Its tables, files and pictures show the strengths and the open directions."""

    def __init__(self, nodes: Iterable[Name], rows: Iterable[EdgeStrength]) -> None:
        self._rows = sorted(rows, key=lambda row: -row.strength)
        super().__init__(nodes, [row[:2] for row in self._rows])

    def table(self) -> list[EdgeStrength]:
        """The edges, strongest first. `pandas.DataFrame` takes it as it is."""
        return list(self._rows)

    def edge_attributes(self) -> dict[Edge, dict[str, Any]]:
        return {row[:2]: dict(zip(row._fields[2:], row[2:], strict=True)) for row in self._rows}

    def edge_lines(self) -> list[str]:
        lines = [
            f"{row.strength:8.2f}  {row.direction:9.2f}  {row.orientation:11}  "
            f"{row.parent} {'—' if row.orientation == 'open' else '→'} {row.child}"
            for row in self._rows
        ]
        return ["strength  direction  orientation  edge", *lines] if lines else []

    def __reduce__(self) -> tuple[Any, ...]:
        return Consensus, (self._names, self._rows)

    def __repr__(self) -> str:
        return "\n".join([f"Consensus: {len(self._rows)} edges among {len(self._names)} variables", *self.edge_lines()])
