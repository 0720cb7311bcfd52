"""Sixteen neighbouring grid nodes as one value, for use inside compiled functions.

Numba's own loops keep such short sums in memory. As an LLVM vector they stay in registers, and
LLVM splits the vector to suit whatever processor it compiles for. Nothing here checks bounds.
"""

import math
import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from analysis.models.kernel.layout import LANES

intrinsic: Any = extending.intrinsic  # callers leave out the first argument, which its types deny
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, model = signature.args[0], context.data_model_manager[signature.args[0]]
    data, shape = (model.get(builder, arguments[0], name) for name in ("data", "shape"))
    row, column = (
        context.cast(builder, arguments[n], signature.args[n], types.intp) for n in (1, 2)
    )
    place = builder.add(builder.mul(row, builder.extract_value(shape, 1)), column)
    vector = context.get_value_type(Lanes(kind.dtype))
    return builder.bitcast(builder.gep(data, [place]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _sum(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _difference(builder: Any, left: Any, right: Any) -> Any:
    return builder.fsub(left, right, flags=["contract"])


def _product(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + LANES]` of a C-ordered matrix."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return Lanes(array.dtype)(array, row, column), generate


def _writer(combine: Any) -> Any:
    """Changes `array[row, column : column + LANES]`, in the array's precision."""

    @intrinsic
    def write(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = _address(context, builder, signature, arguments)
            old = builder.load(pointer, align=4)
            builder.store(
                combine(builder, old, _convert(builder, arguments[3], old.type)), pointer, 4
            )

        return types.void(array, row, column, value), generate

    return write


store, add_to = _writer(lambda _builder, _old, new: new), _writer(_sum)


@intrinsic
def clear(_: Any, array: Any) -> Any:
    """`array[:] = 0` for a contiguous array, in a form that is quick to compile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts = context.make_array(array)(context, builder, arguments[0])
        cgutils.memset(builder, parts.data, builder.mul(parts.nitems, parts.itemsize), 0)

    return types.void(array), generate


def _convert(builder: Any, vector: Any, target: Any) -> Any:
    if vector.type == target:
        return vector
    widen = target.element == ir.DoubleType()
    return (builder.fpext if widen else builder.fptrunc)(vector, target)


def _define(function: Any, combine: Any) -> None:
    """Lane by lane, in the left side's precision. The right side may be a plain number."""
    type_callable(function)(lambda _: lambda left, right: left if isinstance(left, Lanes) else None)

    @lower_builtin(function, Lanes, types.Any)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (left, right), (first, second) = signature.args, arguments
        if not isinstance(right, Lanes):
            number = context.cast(builder, second, right, left.dtype)
            second = _shuffle(
                builder, builder.insert_element(first, number, _INDEX(0)), [0] * LANES
            )
        return combine(builder, first, _convert(builder, second, first.type))


def _reduction(combine: Any) -> Any:
    @intrinsic
    def apply(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = arguments[0]
            for distance in (8, 4, 2, 1):
                partners = [lane ^ distance for lane in range(LANES)]
                vector = combine(builder, vector, _shuffle(builder, vector, partners))
            return builder.extract_element(vector, _INDEX(0))

        return value.dtype(value), generate

    return apply


def maximum(left: Any, right: Any) -> Any:
    raise TypeError("Lanes exist only inside compiled functions.")


_define(operator.add, _sum)
_define(operator.sub, _difference)
_define(operator.mul, _product)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(maximum, _larger)
largest = _reduction(_larger)
total = _reduction(_sum)

# By width in bits: Taylor terms for full precision, mantissa bits, exponent bias, and a floor
# on the argument that keeps results clear of the slow subnormal numbers.
_FORMATS = {32: (7, 23, 127, -60.0), 64: (13, 52, 1023, -300.0)}


def _integers(value: Lanes) -> Any:
    return ir.VectorType(ir.IntType(value.dtype.bitwidth), LANES)


def _constant(kind: Any, number: float) -> Any:
    return ir.Constant(kind, [number] * LANES)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = _constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _sum(builder, _product(builder, result, x), _constant(x.type, coefficient))
    return result


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """exp(x) for x <= 0, as 2**k * exp(r) with a whole k and a small r."""
    terms, mantissa, bias, floor = _FORMATS[value.dtype.bitwidth]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, whole = arguments[0].type, _integers(value)
        constant = partial(_constant, real)
        x = _larger(builder, constant(floor), arguments[0])
        doublings = _product(builder, x, constant(1 / math.log(2)))
        k = builder.fptosi(_difference(builder, doublings, constant(0.5)), whole)
        r = _difference(
            builder, x, _product(builder, builder.sitofp(k, real), constant(math.log(2)))
        )
        series = _polynomial(builder, r, [1 / math.factorial(power) for power in range(terms)])
        exponent = builder.shl(builder.add(k, _constant(whole, bias)), _constant(whole, mantissa))
        return _product(builder, series, builder.bitcast(exponent, real))

    return value(value), generate


@intrinsic
def log(_: Any, value: Any) -> Any:
    """log(x) for x > 0, as k log 2 + 2 artanh((m - 1) / (m + 1)) with x = 2**k * m."""
    terms, mantissa, bias, _floor = _FORMATS[value.dtype.bitwidth]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, whole = arguments[0], _integers(value)
        constant, shift = partial(_constant, x.type), _constant(whole, mantissa)
        rounded_up = builder.bitcast(_product(builder, x, constant(math.sqrt(2))), whole)
        k = builder.sub(builder.lshr(rounded_up, shift), _constant(whole, bias))
        m = builder.bitcast(builder.sub(builder.bitcast(x, whole), builder.shl(k, shift)), x.type)
        z = builder.fdiv(_difference(builder, m, constant(1.0)), _sum(builder, m, constant(1.0)))
        odd_terms = [2 / (2 * power + 1) for power in range(terms - 3)]
        series = _product(builder, z, _polynomial(builder, _product(builder, z, z), odd_terms))
        return _sum(
            builder, series, _product(builder, builder.sitofp(k, x.type), constant(math.log(2)))
        )

    return value(value), generate
