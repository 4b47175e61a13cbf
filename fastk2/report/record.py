"""A result without its rows: what JSON files hold and reports show."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import fastk2
from fastk2.data.column import Cuts, Label
from fastk2.errors import InputError, listed
from fastk2.graph.consensus import EdgeStrength
from fastk2.graph.dag import Dag
from fastk2.graph.pdag import Pdag
from fastk2.names import Name
from fastk2.network.network import Network
from fastk2.report.strokes import known_directions
from fastk2.scores import BY_NAME, Score
from fastk2.search.result import Shareable
from fastk2_kernels.contract import Floats

if TYPE_CHECKING:
    from fastk2.search.result import Result

MOST_CELLS = 2**22
"""The probabilities that a record holds, about 100 MB of JSON. The largest tables are left out to keep within it."""


@dataclass(frozen=True, repr=False, eq=False)
class SavedResult(Shareable):
    """What `read_result` returns. The fields mean what they do in `Result`, with the options in the types of JSON."""

    dag: Dag
    pdag: Pdag
    """The graph with its open directions left undirected."""
    states: dict[Name, tuple[Label, ...]]
    cuts: dict[Name, Cuts]
    tables: dict[Name, Floats]
    """As in `Network`, without those that were too large."""
    score: float
    method: str
    criterion: str
    seed: int
    options: dict[str, Any]
    n_rows: int
    backend: str
    seconds: float
    families_scored: int
    cut_short: bool
    interrupted: bool
    notes: list[str]
    version: str
    """The release of fastk2 that learned it."""
    command: list[str] | None
    """The words of the command line that learned it, if one did."""
    call: str
    """The same search in Python."""
    lines: list[str]
    particulars: dict[str, Any]

    @cached_property
    def network(self) -> Network:
        return whole_network(self.dag, self.states, self.tables, self.cuts)

    def fit(self) -> Network:
        """The network with the tables that were saved."""
        return self.network

    def summary(self) -> list[str]:
        return list(self.lines)

    def extras(self) -> dict[str, Any]:
        """What is particular to the method."""
        return dict(self.particulars)

    def table(self) -> list[EdgeStrength]:
        """A bootstrap's strengths: every pair that some replicate joins."""
        if self.method != "bootstrap":
            raise InputError(f"Only a bootstrap has a table of strengths, and this is a result of {self.method}.")
        return [EdgeStrength(*map(row.get, EdgeStrength._fields)) for row in self.particulars["strengths"]]


def whole_network(
    dag: Dag, states: Mapping[Name, Sequence[Label]], tables: Mapping[Name, Floats], cuts: Mapping[Name, Cuts]
) -> Network:
    """The network of a file's checked tables, if none was left out."""
    if lacking := [name for name in dag.nodes if name not in tables]:
        raise InputError(
            f"The table of {listed(lacking)} was too large to keep, so there is a graph but no whole network. "
            "Fit the graph to the data again, or learn with a lower max_parents."
        )
    return Network.from_positions(dag, states, [tables[name] for name in dag.nodes], cuts)


def record_of(result: "Result | SavedResult", command: Sequence[str] | None = None) -> SavedResult:
    """Everything about a result but its rows. `command` is the command line that learned it."""
    words = None if command is None else list(map(str, command))
    if isinstance(result, SavedResult):
        return result if words is None else dataclasses.replace(result, command=words)
    tables, notes = _tables(result), result.notes
    if lacking := [name for name in result.dag.nodes if name not in tables]:
        notes = [*notes, f"The table of {listed(lacking)} is too large to keep, and is left out."]
    history = {key: getattr(result, key) for key in ("trace", "scores") if hasattr(result, key)}
    same = "dag", "score", "method", "seed", "backend", "seconds", "families_scored", "cut_short", "interrupted"
    return SavedResult(
        **{key: getattr(result, key) for key in same},
        pdag=known_directions(result),
        states=result.data.states,
        cuts=result.data.cuts,
        tables=tables,
        criterion=str(result.criterion),
        options=in_json_types(result.options),
        n_rows=result.data.n_rows,
        notes=notes,
        version=fastk2.__version__,
        command=words,
        call=_python_call(result),
        lines=result.summary(),
        particulars=in_json_types(history | result.extras()),
    )


def in_json_types(value: Any) -> Any:
    """A copy that strict JSON can hold. Infinities, and objects that have no better form, become text."""
    match value:
        case np.ndarray() | np.generic():
            return in_json_types(value.tolist())
        case float():
            return value if math.isfinite(value) else str(value)
        case None | str() | int():
            return value
        case Mapping():
            return {str(key): in_json_types(item) for key, item in value.items()}
        case list() | tuple() | range():
            return [in_json_types(item) for item in value]
        case Dag():
            return in_json_types(value.edges)
        case fastk2.Knowledge():
            return in_json_types(vars(value))
    return str(value)


def _tables(result: "Result") -> dict[Name, Floats]:
    """The fitted tables, or the smallest of them if all are too many."""
    dag, states = result.dag, result.data.states
    families = {name: [*dag.parents(name), name] for name in dag.nodes}
    sizes = {name: math.prod(len(states[member]) for member in family) for name, family in families.items()}
    kept, room = set(), MOST_CELLS
    for name in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[name]) >= 0 and len(families[name]) <= 64:
            kept.add(name)
    if len(kept) == len(sizes) or hasattr(result, "network"):
        network = result.fit()
    else:
        network = Dag(dag.nodes, [edge for edge in dag.edges if edge[1] in kept]).fit(result.data, seed=result.seed)
    return {name: table for name, table in network.tables.items() if name in kept}


def _python_call(result: "Result") -> str:
    keywords = {**result.options, "score": result.criterion, "seed": result.seed}
    if "search_score" in keywords:  # restarts, whose winner another score picked
        keywords["select"], keywords["score"] = result.criterion, keywords.pop("search_score")
    if (threshold := getattr(result, "threshold", 0.5)) != 0.5 and result.method == "bootstrap":
        keywords["min_strength"] = threshold
    return f"fastk2.{result.method}(data, {', '.join(f'{key}={_source(value)}' for key, value in keywords.items())})"


def _source(value: Any) -> str:
    if isinstance(value, Score):
        return repr(str(value)) if value.name in BY_NAME else f"fastk2.scores.{value!r}"
    return f"fastk2.{value!r}" if isinstance(value, fastk2.Knowledge) else repr(in_json_types(value))
