"""Networks to and from pgmpy and pyAgrum."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastk2.data.column import Label
from fastk2.errors import InputError, optional_import
from fastk2.graph.edges import as_texts
from fastk2.names import Name
from fastk2.network.network import Network
from fastk2_kernels.contract import Floats

Family = tuple[Sequence[Name], Floats]
"""The variables of a table's axes, in any order, and the table."""


def from_families(states: Mapping[Name, Sequence[Label]], families: Mapping[Name, Family]) -> Network:
    """A checked network from each variable's table, whatever the order of its axes."""
    rank = {name: position for position, name in enumerate(states)}
    edges, tables = [], {}
    for child, (axes, table) in families.items():
        parents = sorted(set(axes) - {child}, key=rank.__getitem__)
        edges += [(parent, child) for parent in parents]
        tables[child] = table.transpose([axes.index(name) for name in [*parents, child]])
    return Network(edges, states, tables)


def to_pgmpy(network: Network) -> Any:
    """See `Network.to_pgmpy`."""
    model = optional_import("pgmpy.models", "to_pgmpy").DiscreteBayesianNetwork()
    tabular = optional_import("pgmpy.factors.discrete", "to_pgmpy").TabularCPD
    model.add_nodes_from(network.dag.nodes)
    model.add_edges_from(network.dag.edges)
    for name, table in network.tables.items():
        parents, (*parent_arity, arity) = network.dag.parents(name), table.shape
        labels = {variable: list(network.states[variable]) for variable in [name, *parents]}
        model.add_cpds(tabular(name, arity, table.reshape(-1, arity).T, parents, parent_arity, state_names=labels))
    return model


def from_pgmpy(model: Any) -> Network:
    """See `Network.from_pgmpy`."""
    if not isinstance(model, optional_import("pgmpy.models", "from_pgmpy").DiscreteBayesianNetwork):
        raise InputError(f"from_pgmpy needs a pgmpy DiscreteBayesianNetwork, not {type(model).__name__}.")
    try:
        model.check_model()
    except ValueError as error:
        raise InputError(f"The pgmpy model is not a whole network: {error}") from None
    tables = {table.variable: table for table in model.get_cpds()}
    states = {
        name: [label.item() if isinstance(label, np.generic) else label for label in tables[name].state_names[name]]
        for name in model.nodes
    }
    return from_families(states, {name: (table.variables, np.asarray(table.values)) for name, table in tables.items()})


def to_pyagrum(network: Network) -> Any:
    """See `Network.to_pyagrum`."""
    gum = optional_import("pyagrum", "to_pyagrum")
    model = gum.BayesNet("network")
    for text, (name, labels) in zip(as_texts(network.dag.nodes), network.states.items(), strict=True):
        model.add(gum.LabelizedVariable(text, text, as_texts(labels, f"states of {name!r}")))
    for child, (parents, table) in enumerate(zip(network.dag.parent_positions, network.tables.values(), strict=True)):
        for parent in reversed(parents):  # pyAgrum's first axis varies fastest
            model.addArc(parent, child)
        model.cpt(child).fillWith(table.ravel().tolist())
    return model


def pyagrum_families(model: Any) -> tuple[dict[Name, Sequence[Label]], dict[Name, Family]]:
    """The states and the unchecked tables of a pyAgrum network."""
    nodes = {model.variable(node).name(): node for node in sorted(model.nodes())}
    return (
        {name: model.variable(node).labels() for name, node in nodes.items()},
        {name: (model.cpt(node).names[::-1], model.cpt(node).toarray()) for name, node in nodes.items()},
    )


def from_pyagrum(model: Any) -> Network:
    """See `Network.from_pyagrum`."""
    if not isinstance(model, optional_import("pyagrum", "from_pyagrum").BayesNet):
        raise InputError(f"from_pyagrum needs a pyagrum.BayesNet, not {type(model).__name__}.")
    return from_families(*pyagrum_families(model))
