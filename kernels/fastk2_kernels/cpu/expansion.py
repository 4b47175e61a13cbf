"""The kernels that answer requests from tables of bits."""

import numpy as np

from fastk2_kernels.contract import Floats, Longs, Requests, Terms
from fastk2_kernels.cpu.counting import count_by_masks, count_by_sorting, subtract
from fastk2_kernels.cpu.lines import list_lines
from fastk2_kernels.cpu.packing import FIRST_ROW, N_ROWS, NO_BITS, SHIFT, Packed
from fastk2_kernels.cpu.planning import UNSUITED, Costs, plan, sample_rows
from fastk2_kernels.cpu.records import (
    LENGTH,
    MOST_VARIABLES,
    N_VARIABLES,
    REQUEST,
    SAMPLE,
    SORTS,
    SPAN,
    VARIABLES,
    WORTH_HOLDING,
    Counts,
    Store,
    hold,
)
from fastk2_kernels.cpu.reduction import sum_alone, sum_chosen
from fastk2_kernels.cpu.rowsets import MOST_ROWS
from fastk2_kernels.cpu.screening import screen
from fastk2_kernels.cpu.simd import fetch_add
from fastk2_kernels.cpu.terms import prepare
from fastk2_kernels.cpu.workspace import WAVE_CELLS, Workspace
from fastk2_kernels.jit import inline, integer, kernel

# A batch's *queue*, which all threads share. The requests that no table suits follow.
NEXT, SHARE, N_UNSUITED, FIRST_UNSUITED = range(4)

_MOST_CYCLES = 2e8
"""More work than this in one call would keep Ctrl-C waiting."""


@inline
def _in_pool(requests: Requests, request: int) -> slice:
    first = requests.first[request]
    return slice(first, first + requests.start[request + 1] - requests.start[request] - 1)


@inline
def _write_variables(requests: Requests, request: int, record: Counts) -> bool:
    """Whether the family has few enough."""
    record[SAMPLE], record[VARIABLES], n = requests.sample[request], requests.child[request], 1
    for parent in requests.parents[request]:
        if parent >= 0:
            if n == MOST_VARIABLES:
                return False
            place, n = VARIABLES + n, n + 1
            while place > VARIABLES and record[place - 1] > parent:
                record[place], place = record[place - 1], place - 1
            record[place] = parent
    record[N_VARIABLES] = n
    return True


@inline
def _count_records(packed: Packed, space: Workspace, end: int) -> None:
    """Take a wave through the rows together, so that each block is fetched from memory once."""
    place, first, last, least_span = 0, len(packed.segments), 0, MOST_ROWS
    while place < end:
        record = space.records[np.uint64(place) :]
        place, segments = place + record[LENGTH], packed.first_segment[np.uint32(record[SAMPLE]) :]
        if record[SPAN]:
            first, last, least_span = min(first, segments[0]), max(last, segments[1]), min(least_span, record[SPAN])
    for number in range(first, last):
        segment = packed.segments[number]
        for offset in range(0, segment[N_ROWS], least_span):
            place = 0
            while place < end:
                record = space.records[np.uint64(place) :]
                place, segments = place + record[LENGTH], packed.first_segment[np.uint32(record[SAMPLE]) :]
                if record[SPAN] and not offset & record[SPAN] - 1 and segments[0] <= number < segments[1]:
                    first_row, rows = segment[FIRST_ROW] + offset, min(record[SPAN], segment[N_ROWS] - offset)
                    if record[SORTS]:
                        count_by_sorting(packed, space, record, first_row, rows, segment[SHIFT])
                    else:
                        count_by_masks(packed, space, record, first_row, rows, segment[SHIFT])


@inline
def _count_wave(
    packed: Packed, held: Store, space: Workspace, costs: Costs, requests: Requests, queue: Longs
) -> tuple[int, float]:
    """Count the queue's next few requests into records that lie one after the other in the workspace.

    Return where the records end, and about how many cycles they took.
    """
    end, cycles, taken = 0, 0.0, 0
    while end < WAVE_CELLS and taken < queue[SHARE] and cycles < _MOST_CYCLES:
        request, record = fetch_add(queue, NEXT, 1), space.records[np.uint64(end) :]
        if request >= len(requests.child):
            break
        own = UNSUITED
        if _write_variables(requests, request, record):
            own = plan(packed, held, space, costs, record, requests.pool[_in_pool(requests, request)])
        if own == UNSUITED:
            queue[FIRST_UNSUITED + fetch_add(queue, N_UNSUITED, 1)] = request
            continue
        record[REQUEST], end, cycles, taken = request, end + record[LENGTH], cycles + own, taken + 1
        if not record[SPAN] or record[SPAN] >= sample_rows(packed, record[SAMPLE]):
            break  # it gains nothing from company, and later records may want to extend it
        if request + 1 < len(requests.child) and requests.sample[request + 1] != record[SAMPLE]:
            break

    _count_records(packed, space, end)
    place = 0
    while place < end:
        record = space.records[np.uint64(place) :]
        place += record[LENGTH]
        if record[SPAN]:
            subtract(held, space, record)
        if record[WORTH_HOLDING]:
            hold(held, record)
    return end, cycles


@kernel
def count_request(
    packed: Packed, held: Store, space: Workspace, costs: Costs, requests: Requests, queue: Longs
) -> None:
    """Leave the record of the queue's one request in the workspace."""
    _count_wave(packed, held, space, costs, requests, queue)


@kernel
def score_requests(
    packed: Packed,
    held: Store,
    space: Workspace,
    costs: Costs,
    requests: Requests,
    queue: Longs,
    terms: Terms,
    scale: float,
    scores: Floats,
) -> bool:
    """Answer some of the queue's requests, and return whether any are left. A candidate without bits gets −inf."""
    prepare(space.memo, scale, terms.divisor)
    spent = 0.0
    while queue[NEXT] < len(requests.child) and spent < _MOST_CYCLES:
        end, cycles = _count_wave(packed, held, space, costs, requests, queue)
        place, spent = 0, spent + cycles + 2000
        while place < end:
            record = space.records[np.uint64(place) :]
            _score_record(packed, space, record, end - place, requests, terms, 1 / scale, scores)
            place += record[LENGTH]
    return bool(queue[NEXT] < len(requests.child))


@inline
def _score_record(
    packed: Packed,
    space: Workspace,
    record: Counts,
    spare: int,
    requests: Requests,
    terms: Terms,
    unit: float,
    scores: Floats,
) -> None:
    """Answer a record's request. `record[spare:]` is free, and `unit` is 1 in fixed point."""
    request, likelihood = integer(record[REQUEST]), True
    priors, penalty, first = terms.prior[request], terms.penalty[request], requests.start[request]
    candidates, answers = requests.pool[_in_pool(requests, request)], scores[first + 1 : requests.start[request + 1]]
    for prior in priors:
        likelihood &= prior == 0
    family = list_lines(packed, space, record, spare, requests.child[request], likelihood)
    scores[first] = sum_alone(space, record, family, priors[0]) * unit - penalty[0]

    members, n = record[VARIABLES : VARIABLES + record[N_VARIABLES]], 0
    for variable in members:
        space.marks[variable] = 1
    bar = screen(packed, space, record, family, candidates, terms, request, scores[first], answers)
    for i in range(len(candidates)):
        if not answers[i] <= bar:
            candidate, space.chosen[np.uint64(n)] = np.uint32(candidates[i]), i
            n += (packed.first_bit[candidate] != NO_BITS) & (space.marks[candidate] == 0)
        answers[i] = -np.inf
    for variable in members:
        space.marks[variable] = 0

    sums = answers.view(np.int64)
    sum_chosen(packed, space, record, family, candidates, space.chosen[:n], priors, terms.kind, sums)
    for place in space.chosen[:n]:
        at = np.uint32(place)
        answers[at] = sums[at] * unit - penalty[np.uint32(terms.kind[np.uint32(candidates[at])])]
