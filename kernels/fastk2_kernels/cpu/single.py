"""One family at a time, in a few microseconds: a batch that is made once, and a kernel that is looked up once."""

import functools
import struct
import weakref
from collections.abc import Sequence

import numpy as np

from fastk2_kernels.contract import one_family
from fastk2_kernels.cpu.expansion import FIRST_UNSUITED, N_UNSUITED, NEXT, SHARE
from fastk2_kernels.cpu.packing import Packed
from fastk2_kernels.cpu.planning import Costs
from fastk2_kernels.cpu.records import MOST_VARIABLES, Store
from fastk2_kernels.cpu.workspace import borrow_workspace, return_workspace
from fastk2_kernels.jit import Direct

_WRITERS = [struct.Struct(f"{size}i{4 * (MOST_VARIABLES - 1 - size)}s").pack_into for size in range(MOST_VARIABLES)]
_PADDING = b"\xff" * 4 * MOST_VARIABLES


class Single:
    def __init__(self, score_requests: Direct, packed: Packed, held: Store, costs: Costs, scale: float) -> None:
        requests, terms = one_family(0, [-1] * (MOST_VARIABLES - 1), 0.0, len(packed.arity))
        queue, scores = np.zeros(FIRST_UNSUITED + 1, np.int64), np.empty(1)
        space, queue[SHARE] = borrow_workspace(held.memory.dtype), 1
        weakref.finalize(self, return_workspace, space)
        arguments = packed, held, space, costs, requests, queue, terms, scale, scores
        self._run = functools.partial(score_requests.entry_for(arguments), *arguments)
        self._child, self._parents, self._prior = requests.child.data, requests.parents[0].data, terms.prior[0].data
        self._queue, self._scores = queue.data, scores.data

    def score(self, child: int, parents: Sequence[int], prior: float) -> float | None:
        """None if no table suits the family."""
        if len(parents) >= MOST_VARIABLES:
            return None
        _WRITERS[len(parents)](self._parents, 0, *parents, _PADDING)
        self._child[0], self._prior[0] = child, prior
        self._queue[NEXT] = self._queue[N_UNSUITED] = 0
        self._run()
        return None if self._queue[N_UNSUITED] else self._scores[0]
