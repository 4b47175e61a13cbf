"""Random networks, as truths to be recovered."""

from numbers import Real

import numpy as np

from fastk2.errors import InputError, positive_number, whole_number
from fastk2.graph.dag import Dag
from fastk2.network.network import Network
from fastk2.network.tables import MAX_CELLS, normalised
from fastk2_kernels.contract import MAX_STATES

MOST_VARIABLES = 100_000


def random_network(
    variables: int,
    density: float = 1.5,
    arity: int = 2,
    *,
    max_parents: int = 4,
    concentration: float = 0.5,
    seed: int = 0,
) -> Network:
    """A network over v0, v1, … with `density` edges a variable, and `arity` states for each.

    The causal order is random, so the names and the columns say nothing of it. Each row of a table is drawn from a
    symmetric Dirichlet distribution: the lower its `concentration`, the stronger the edges.

    >>> len(random_network(10, density=1.2).dag.edges)
    12
    """
    n, limit = whole_number("variables", variables, 1), whole_number("max_parents", max_parents)
    arity, concentration = whole_number("arity", arity, 2), positive_number("concentration", concentration)
    if n > MOST_VARIABLES or arity > MAX_STATES:
        raise InputError(f"A random network has at most {MOST_VARIABLES:,} variables of {MAX_STATES:,} states.")
    room = np.minimum(np.arange(n), min(limit, n))
    if isinstance(density, bool) or not isinstance(density, Real) or not 0 <= float(density) * n <= room.sum() + 1e-9:
        raise InputError(
            f"density is the edges a variable. With {n:,} variables and max_parents={limit}, "
            f"it must be from 0 to {room.sum() / n:.3g}, not {density!r}."
        )
    random = np.random.default_rng([whole_number("seed", seed), n])
    order, sizes = random.permutation(n), random.multivariate_hypergeometric(room, round(float(density) * n))
    if sum(arity ** (size + 1) for size in sizes.tolist()) > MAX_CELLS:
        raise InputError(f"The tables would have over {MAX_CELLS:,} cells. Lower arity, density or max_parents.")
    parents: list[list[int]] = [[] for _ in range(n)]
    for place, size in enumerate(sizes.tolist()):
        parents[order[place]] = order[random.choice(place, size, replace=False)].tolist() if size else []
    tables = [normalised(random.gamma(concentration, size=(arity,) * (len(family) + 1))) for family in parents]
    dag = Dag.from_positions([f"v{i}" for i in range(n)], parents)
    return Network.from_positions(dag, dict.fromkeys(dag.nodes, range(arity)), tables)
