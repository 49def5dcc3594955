"""The few machine operations that numba does not offer. They can be called from kernels only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _bit_cast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return target(source), generate


def _fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    double = ir.DoubleType()
    signature = ir.FunctionType(double, [double] * 3)
    return builder.call(
        builder.module.declare_intrinsic("llvm.fma", [double], signature), [a, b, c]
    )


def _bits_of(_typing: Any, _value: Any) -> Any:
    return _bit_cast(types.float64, types.int64)


def _from_bits(_typing: Any, _bits: Any) -> Any:
    return _bit_cast(types.int64, types.float64)


def _fma(_typing: Any, _a: Any, _b: Any, _c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _fused(builder, *arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


def _horner(builder: Any, x: Any, coefficients: list[Any]) -> list[Any]:
    """Horner's partial sums, highest degree first. The last is the polynomial's value."""
    sums = [coefficients[-1]]
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(sums[-1], x, flags=("contract",))
        sums.append(builder.fadd(product, coefficient, flags=("contract",)))
    return sums


def _two_chains(builder: Any, x: Any, coefficients: list[Any]) -> Any:
    """Even and odd terms apart: two short chains of multiply-adds run side by side."""
    square = builder.fmul(x, x)
    halves = [_horner(builder, square, coefficients[start::2])[-1] for start in (0, 1)]
    return _horner(builder, x, halves)[-1]


def _polynomial(_typing: Any, _x: Any, coefficients: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _two_chains(builder, arguments[0], cgutils.unpack_tuple(builder, arguments[1]))

    return types.float64(types.float64, coefficients), generate


def _chord(builder: Any, x: Any, y: Any, coefficients: list[Any]) -> tuple[Any, Any]:
    *quotient, value = _horner(builder, x, coefficients)
    return value, _horner(builder, y, quotient[::-1])[-1]


def _polynomial_chord(_typing: Any, _x: Any, _y: Any, coefficients: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y, packed = arguments
        terms, squares = cgutils.unpack_tuple(builder, packed), [builder.fmul(z, z) for z in (x, y)]
        # With p(x) = E(x^2) + x O(x^2), four short chains run side by side.
        (even, even_slope), (odd, odd_slope) = (
            _chord(builder, squares[0], squares[1], terms[start::2]) for start in (0, 1)
        )
        value = _horner(builder, x, [even, odd])[-1]
        by_square = _horner(builder, y, [even_slope, odd_slope])[-1]
        slope = _horner(builder, builder.fadd(x, y), [odd, by_square])[-1]
        return context.make_tuple(builder, signature.return_type, [value, slope])

    return types.UniTuple(types.float64, 2)(types.float64, types.float64, coefficients), generate


bits_of = intrinsic(_bits_of)
"""bits_of(x): the 64 bits of a float, as an integer."""

from_bits = intrinsic(_from_bits)
"""from_bits(n): the float with those 64 bits."""

fma = intrinsic(_fma)
"""fma(a, b, c): a b + c with one rounding, on every processor."""

polynomial = intrinsic(_polynomial)
"""polynomial(x, coefficients): unrolled, from a tuple that starts with the constant term."""

polynomial_chord = intrinsic(_polynomial_chord)
"""polynomial_chord(x, y, coefficients): p(x) and (p(x) - p(y)) / (x - y), with no cancellation."""
