"""The machine operations that Numba has no spelling for. Arrays are one-dimensional and contiguous.

All is portable LLVM IR, but for some faster forms on x86.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastk2_kernels.cpu.vectors import FEATURES, FLOAT, LANE, VECTOR_BITS, WORD, Call, Vector, operation

LANES = VECTOR_BITS // 64
"""64-bit words in a vector."""
INTS = VECTOR_BITS // 32
"""32-bit integers in a vector."""
HAS_VECTOR_POPCOUNT = bool({"+avx512vpopcntdq", "+neon"} & FEATURES)

_PLACES = np.array([sum(bit << 8 * i for i, bit in enumerate(b for b in range(8) if n >> b & 1)) for n in range(256)])
"""For each byte, the places of its set bits, one a byte."""


def _always(kind: Any) -> Callable[..., Any]:
    return lambda *_: kind


def _same(vector: Any, *_: Any) -> Any:
    return vector


def _like_last(*kinds: Any) -> Any:
    return kinds[-1]


_NOTHING, _INTEGER = _always(types.none), _always(types.int64)


def _zeros(lane: Any, lanes: int) -> Callable[[], Any]:
    return operation(_always(Vector(lane, lanes)))(lambda call: ir.Constant(call.result.ir, None))


zero_words, two_zero_words, four_zero_words = _zeros(WORD, LANES), _zeros(WORD, 2), _zeros(WORD, 4)
zero_floats = _zeros(FLOAT, INTS)


@operation(_always(Vector(LANE)))
def lane_numbers(call: Call) -> Any:
    return ir.Constant(call.result.ir, list(range(INTS)))


@operation(lambda array, _: Vector(ir.IntType(array.dtype.bitwidth)))
def load(call: Call, array: Any, index: Any) -> Any:
    return call.load(array, index, call.result.ir)


@operation(_INTEGER)
def load_word(call: Call, array: Any, index: Any) -> Any:
    """The 64 bits from an element on."""
    return call.load(array, index, WORD)


@operation(_like_last)
def load_like(call: Call, array: Any, index: Any, like: Any) -> Any:
    """A vector of the same type as `like`, with one element of the array in each lane."""
    value = call.load(array, index, ir.VectorType(call.element(), like.type.count))
    resize = call.builder.trunc if call.element().width > like.type.element.width else call.builder.zext
    return resize(value, like.type)


@operation(_NOTHING)
def store(call: Call, array: Any, index: Any, value: Any) -> None:
    call.store(array, index, value)


@operation(_INTEGER)
def store_where(call: Call, array: Any, index: Any, value: Any, condition: Any) -> Any:
    """Store side by side the 32-bit lanes whose `condition` is not 0, and count them. Rubbish may follow them."""
    builder, kind = call.builder, value.type
    chosen = builder.icmp_unsigned("!=", condition, ir.Constant(kind, None))
    bits = builder.zext(builder.bitcast(chosen, ir.IntType(INTS)), WORD)
    if VECTOR_BITS == 512:
        call.store(array, index, call.llvm("llvm.x86.avx512.mask.compress.{}", kind, value, value, chosen))
    elif "+avx2" in FEATURES:
        table = call.context.insert_unique_const(
            builder.module, "fastk2_places", ir.Constant(ir.ArrayType(WORD, 256), _PLACES.tolist())
        )
        places = builder.bitcast(builder.load(builder.gep(table, [WORD(0), bits])), ir.VectorType(ir.IntType(8), 8))
        call.store(array, index, call.llvm("llvm.x86.avx2.permd", kind, value, builder.zext(places, kind)))
    else:
        for lane in map(LANE, range(INTS)):
            call.store(array, index, builder.extract_element(value, lane))
            index = builder.add(index, builder.zext(builder.extract_element(chosen, lane), WORD))
    return builder.ctpop(bits)


@operation(_like_last)
def where_positive(call: Call, condition: Any, value: Any) -> Any:
    """The lanes of `value` whose `condition` is above 0, and zeros."""
    kept = call.builder.icmp_signed(">", condition, ir.Constant(condition.type, None))
    return call.builder.select(kept, value, ir.Constant(value.type, None))


def _converting(instruction: str, lane: Any) -> Callable[[Any], Any]:
    return operation(_always(Vector(lane)))(lambda call, x: getattr(call.builder, instruction)(x, call.result.ir))


to_floats = _converting("sitofp", FLOAT)
as_floats, as_ints = _converting("bitcast", FLOAT), _converting("bitcast", LANE)
"""These two keep the bits."""


@operation(_NOTHING)
def add_to(call: Call, array: Any, index: Any, value: Any) -> None:
    """Add floats to an array of doubles."""
    wide = ir.VectorType(call.element(), value.type.count)
    call.store(array, index, call.builder.fadd(call.load(array, index, wide), call.builder.fpext(value, wide)))


@operation(_INTEGER)
def largest_lane(call: Call, value: Any) -> Any:
    return call.builder.sext(call.llvm("llvm.vector.reduce.smax.{}", LANE, value), WORD)


def _ternary(call: Call, table: int, *inputs: Any) -> Any:
    """Any function of three bits, by its truth table, in AVX-512's one instruction. LLVM finds few by itself."""
    kind = inputs[0].type
    return call.llvm(f"llvm.x86.avx512.pternlog.q.{64 * kind.count}", kind, *inputs, LANE(table))


@operation(lambda a, *_: types.UniTuple(a, 2))
def add_three(call: Call, a: Any, b: Any, c: Any) -> Any:
    """A carry-save adder: the low and the high bit of a + b + c, in every place of vectors of words."""
    builder = call.builder
    if VECTOR_BITS == 512:
        low = _ternary(call, 0x96, a, b, c)
        high = _ternary(call, 0xD4, b, c, low)
    else:
        odd = builder.xor(a, b)
        low, high = builder.xor(odd, c), builder.or_(builder.and_(a, b), builder.and_(odd, c))
    return call.context.make_tuple(builder, call.result, [low, high])


@operation(_same)
def ones(call: Call, value: Any) -> Any:
    """The number of set bits in each lane."""
    return call.llvm("llvm.ctpop.{}", value.type, value)


@operation(_INTEGER)
def sum_lanes(call: Call, value: Any) -> Any:
    return call.llvm("llvm.vector.reduce.add.{}", WORD, value)


@operation(_always(types.boolean))
def seldom(call: Call, condition: Any) -> Any:
    """The condition, with a hint to keep what it guards out of the loop's way."""
    return call.llvm("llvm.expect.{}", condition.type, condition, condition.type(0))


@operation(_INTEGER)
def equal_bits(call: Call, array: Any, index: Any, value: Any) -> Any:
    """A word whose bit i says whether `array[index + i] == value`."""
    elements = call.load(array, index, ir.VectorType(call.element(), 64))
    return call.builder.bitcast(call.builder.icmp_unsigned("==", elements, call.spread(value, elements.type)), WORD)


@operation(_NOTHING)
def add_where(call: Call, array: Any, index: Any, bits: Any, value: Any) -> None:
    """Add `value` to `array[index + i]` for each bit i of a word."""
    builder, kind = call.builder, ir.VectorType(call.element(), 64)
    chosen, before = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 64)), call.load(array, index, kind)
    call.store(array, index, builder.select(chosen, builder.add(before, call.spread(value, kind)), before))


@operation(_NOTHING)
def transpose_bytes(call: Call, source: Any, index: Any, target: Any, place: Any) -> None:
    """Copy a tile of 16 × 16 bytes between two flat arrays, transposed. `index` and `place` are (start, row stride)."""
    builder = call.builder

    def starts(where: Any) -> list[Any]:
        start, stride = (builder.extract_value(where, part) for part in (0, 1))
        return [builder.add(start, builder.mul(stride, WORD(row))) for row in range(16)]

    lines = [call.load(source, start, ir.VectorType(ir.IntType(8), 16)) for start in starts(index)]
    for _ in range(4):  # four perfect shuffles of 256 bytes swap the row's four bits with the column's
        lines = [
            call.shuffle(lines[row], lines[row + 8], [half + i // 2 + 16 * (i % 2) for i in range(16)])
            for row in range(8)
            for half in (0, 8)
        ]
    for line, start in zip(lines, starts(place), strict=True):
        call.store(target, start, line)


@operation(_INTEGER)
def fetch_add(call: Call, array: Any, index: Any, value: Any) -> Any:
    """Add to an int64 that other threads add to, and return what it was."""
    return call.builder.atomic_rmw("add", call.pointer(array, index, WORD), value, "monotonic")


@operation(_NOTHING)
def publish(call: Call, array: Any, index: Any, value: Any) -> None:
    """Set an int64 so that a thread which `acquire`s it also sees all that was written before."""
    call.builder.store_atomic(value, call.pointer(array, index, WORD), "release", 8)


@operation(_INTEGER)
def acquire(call: Call, array: Any, index: Any) -> Any:
    return call.builder.load_atomic(call.pointer(array, index, WORD), "acquire", 8)


def _transposing(level: int) -> Callable[[Any], Any]:
    @operation(_same)
    def transposed(call: Call, vectors: Any) -> Any:
        builder, rows = call.builder, [call.builder.extract_value(vectors, i) for i in range(8)]
        for step in range(3):  # trade the odd runs of bits in one vector for the even runs in another
            run = 1 << level + step
            distance = call.spread(WORD(run), rows[0].type)
            even = call.spread(WORD(sum(1 << bit for bit in range(64) if not bit & run)), rows[0].type)
            for low, high in ((i, i + (1 << step)) for i in range(8) if not i >> step & 1):
                a, b = rows[low], rows[high]
                if VECTOR_BITS == 512:
                    rows[low] = _ternary(call, 0xE4, a, builder.shl(b, distance), even)
                    rows[high] = _ternary(call, 0xE4, builder.lshr(a, distance), b, even)
                else:
                    moved = builder.and_(builder.xor(builder.lshr(a, distance), b), even)
                    rows[low], rows[high] = builder.xor(a, builder.shl(moved, distance)), builder.xor(b, moved)
        return call.context.make_tuple(builder, call.result, rows)

    return transposed


transposed_bits = _transposing(0)
"""Of a tuple of eight vectors: bit j of each byte of vector i becomes bit i of that byte of vector j."""
transposed_bytes = _transposing(3)
"""Likewise, byte j of each word of vector i becomes byte i of that word of vector j."""
