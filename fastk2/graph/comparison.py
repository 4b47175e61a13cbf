"""How far one graph is from another."""

from dataclasses import dataclass

from fastk2.errors import InputError, listed
from fastk2.graph.dag import Dag, Graph, as_dag
from fastk2.graph.edges import Edge, arrow
from fastk2.graph.pdag import Pdag
from fastk2.names import Name

Ends = frozenset[Name]


@dataclass(frozen=True)
class Comparison:
    """A learned graph beside the true one.

    `missing` and `extra` are pairs that only the truth, or only the learned graph, joins. `reversed` are learned
    edges that the truth has the other way round, whether or not data could tell. `misoriented` are those on whose
    direction the two equivalence classes differ, so `shd` counts the missing, the extra and the misoriented.
    Precision, recall and F1 are about which pairs are joined, whatever the direction.
    """

    shd: int
    missing: list[Edge]
    extra: list[Edge]
    reversed: list[Edge]
    misoriented: list[Edge]
    precision: float
    recall: float
    f1: float

    def __str__(self) -> str:
        lines = [
            f"SHD {self.shd}: {len(self.missing)} missing, {len(self.extra)} extra, "
            f"{len(self.misoriented)} misoriented in the equivalence class",
            f"Adjacencies: precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}",
        ]
        kinds = {
            "Missing": self.missing,
            "Extra": self.extra,
            "Reversed": self.reversed,
            "Misoriented": self.misoriented,
        }
        for title, edges in kinds.items():
            if edges:
                rest = f" and {len(edges) - 12} more" if len(edges) > 12 else ""
                lines.append(f"{title}: {', '.join(arrow(*edge) for edge in edges[:12])}{rest}")
        return "\n".join(lines)

    __repr__ = __str__


def shd(a: Graph | Pdag, b: Graph | Pdag) -> int:
    """The structural Hamming distance between two equivalence classes (Tsamardinos et al. 2006).

    >>> shd([("a", "b"), ("b", "c")], [("a", "b"), ("c", "b")])
    2
    """
    return compare(a, b).shd


def compare(learned: Graph | Pdag, truth: Graph | Pdag) -> Comparison:
    """SHD, the missing, extra and reversed edges, precision, recall and F1. A `Pdag` stands for its own class."""
    ours, theirs = (graph if isinstance(graph, Pdag) else as_dag(graph) for graph in (learned, truth))
    if any(isinstance(graph, Dag | Pdag) or hasattr(graph, "dag") for graph in (learned, truth)):
        _check_same_variables(ours.nodes, theirs.nodes)
    found, true = _joined(ours), _joined(theirs)
    found_arrows, true_arrows = _class_arrows(ours), _class_arrows(theirs)
    missing = [edge for ends, edge in true.items() if ends not in found]
    extra = [edge for ends, edge in found.items() if ends not in true]
    shared = {ends: edge for ends, edge in found.items() if ends in true}
    misoriented = [edge for ends, edge in shared.items() if found_arrows.get(ends) != true_arrows.get(ends)]
    true_edges = set(theirs.edges)
    return Comparison(
        shd=len(missing) + len(extra) + len(misoriented),
        missing=missing,
        extra=extra,
        reversed=[(a, b) for a, b in ours.edges if (b, a) in true_edges],
        misoriented=misoriented,
        precision=len(shared) / len(found) if found else 1.0,
        recall=len(shared) / len(true) if true else 1.0,
        f1=2 * len(shared) / (len(found) + len(true)) if found or true else 1.0,
    )


def _check_same_variables(ours: list[Name], theirs: list[Name]) -> None:
    """One graph may leave out variables, as a list of edges does. If both do, the names do not match."""
    only_ours, only_theirs = set(ours) - set(theirs), set(theirs) - set(ours)
    if only_ours and only_theirs:
        raise InputError(
            f"The graphs have different variables: only the first has {listed(sorted(only_ours, key=str))}, "
            f"and only the second has {listed(sorted(only_theirs, key=str))}. Give them the same names."
        )


def _joined(graph: Dag | Pdag) -> dict[Ends, Edge]:
    edges = graph.edges + graph.undirected if isinstance(graph, Pdag) else graph.edges
    return {frozenset(edge): edge for edge in edges}


def _class_arrows(graph: Dag | Pdag) -> dict[Ends, Edge]:
    return {frozenset(edge): edge for edge in (graph if isinstance(graph, Pdag) else graph.cpdag()).edges}
