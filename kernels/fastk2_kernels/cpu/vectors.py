"""A vector type for Numba, as wide as the machine's, and the way to write operations on it in LLVM IR.

Vectors of integers have the operators & | ^ + − << >>, and those of floats + − ×. One side may be a number.
`simd` has the rest.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

FEATURES = set((codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))
"""Of the CPU that Numba compiles for, which is part of the key of its disk cache."""

VECTOR_BITS = 512 if {"+avx512bw", "+avx512vl"} <= FEATURES else 256
"""LLVM splits a vector that is wider than the machine's."""

LANE, WORD, FLOAT = ir.IntType(32), ir.IntType(64), ir.FloatType()


def _bits(kind: Any) -> int:
    if isinstance(kind, ir.VectorType):
        return int(kind.count * _bits(kind.element))
    return int(kind.width if isinstance(kind, ir.IntType) else 32 if kind == FLOAT else 64)


class Vector(types.Type):
    def __init__(self, lane: Any, lanes: int | None = None) -> None:
        self.floats = lane == FLOAT
        self.ir = ir.VectorType(lane, lanes or VECTOR_BITS // _bits(lane))
        super().__init__(f"Vector({self.ir})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.ir)


class Call:
    """One call of an operation, as it is being compiled. Integer arguments arrive as 64-bit words."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.context, self.builder, self.types, self.result = context, builder, signature.args, signature.return_type
        self.args = [
            context.cast(builder, value, kind, types.int64) if isinstance(kind, types.Integer) else value
            for value, kind in zip(args, self.types, strict=True)
        ]

    def element(self) -> Any:
        """The element type of the first argument, an array."""
        return self.context.get_data_type(self.types[0].dtype)

    def pointer(self, array: Any, index: Any, pointee: Any) -> Any:
        """Point into a flat array of the first argument's type. `NUMBA_BOUNDSCHECK=1` checks this too."""
        array = self.context.make_array(self.types[0])(self.context, self.builder, array)
        if self.context.enable_boundscheck:
            for end in index, self.builder.add(index, WORD(_bits(pointee) // _bits(self.element()) - 1)):
                cgutils.do_boundscheck(self.context, self.builder, end, array.nitems)
        return self.builder.bitcast(self.builder.gep(array.data, [index]), pointee.as_pointer())

    def load(self, array: Any, index: Any, kind: Any) -> Any:
        return self.builder.load(self.pointer(array, index, kind), align=1)

    def store(self, array: Any, index: Any, value: Any) -> None:
        self.builder.store(value, self.pointer(array, index, value.type), align=1)

    def spread(self, number: Any, kind: Any) -> Any:
        """A vector with a word or a double, narrowed, in every lane."""
        narrow = self.builder.fptrunc if kind.element == FLOAT else self.builder.trunc
        empty, lane = ir.Constant(kind, None), narrow(number, kind.element)
        return self.shuffle(self.builder.insert_element(empty, lane, LANE(0)), empty, [0] * kind.count)

    def shuffle(self, a: Any, b: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(LANE, len(lanes)), lanes))

    def llvm(self, name: str, result: Any, *values: Any) -> Any:
        """Call one of LLVM's own functions. In `name`, {} stands for the type of the first value."""
        kind = values[0].type
        suffix = f"v{kind.count}{kind.element}" if isinstance(kind, ir.VectorType) else str(kind)
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name.format(suffix))
        return self.builder.call(function, values)


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a Numba intrinsic of a function that emits IR. `result` gives its type from those of the arguments."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            call = Call(context, builder, signature, args)
            value = emit(call, *call.args)
            return context.get_dummy_value() if value is None else value

        def typed(*kinds: Any) -> Any:
            return result(*kinds)(*map(types.unliteral, kinds)), generate

        typers: list[Callable[..., Any]] = [
            lambda _: typed(),
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        ]
        typer = typers[emit.__code__.co_argcount - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return decorate


def _define(symbol: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    def result(a: Any, b: Any) -> Any:
        vector, other = (a, b) if isinstance(a, Vector) else (b, a)
        if isinstance(vector, Vector) and (on_floats or not vector.floats):
            return vector if a == b or isinstance(other, types.Float if vector.floats else types.Integer) else None
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        call = Call(context, builder, signature, args)
        a, b = (side if side.type == call.result.ir else call.spread(side, call.result.ir) for side in call.args)
        if call.result.floats:
            return getattr(builder, on_floats)(a, b, flags=["contract"])
        return getattr(builder, on_integers)(a, b)

    type_callable(symbol)(lambda context: result)
    for sides in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(symbol, *sides)(generate)


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
