"""A network as flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Longs


class Layout(NamedTuple):
    """P(v = k | parents) is `cells[first_cell[v] + Σ state(parent) · stride + k]`.

    The edges into v are `first_parent[v] : first_parent[v + 1]` of `parent` and `stride`, and those out of it are
    `first_child[v] : first_child[v + 1]` of `child`. `order` lists the variables with parents before children.
    """

    arity: Longs
    order: Longs
    first_parent: Longs
    parent: Longs
    stride: Longs
    first_child: Longs
    child: Longs
    first_cell: Longs
    cells: Floats


def lay_out(
    order: Sequence[int], parents: Sequence[Sequence[int]], children: Sequence[Sequence[int]], tables: Sequence[Floats]
) -> Layout:
    """Flatten a network whose tables have one axis a parent and the child last."""

    def longs(values: Sequence[int]) -> Longs:
        return np.array(values, np.int64)

    def starts(sizes: Sequence[int]) -> Longs:
        return np.cumsum([0, *sizes], dtype=np.int64)

    return Layout(
        arity=longs([table.shape[-1] for table in tables]),
        order=longs(order),
        first_parent=starts([len(family) for family in parents]),
        parent=longs([parent for family in parents for parent in family]),
        stride=longs([size for table in tables for size in np.cumprod(table.shape[:0:-1])[::-1]]),
        first_child=starts([len(family) for family in children]),
        child=longs([child for family in children for child in family]),
        first_cell=starts([table.size for table in tables]),
        cells=np.concatenate([table.ravel() for table in tables]),
    )
