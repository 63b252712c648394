"""A vector of bytes for Numba kernels: one matching cost for each disparity.

LLVM keeps such a value in the registers of whatever CPU it compiles for. Numba's own loops cannot
do that: they pass through memory between steps, and widen bytes to 64 bits. A vector's length is
part of its type, so a kernel is compiled once for each length that it meets.

Numba's disk cache does not notice edits to this file: touch the files that import it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

BLOCK = 64
"""Lengths are multiples of this: a cache line, and the widest register."""
Lanes = Any  # such a value exists only inside compiled code

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, ir.VectorType(_BYTE, numba_type.count))


_lanes = object()  # in a signature, the type of the operation's first argument
_bytes = types.Array(types.uint8, 1, "C")


def _operation(*signature: Any) -> Callable[[Callable], Any]:
    """Make `emit(builder, *values)`, which writes LLVM code, callable from kernels.

    The signature is the type of the result, and then those of the arguments.
    """

    def decorate(emit: Callable) -> Any:
        def typed(first: types.Type) -> tuple[Any, Callable]:
            result, *parameters = (first if kind is _lanes else kind for kind in signature)
            return result(*parameters), lambda context, builder, _, values: emit(builder, *values)

        # Numba counts the arguments from the Python signature.
        typers = {
            1: lambda context, a: typed(a),
            2: lambda context, a, b: typed(a),
            3: lambda context, a, b, c: typed(a),
            4: lambda context, a, b, c, d: typed(a),
        }
        return intrinsic(typers[len(signature) - 1])

    return decorate


def _call(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{values[0].type.count}i8"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _shuffle(builder: Any, a: Any, indices: list[int]) -> Any:
    """An index past the end gives 255."""
    order = ir.VectorType(_INDEX, len(indices))(indices)
    return builder.shuffle_vector(a, a.type([255] * len(indices)), order)


def _address(builder: Any, like: Any, array: Any, start: Any) -> Any:
    data = builder.extract_value(array, 4)  # after meminfo, parent, nitems and itemsize
    return builder.bitcast(builder.gep(data, [start]), like.type.as_pointer())


def _zeros(context: Any, blocks: Any) -> Any:
    """BLOCK lanes for each item of a tuple, whose length Numba knows while it compiles."""
    kind = _LanesType(BLOCK * len(blocks))
    return kind(blocks), lambda context, *_: context.get_constant_null(kind)


zeros: Any = intrinsic(_zeros)


@_operation(types.int64, _lanes)
def count(builder: Any, a: Any) -> Any:
    return _WORD(a.type.count)


@_operation(_lanes, _lanes, _bytes.copy(readonly=True), types.intp)
def load(builder: Any, like: Any, array: Any, start: Any) -> Any:
    """`array[start : start + count(like)]`, with no check of the bounds."""
    return builder.load(_address(builder, like, array, start), align=1)


@_operation(types.void, _lanes, _bytes, types.intp)
def store(builder: Any, a: Any, array: Any, start: Any) -> None:
    """`array[start : start + count(a)] = a`, with no check of the bounds."""
    builder.store(a, _address(builder, a, array, start), align=1)


@_operation(_lanes, _lanes, types.uint8)
def splat(builder: Any, like: Any, value: Any) -> Any:
    """The value in every lane."""
    return _shuffle(builder, builder.insert_element(like, value, _INDEX(0)), [0] * like.type.count)


@_operation(_lanes, _lanes, _lanes)
def add(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 255."""
    return _call(builder, "uadd.sat", a.type, a, b)


@_operation(_lanes, _lanes, _lanes)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 0."""
    return _call(builder, "usub.sat", a.type, a, b)


@_operation(_lanes, _lanes, _lanes)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _call(builder, "umin", a.type, a, b)


@_operation(_lanes, _lanes, _lanes)
def shift_right(builder: Any, a: Any, bits: Any) -> Any:
    return builder.lshr(a, bits)


@_operation(_lanes, _lanes, _lanes)
def hamming(builder: Any, a: Any, b: Any) -> Any:
    """The number of bits that differ."""
    return _call(builder, "ctpop", a.type, builder.xor(a, b))


@_operation(_lanes, _lanes, _lanes, _lanes, _lanes)
def where_less(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), if_less, otherwise)


@_operation(_lanes, _lanes)
def slide_up(builder: Any, a: Any) -> Any:
    """Lane i moves to i + 1, and 255 comes in."""
    return _shuffle(builder, a, [a.type.count, *range(a.type.count - 1)])


@_operation(_lanes, _lanes)
def slide_down(builder: Any, a: Any) -> Any:
    """Lane i moves to i − 1, and 255 comes in."""
    return _shuffle(builder, a, list(range(1, a.type.count + 1)))


@_operation(types.uint8, _lanes)
def smallest(builder: Any, a: Any) -> Any:
    return _call(builder, "vector.reduce.umin", _BYTE, a)


@_operation(types.int64, _lanes, _lanes)
def first_equal(builder: Any, a: Any, b: Any) -> Any:
    """The lowest lane in which the two are equal, or their count."""
    bits = builder.bitcast(builder.icmp_unsigned("==", a, b), ir.IntType(a.type.count))
    return builder.trunc(builder.cttz(bits, cgutils.false_bit), _WORD)
