"""A vector of 128 bytes for Numba kernels: one matching cost for each disparity.

LLVM keeps such a value in the registers of whatever CPU it compiles for. Numba's own loops cannot
do that: they pass through memory between steps, and widen bytes to 64 bits.

Numba's disk cache does not notice edits to this file: touch the files that import it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 128
Lanes = Any  # such a value exists only inside compiled code

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_VECTOR = ir.VectorType(_BYTE, LANES)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType("Lanes")
_bytes = types.Array(types.uint8, 1, "C")


def _operation(result: types.Type, *parameters: types.Type) -> Callable[[Callable], Any]:
    """Make `emit(builder, *values)`, which writes LLVM code, callable from kernels."""

    def decorate(emit: Callable) -> Any:
        typed = (
            result(*parameters),
            lambda context, builder, signature, values: emit(builder, *values),
        )
        # Numba counts the arguments from the Python signature.
        typers = {
            1: lambda context, a: typed,
            2: lambda context, a, b: typed,
            3: lambda context, a, b, c: typed,
            4: lambda context, a, b, c, d: typed,
        }
        return intrinsic(typers[len(parameters)])

    return decorate


def _call(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _shuffle(builder: Any, a: Any, b: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, LANES), indices))


def _address(builder: Any, array: Any, start: Any) -> Any:
    data = builder.extract_value(array, 4)  # after meminfo, parent, nitems and itemsize
    return builder.bitcast(builder.gep(data, [start]), _VECTOR.as_pointer())


@_operation(_lanes, _bytes.copy(readonly=True), types.intp)
def load(builder: Any, array: Any, start: Any) -> Any:
    """`array[start : start + LANES]`, with no check of the bounds."""
    return builder.load(_address(builder, array, start), align=1)


@_operation(types.void, _bytes, types.intp, _lanes)
def store(builder: Any, array: Any, start: Any, a: Any) -> None:
    """`array[start : start + LANES] = a`, with no check of the bounds."""
    builder.store(a, _address(builder, array, start), align=1)


@_operation(_lanes, types.uint8)
def splat(builder: Any, value: Any) -> Any:
    """The value in every lane."""
    a = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDEX(0))
    return _shuffle(builder, a, a, [0] * LANES)


@_operation(_lanes, _lanes, _lanes)
def add(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 255."""
    return _call(builder, f"llvm.uadd.sat.v{LANES}i8", _VECTOR, a, b)


@_operation(_lanes, _lanes, _lanes)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 0."""
    return _call(builder, f"llvm.usub.sat.v{LANES}i8", _VECTOR, a, b)


@_operation(_lanes, _lanes, _lanes)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _call(builder, f"llvm.umin.v{LANES}i8", _VECTOR, a, b)


@_operation(_lanes, _lanes, _lanes)
def shift_right(builder: Any, a: Any, bits: Any) -> Any:
    return builder.lshr(a, bits)


@_operation(_lanes, _lanes, _lanes)
def hamming(builder: Any, a: Any, b: Any) -> Any:
    """The number of bits that differ."""
    return _call(builder, f"llvm.ctpop.v{LANES}i8", _VECTOR, builder.xor(a, b))


@_operation(_lanes, _lanes, _lanes, _lanes, _lanes)
def where_less(builder: Any, a: Any, b: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), if_less, otherwise)


@_operation(_lanes, _lanes)
def slide_up(builder: Any, a: Any) -> Any:
    """Lane i moves to i + 1, and 255 comes in."""
    return _shuffle(builder, a, _VECTOR([255] * LANES), [LANES, *range(LANES - 1)])


@_operation(_lanes, _lanes)
def slide_down(builder: Any, a: Any) -> Any:
    """Lane i moves to i − 1, and 255 comes in."""
    return _shuffle(builder, a, _VECTOR([255] * LANES), list(range(1, LANES + 1)))


@_operation(types.uint8, _lanes)
def smallest(builder: Any, a: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.umin.v{LANES}i8", _BYTE, a)


@_operation(types.int64, _lanes, _lanes)
def first_equal(builder: Any, a: Any, b: Any) -> Any:
    """The lowest lane in which the two are equal, or LANES."""
    bits = builder.bitcast(builder.icmp_unsigned("==", a, b), ir.IntType(LANES))
    return builder.trunc(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))
