"""Exact inference on the missing cells of one row, by bucket elimination (Dechter 1999).

With the observed cells plugged in, each table is a factor over the missing members of its family. The missing
variables are summed out in one fixed order. A factor waits in the bucket of its first variable in that order, and a
bucket's product, summed over its variable, is a new factor: its message. Missing cells that share no family never
meet, so a row costs about as much as its largest tangle of them.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from fastk2_kernels.contract import Floats, Longs
from fastk2_kernels.jit import step
from fastk2_kernels.networks.layout import Layout

MISSING = -1
BARREN = -2  # missing, with nothing observed below it: its table sums to 1 and can be left out
NO_FACTOR = -1
WIDEST = 64  # variables in a factor; each has two states or more, so no table comes near it
TINY = 1e-100


class Buckets(NamedTuple):
    """Scratch space. With n variables, factor v is the table of v, and factor n + v is the message of v's bucket."""

    sequence: Longs  # the variables in the order of elimination
    rank: Longs  # each variable's place in it
    newest: Longs  # for each bucket, the head of its list of factors
    following: Longs  # for each factor, the next in its list
    origin: Longs  # for each factor, its first cell: in the network's cells, or for a message in `work`
    width: Longs  # for each factor, its number of variables
    scope: Longs  # factors × WIDEST: those variables
    strides: Longs  # factors × WIDEST: their strides
    product: Longs  # for each bucket, where its product starts in `work`: one row for each cell of its message
    stride_of: Longs  # for each variable, its stride in the factor at hand; zero between uses
    digits: Longs
    work: Floats


def elimination_sequence(net: Layout) -> Longs:
    """An order that keeps buckets small: always the variable with the smallest bucket in the moral graph."""
    log_arity = np.log(net.arity).tolist()
    linked: list[set[int]] = [set() for _ in log_arity]
    for v, parents in enumerate(np.split(net.parent, net.first_parent[1:-1])):
        family = {v, *parents.tolist()}
        for member in family:
            linked[member] |= family
    size = {v: math.fsum(log_arity[u] for u in bucket) for v, bucket in enumerate(linked)}
    heap = sorted((cost, v) for v, cost in size.items())
    sequence = []
    while heap:
        cost, v = heapq.heappop(heap)
        if size.get(v) != cost:
            continue
        del size[v]
        sequence.append(v)
        if len(linked[v]) > WIDEST:  # the rest is too dense for its order to matter
            continue
        for other in linked[v] & size.keys():
            linked[other] = (linked[other] | linked[v]) - {v}
            size[other] = math.fsum(log_arity[u] for u in linked[other])
            heapq.heappush(heap, (size[other], other))
    return np.array(sequence, np.int64)


def make_buckets(sequence: Longs, cells: int) -> Buckets:
    """Scratch space for rows whose products and messages take up to `cells` numbers."""
    n = len(sequence)

    def longs(*shape: int) -> Longs:
        return np.zeros(shape, np.int64)

    return Buckets(
        sequence=sequence,
        rank=np.argsort(sequence).astype(np.int64),
        newest=longs(n),
        following=longs(2 * n),
        origin=longs(2 * n),
        width=longs(2 * n),
        scope=longs(2 * n, WIDEST),
        strides=longs(2 * n, WIDEST),
        product=longs(n),
        stride_of=longs(n),
        digits=longs(WIDEST),
        work=np.empty(cells),
    )


@step
def _file(b: Buckets, factor: int) -> None:
    """Put a factor in the bucket of its first variable."""
    first = b.scope[factor, 0]
    for slot in range(1, b.width[factor]):
        if b.rank[b.scope[factor, slot]] < b.rank[first]:
            first = b.scope[factor, slot]
    b.following[factor] = b.newest[first]
    b.newest[first] = factor


@step
def plug_in(net: Layout, b: Buckets, row: Longs) -> float:
    """File the tables that have a missing member, and return the log of the product of the others."""
    for v in range(len(row)):
        b.newest[v] = NO_FACTOR
    log_scale, product = 0.0, 1.0
    for v in range(len(row)):
        if row[v] == BARREN:
            continue
        origin, width = net.first_cell[v], 0
        if row[v] == MISSING:
            b.scope[v, 0], b.strides[v, 0], width = v, 1, 1
        else:
            origin += row[v]
        for edge in range(net.first_parent[v], net.first_parent[v + 1]):
            parent = net.parent[edge]
            if row[parent] == MISSING:
                b.scope[v, width], b.strides[v, width] = parent, net.stride[edge]
                width += 1
            else:
                origin += row[parent] * net.stride[edge]
        if width:
            b.origin[v], b.width[v] = origin, width
            _file(b, v)
        else:
            product *= net.cells[origin]
            if product < TINY:
                log_scale, product = log_scale + np.log(product), 1.0
    return float(log_scale + np.log(product))


@step
def _shape_message(net: Layout, b: Buckets, v: int) -> int:
    """Give v's message the other variables of its bucket. Returns its size, or stops once that is past all room."""
    message, width, size = len(net.arity) + v, 0, 1
    factor = b.newest[v]
    while factor != NO_FACTOR:
        for slot in range(b.width[factor]):
            other = b.scope[factor, slot]
            if other != v and b.stride_of[other] == 0 and size <= len(b.work):
                b.scope[message, width], b.strides[message, width], b.stride_of[other] = other, size, size
                width += 1
                size *= net.arity[other]
        factor = b.following[factor]
    b.width[message] = width
    for slot in range(width):
        b.stride_of[b.scope[message, slot]] = 0
    return size


@step
def _multiply(net: Layout, b: Buckets, v: int, size: int, factor: int) -> float:
    """Multiply the product of v's bucket by a factor, and return its largest cell."""
    message, arity = len(net.arity) + v, net.arity[v]
    source = net.cells if factor < len(net.arity) else b.work
    for slot in range(b.width[factor]):
        b.stride_of[b.scope[factor, slot]] = b.strides[factor, slot]
    at, cell, stride, largest = b.origin[factor], b.product[v], b.stride_of[v], 0.0
    for _ in range(size):
        for state in range(arity):
            b.work[cell] *= source[at + state * stride]
            largest = max(largest, b.work[cell])
            cell += 1
        for slot in range(b.width[message]):  # an odometer, which ends on all zeros again
            other = b.scope[message, slot]
            b.digits[slot] += 1
            at += b.stride_of[other]
            if b.digits[slot] < net.arity[other]:
                break
            at -= b.digits[slot] * b.stride_of[other]
            b.digits[slot] = 0
    for slot in range(b.width[factor]):
        b.stride_of[b.scope[factor, slot]] = 0
    return largest


@step
def eliminate(net: Layout, b: Buckets, row: Longs, maximise: bool) -> float:
    """Sum, or maximise, the filed factors over the missing cells. Returns the log, or NaN if `work` is too small."""
    log_total, used = 0.0, 0
    for v in b.sequence:
        if row[v] != MISSING:
            continue
        message, arity, size = len(row) + v, net.arity[v], _shape_message(net, b, v)
        start, end = used, used + size * arity
        used = end + size
        if used > len(b.work):
            return np.nan
        b.product[v], b.origin[message] = start, end
        for cell in range(start, end):
            b.work[cell] = 1.0
        factor = b.newest[v]
        while factor != NO_FACTOR:
            largest = _multiply(net, b, v, size, factor)
            if largest == 0:
                return -np.inf
            if not TINY < largest < 1 / TINY:
                log_total += np.log(largest)
                for cell in range(start, end):
                    b.work[cell] /= largest
            factor = b.following[factor]
        for configuration in range(size):
            total = 0.0
            for cell in range(start + configuration * arity, start + (configuration + 1) * arity):
                total = max(total, b.work[cell]) if maximise else total + b.work[cell]
            b.work[end + configuration] = total
        if b.width[message]:
            _file(b, message)
        else:
            log_total += np.log(b.work[end])
    return log_total


@step
def conditional(net: Layout, b: Buckets, v: int, states: Longs) -> int:
    """Where in `work` the weights of v's states start, given the `states` of the variables eliminated after it."""
    message, configuration = len(net.arity) + v, 0
    for slot in range(b.width[message]):
        configuration += states[b.scope[message, slot]] * b.strides[message, slot]
    return int(b.product[v] + configuration * net.arity[v])
