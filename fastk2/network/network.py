"""A graph with a conditional probability table for each variable."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fastk2.data.column import Cuts, Label
from fastk2.data.dataset import Dataset
from fastk2.errors import InputError, listed, whole_number
from fastk2.graph.dag import Dag, Graph, as_dag
from fastk2.graph.display import Drawable
from fastk2.graph.edges import items_of, parents_first
from fastk2.names import Name
from fastk2.network.tables import as_table, check_states, find_state
from fastk2.output import PathLike
from fastk2.scoring.engine import as_threads
from fastk2_kernels.contract import Floats

if TYPE_CHECKING:
    from fastk2_kernels.networks.layout import Layout


class Network(Drawable):
    """A discrete Bayesian network. Most come from `Dag.fit` or `read_network`.

    `states` maps each variable to its labels, and `tables` to its probabilities: one axis for each of
    `dag.parents(name)`, which are in the order of `states`, and the variable itself last. `cuts` holds the bin edges
    of the variables that were numbers, so that new data is binned alike.

    >>> states = {"rain": ["no", "yes"], "wet": ["no", "yes"]}
    >>> network = Network([("rain", "wet")], states, {"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.25, 0.75]]})
    >>> network.probability("wet", "yes", given={"rain": "yes"})
    0.75
    """

    dag: Dag
    states: dict[Name, tuple[Label, ...]]
    tables: dict[Name, Floats]
    cuts: dict[Name, Cuts]

    def __init__(
        self,
        graph: Graph,
        states: Mapping[Name, Sequence[Label]],
        tables: Mapping[Name, Any],
        cuts: Mapping[Name, Cuts] | None = None,
    ) -> None:
        if not isinstance(states, Mapping) or not isinstance(tables, Mapping) or not states:
            raise InputError("A network needs states and tables: two dicts with an entry for each variable.")
        dag = as_dag(graph, list(states))
        if unmatched := [name for name in {**states, **tables} if (name in states) != (name in tables)]:
            raise InputError(f"Each variable needs both states and a table, but {listed(unmatched)} has only one.")
        labels = {name: tuple(items_of(states[name], f"The states of {name!r}")) for name in dag.nodes}
        for name in [*dag.nodes, *(cuts or ())]:
            dag.position(name)
            check_states(name, labels[name])
        checked = []
        for name in dag.nodes:
            parents = dag.parents(name)
            checked.append(as_table(name, parents, tuple(len(labels[v]) for v in [*parents, name]), tables[name]))
        vars(self).update(vars(self.from_positions(dag, labels, checked, cuts)))

    @classmethod
    def from_positions(
        cls,
        dag: Dag,
        states: Mapping[Name, Sequence[Label]],
        tables: Sequence[Floats],
        cuts: Mapping[Name, Cuts] | None = None,
    ) -> "Network":
        """Wrap normalised tables, in the order of `dag.nodes`, without checking or copying them."""
        network = cls.__new__(cls)
        network.dag = dag
        network.states = {name: tuple(states[name]) for name in dag.nodes}
        network.tables = dict(zip(dag.nodes, tables, strict=True))
        network.cuts = {name: edges for name, edges in (cuts or {}).items() if name in network.states}
        for table in tables:
            table.flags.writeable = False
        return network

    @cached_property
    def layout(self) -> "Layout":
        """The network as the flat arrays that kernels take."""
        from fastk2_kernels.networks.layout import lay_out

        parents = self.dag.parent_positions
        order = parents_first(parents)
        return lay_out(order, parents, self.dag.child_positions, list(self.tables.values()))

    @property
    def n_parameters(self) -> int:
        """The number of free parameters."""
        return sum(table.size - table.size // table.shape[-1] for table in self.tables.values())

    def probability(self, name: Name, state: Label, given: Mapping[Name, Label] | None = None) -> float:
        """One cell of a variable's table. `given` holds a state for each of its parents, and nothing else."""
        parents, given = self.dag.parents(name), {} if given is None else given
        if not isinstance(given, Mapping) or set(given) != set(parents):
            raise InputError(
                f"given must be a dict with a state for each parent of {name!r} ({listed(parents) or 'it has none'}), "
                f"not {given!r}. For other queries, use to_pyagrum() or to_pgmpy()."
            )
        cell = {**given, name: state}
        return float(self.tables[name][tuple(find_state(v, self.states[v], cell[v]) for v in [*parents, name])])

    def sample(self, n: int, seed: int = 0, *, threads: int | None = None) -> Dataset:
        """Draw n rows. With the same seed, a smaller sample is the start of a larger one."""
        from fastk2_kernels.networks.sampling import sample

        n, key, threads = whole_number("n", n, 1), random_key(seed), as_threads(threads)
        try:
            codes = np.empty((len(self.states), n), np.uint8 if self.layout.arity.max() < 256 else np.uint16)
        except (MemoryError, ValueError):
            raise InputError(f"{n:,} rows do not fit in memory. Draw fewer at a time, with different seeds.") from None
        sample(self.layout, key, codes, threads)
        return Dataset.from_codes(codes, self.dag.nodes, self.states, cuts=self.cuts)

    def log_likelihood(self, data: Any, *, threads: int | None = None) -> float:
        """The log-probability of the rows, added up, with missing cells summed out exactly."""
        from fastk2.network.evidence import log_likelihood

        return log_likelihood(self, data, as_threads(threads))

    def impute(self, data: Any, method: str = "likeliest", *, seed: int = 0, threads: int | None = None) -> Dataset:
        """The network's columns of `data`, with each row's missing cells filled in given its other cells.

        `method` is "likeliest", for their most probable joint states, or "draw", for a draw from their posterior.
        """
        from fastk2.network.evidence import impute

        return impute(self, data, method, seed, as_threads(threads))

    def save(self, path: PathLike) -> None:
        """Write .bif, .bif.gz, .net or .json, through pyAgrum .xmlbif, .bifxml or .xdsl, or a picture of the graph."""
        from fastk2.network.files import write_network

        write_network(self, path)

    def to_pgmpy(self) -> Any:
        """The network as a `pgmpy.models.DiscreteBayesianNetwork`."""
        from fastk2.network.libraries import to_pgmpy

        return to_pgmpy(self)

    def to_pyagrum(self) -> Any:
        """The network as a `pyagrum.BayesNet`, whose names and labels are all text."""
        from fastk2.network.libraries import to_pyagrum

        return to_pyagrum(self)

    @classmethod
    def from_pgmpy(cls, model: Any) -> "Network":
        """The network of a `pgmpy.models.DiscreteBayesianNetwork`."""
        from fastk2.network.libraries import from_pgmpy

        return from_pgmpy(model)

    @classmethod
    def from_pyagrum(cls, model: Any) -> "Network":
        """The network of a `pyagrum.BayesNet`."""
        from fastk2.network.libraries import from_pyagrum

        return from_pyagrum(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network.from_positions, (self.dag, self.states, list(self.tables.values()), self.cuts)

    def __repr__(self) -> str:
        return f"<Network: {len(self.states)} variables, {len(self.dag.edges)} edges, {self.n_parameters:,} parameters>"


def random_key(seed: int) -> int:
    """The key of a kernel's random numbers: 62 scrambled bits, which leave room to add a row's number."""
    return int(np.random.SeedSequence(whole_number("seed", seed)).generate_state(1, np.uint64)[0]) >> 2
