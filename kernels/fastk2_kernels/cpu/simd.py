"""256-bit vectors and the few other machine operations that Numba has no spelling for.

Everything here is portable LLVM IR, which LLVM lowers to AVX2, AVX-512, NEON or plain words as the machine allows.
Arrays are one-dimensional and contiguous. `NUMBA_BOUNDSCHECK=1` checks these accesses as it does Numba's own.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4
"""64-bit words in a vector."""

_BYTE, _LANE, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)


def has_vector_popcount() -> bool:
    """Whether the CPU that Numba compiles for counts the bits of a vector in one instruction."""
    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx512vpopcntdq" in features or "+neon" in features


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _bitwise(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: vector if a == vector and b == vector else None)
    lower_builtin(symbol, VectorType, VectorType)(lambda _, builder, __, args: getattr(builder, instruction)(*args))


_bitwise(operator.and_, "and_")
_bitwise(operator.or_, "or_")
_bitwise(operator.xor, "xor")


class _Call:
    """One call of an operation, as it is being compiled. Integer arguments arrive as 64-bit words."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args
        self.args = [
            context.cast(builder, value, kind, types.int64) if isinstance(kind, types.Integer) else value
            for value, kind in zip(args, self.types, strict=True)
        ]

    def element(self) -> Any:
        """The element type of the first argument, an array."""
        return self.context.get_data_type(self.types[0].dtype)

    def pointer(self, pointee: Any, elements: int) -> Any:
        """Point at `elements` elements of the first argument, from the index in the second."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, self.args[0])
        if self.context.enable_boundscheck:
            for index in self.args[1], self.builder.add(self.args[1], _WORD(elements - 1)):
                cgutils.do_boundscheck(self.context, self.builder, index, array.nitems)
        return self.builder.bitcast(self.builder.gep(array.data, [self.args[1]]), pointee.as_pointer())

    def span(self, pointee: Any, bits: int) -> Any:
        return self.pointer(pointee, bits // self.element().width)

    def spread(self, value: Any, lanes: int) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, lanes), None)
        return self.shuffle(self.builder.insert_element(empty, value, _LANE(0)), empty, [0] * lanes)

    def resize(self, value: Any, kind: Any) -> Any:
        return value if value.type == kind else self.builder.trunc(value, kind)

    def shuffle(self, a: Any, b: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_LANE, len(lanes)), lanes))

    def llvm(self, name: str, result: Any, *values: Any) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), values)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a Numba intrinsic of a function that emits IR."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            call = _Call(context, builder, signature, args)
            value = emit(call, *call.args)
            return context.get_dummy_value() if result == types.none else value

        typers: list[Callable[..., Any]] = [
            lambda _, a: (result(a), generate),
            lambda _, a, b: (result(a, b), generate),
            lambda _, a, b, c: (result(a, b, c), generate),
            lambda _, a, b, c, d: (result(a, b, c, d), generate),
        ]
        typer = typers[emit.__code__.co_argcount - 2]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


@_operation(vector)
def load(call: _Call, array: Any, index: Any) -> Any:
    return call.builder.load(call.span(_VECTOR, 256), align=1)


@_operation(types.none)
def store(call: _Call, array: Any, index: Any, value: Any) -> None:
    call.builder.store(value, call.span(_VECTOR, 256), align=1)


@_operation(vector)
def spread(call: _Call, word: Any) -> Any:
    """The same word in every lane."""
    return call.spread(word, LANES)


@_operation(vector)
def shift_left(call: _Call, value: Any, bits: Any) -> Any:
    return call.builder.shl(value, call.spread(bits, LANES))


@_operation(vector)
def shift_right(call: _Call, value: Any, bits: Any) -> Any:
    return call.builder.lshr(value, call.spread(bits, LANES))


@_operation(vector)
def add_ones(call: _Call, totals: Any, value: Any) -> Any:
    """Add to each lane of `totals` the number of set bits in that lane of `value`."""
    return call.builder.add(totals, call.llvm("llvm.ctpop.v4i64", _VECTOR, value))


@_operation(types.int64)
def sum_lanes(call: _Call, value: Any) -> Any:
    return call.llvm("llvm.vector.reduce.add.v4i64", _WORD, value)


@_operation(types.int64)
def ones(call: _Call, word: Any) -> Any:
    """The number of set bits in a word."""
    return call.builder.ctpop(word)


@_operation(types.boolean)
def seldom(call: _Call, condition: Any) -> Any:
    """The condition, with a hint to keep what it guards out of the loop's way."""
    return call.llvm("llvm.expect.i1", condition.type, condition, condition.type(0))


@_operation(types.int64)
def equal_bits(call: _Call, array: Any, index: Any, value: Any) -> Any:
    """A word whose bit i says whether `array[index + i] == value`."""
    elements = call.builder.load(call.pointer(ir.VectorType(call.element(), 64), 64), align=1)
    equal = call.builder.icmp_unsigned("==", elements, call.spread(call.resize(value, call.element()), 64))
    return call.builder.bitcast(equal, _WORD)


def _widened(call: _Call, word: Any) -> Any:
    return call.builder.zext(call.builder.bitcast(word, ir.VectorType(_BYTE, 8)), ir.VectorType(call.element(), 8))


@_operation(types.none)
def store_bytes(call: _Call, array: Any, index: Any, word: Any, offset: Any) -> None:
    """Set eight elements to the eight bytes of `word`, each plus `offset`."""
    value = call.builder.add(_widened(call, word), call.spread(call.resize(offset, call.element()), 8))
    call.builder.store(value, call.pointer(value.type, 8), align=1)


@_operation(types.none)
def add_bytes(call: _Call, array: Any, index: Any, word: Any, shift: Any) -> None:
    """Add to eight elements the eight bytes of `word`, each shifted left."""
    value = call.builder.shl(_widened(call, word), call.spread(call.resize(shift, call.element()), 8))
    pointer = call.pointer(value.type, 8)
    call.builder.store(call.builder.add(call.builder.load(pointer, align=1), value), pointer, align=1)


@_operation(types.none)
def add_eight(call: _Call, array: Any, index: Any, source: Any, sign: Any) -> None:
    """`array[index:][:8] += sign * array[source:][:8]`."""
    eight = ir.VectorType(call.element(), 8)
    target = call.pointer(eight, 8)
    call.args[1] = source
    value = call.builder.load(call.pointer(eight, 8), align=1)
    value = call.builder.mul(value, call.spread(call.resize(sign, call.element()), 8))
    call.builder.store(call.builder.add(call.builder.load(target, align=1), value), target, align=1)


@_operation(types.none)
def transpose_bytes(call: _Call, source: Any, index: Any, target: Any, place: Any) -> None:
    """Copy a tile of 16 × 16 bytes between two flat arrays, transposed. `index` and `place` are (start, row stride)."""
    builder, line = call.builder, ir.VectorType(_BYTE, 16)

    def rows(array: Any, where: Any) -> list[Any]:
        start, stride = (builder.extract_value(where, part) for part in (0, 1))
        pointers = []
        for row in range(16):
            call.args[:2] = array, builder.add(start, builder.mul(stride, _WORD(row)))
            pointers.append(call.pointer(line, 16))
        return pointers

    lines = [builder.load(pointer, align=1) for pointer in rows(source, index)]
    for _ in range(4):  # four perfect shuffles of 256 bytes swap the row's four bits with the column's
        lines = [
            call.shuffle(lines[row], lines[row + 8], [half + i // 2 + 16 * (i % 2) for i in range(16)])
            for row in range(8)
            for half in (0, 8)
        ]
    for value, pointer in zip(lines, rows(target, place), strict=True):
        builder.store(value, pointer, align=1)


@_operation(types.int64)
def fetch_add(call: _Call, array: Any, index: Any, value: Any) -> Any:
    """Add to an int64 that other threads add to, and return what it was."""
    return call.builder.atomic_rmw("add", call.pointer(_WORD, 1), value, "monotonic")


@_operation(types.none)
def publish(call: _Call, array: Any, index: Any, value: Any) -> None:
    """Set an int64 so that a thread which `acquire`s it also sees all that was written before."""
    call.builder.store_atomic(value, call.pointer(_WORD, 1), "release", 8)


@_operation(types.int64)
def acquire(call: _Call, array: Any, index: Any) -> Any:
    return call.builder.load_atomic(call.pointer(_WORD, 1), "acquire", 8)
