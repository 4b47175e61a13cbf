"""The kernels that answer requests from tables of bits."""

import numpy as np
from numpy.typing import NDArray

from fastk2_kernels.contract import Floats, Longs, Requests, Terms
from fastk2_kernels.cpu.counting import count_block, subtract
from fastk2_kernels.cpu.packing import Packed, Samples
from fastk2_kernels.cpu.planning import BLOCK, Costs, plan
from fastk2_kernels.cpu.records import (
    LENGTH,
    MOST_VARIABLES,
    N_VARIABLES,
    REQUEST,
    SAMPLE,
    SPAN,
    VARIABLES,
    WIDTH,
    WORTH_HOLDING,
    Store,
    hold,
)
from fastk2_kernels.cpu.reduction import add_terms
from fastk2_kernels.cpu.terms import prepare
from fastk2_kernels.cpu.workspace import WAVE_CELLS, Workspace
from fastk2_kernels.jit import kernel, step

Flags = NDArray[np.bool_]


@step
def _in_pool(requests: Requests, request: int) -> slice:
    first = requests.first[request]
    return slice(first, first + requests.start[request + 1] - requests.start[request] - 1)


@kernel
def count_wave(
    packed: Packed, samples: Samples, held: Store, space: Workspace, costs: Costs, requests: Requests, waiting: Longs
) -> tuple[int, int]:
    """Count the first few of the `waiting` requests into records that lie one after the other in the workspace.

    Return how many requests were taken, and where the records end. A request that no table suits leaves no record.
    """
    n_rows, taken, end = packed.codes.shape[1], 0, 0
    while taken < len(waiting) and end < (WAVE_CELLS if n_rows > 2 * BLOCK else 1):
        request, record = waiting[taken], space.records[end:]
        taken += 1
        n = 0
        while n < min(requests.parents.shape[1], MOST_VARIABLES) and requests.parents[request, n] >= 0:
            record[VARIABLES + n] = requests.parents[request, n]
            n += 1
        record[VARIABLES + n], record[N_VARIABLES] = requests.child[request], n + 1
        record[SAMPLE], record[REQUEST] = requests.sample[request], request
        if n < MOST_VARIABLES and plan(
            packed, samples, held, space, costs, record, requests.pool[_in_pool(requests, request)]
        ):
            end += record[LENGTH]

    for first_row in range(0, n_rows + BLOCK, BLOCK):
        place = 0
        while place < end:
            record = space.records[place:]
            place += record[LENGTH]
            if first_row >= n_rows:
                subtract(held, space, record)
                if record[WORTH_HOLDING]:
                    hold(held, record)
            elif record[WIDTH] and first_row & record[SPAN] - 1 == 0:
                count_block(packed, samples, space, record, first_row)
    return taken, end


@kernel
def score_requests(
    packed: Packed,
    samples: Samples,
    held: Store,
    space: Workspace,
    costs: Costs,
    requests: Requests,
    waiting: Longs,
    terms: Terms,
    scale: float,
    sums: Longs,
    counted: Flags,
) -> None:
    """Put the fixed-point sums of the `waiting` requests in their places in `sums`, and mark those as `counted`."""
    prepare(space.memo, scale, terms.divisor)
    while len(waiting):
        taken, end = count_wave(packed, samples, held, space, costs, requests, waiting)
        waiting, place = waiting[taken:], 0
        while place < end:
            record = space.records[place:]
            request = record[REQUEST]
            candidates, own = (
                requests.pool[_in_pool(requests, request)],
                sums[requests.start[request] : requests.start[request + 1]],
            )
            add_terms(packed, space, record, end - place, candidates, terms.prior[request], terms.kind, own)
            counted[request] = True
            place += record[LENGTH]


@kernel
def finish_scores(requests: Requests, terms: Terms, scale: float, sums: Longs, scores: Floats, marks: Longs) -> None:
    """Turn the sums into scores, in place if they share memory. `marks` is zeroed scratch, one a variable."""
    unit = 1 / scale
    for request in range(len(requests.child)):
        marks[requests.child[request]] = request + 1
        for parent in requests.parents[request]:
            if parent >= 0:
                marks[parent] = request + 1
        place, penalty = np.uint64(requests.start[request]), terms.penalty[request]
        scores[place] = sums[place] * unit - penalty[0]
        for variable in requests.pool[_in_pool(requests, request)]:
            candidate, place = np.uint32(variable), place + np.uint64(1)
            score = sums[place] * unit - penalty[np.uint32(terms.kind[candidate])]
            scores[place] = -np.inf if marks[candidate] == request + 1 else score
