"""exp, log, sin, cos and atan2 without branches or libm calls, so that loops over them vectorise.

Each is a range reduction and a Chebyshev interpolant (mpmath's `chebyfit`, on the function and
interval named above the table), and is within a few units in the last place of mpmath.
"""

import math

from volflow.core.kernel import inline
from volflow.numerics.intrinsics import bits_of, fma, from_bits, polynomial

_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_PI_REST = 1.2246467991473532e-16
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, which is left in the low bits
_ROUNDER_BITS = 0x4338000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_TAN_PI_8 = math.tan(math.pi / 8)

# (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2
_EXP = (
    0.5000000000000001, 0.16666666666666669, 0.041666666666624164,
    0.008333333333330065, 0.0013888888917196719, 0.00019841269863040545,
    2.4801521322368692e-05, 2.7557268480310024e-06, 2.7620075879983367e-07,
    2.5100375832561234e-08,
)  # fmt: skip
# (atanh(s) / s - 1) / s^2 in s^2, for |s| <= (sqrt(2) - 1) / (sqrt(2) + 1)
_ATANH = (
    0.3333333333333335, 0.19999999999949752, 0.14285714312987743,
    0.1111110556739754, 0.09091444562630861, 0.07665860800278021,
    0.07308224842521703,
)  # fmt: skip
# (sin(r) / r - 1) / r^2 and (cos(r) - 1) / r^2 in r^2, for |r| <= pi / 2
_SIN = (
    -0.16666666666666666, 0.008333333333333316, -0.00019841269841254974,
    2.7557319219163234e-06, -2.5052107616996182e-08, 1.6058977312464087e-10,
    -7.643970296798572e-13, 2.7314447669863995e-15,
)  # fmt: skip
_COS = (
    -0.5, 0.04166666666666634, -0.0013888888888860709,
    2.4801587292446213e-05, -2.755731776732053e-07, 2.0876630867422994e-09,
    -1.1464689885720029e-11, 4.6276759850181716e-14,
)  # fmt: skip
# (atan(r) / r - 1) / r^2 in r^2, for |r| <= tan(pi / 8)
_ATAN = (
    -0.3333333333333333, 0.1999999999999552, -0.14285714284666542,
    0.11111111015256361, -0.09090904578123903, 0.07692183190826087,
    -0.06664511447381948, 0.0585814891280221, -0.0508544973794026,
    0.03923165829558719, -0.01917688711906226,
)  # fmt: skip


@inline
def exp(x: float) -> float:
    """Zero below -708 and infinite above 709: there are no subnormal results."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    n = rounded - _ROUNDER
    r = fma(-n, _LN2_REST, fma(-n, _LN2, x))
    power_of_two = from_bits((bits_of(rounded) + 1023) << 52)
    value: float = (1.0 + (r + r * r * polynomial(r, _EXP))) * power_of_two
    value = 0.0 if x < -708.0 else value
    return math.inf if x > 709.0 else value


@inline
def log(x: float) -> float:
    """For positive, normal x. Anything else but NaN gives a finite number with no meaning."""
    shifted = bits_of(x) - _SQRT_HALF_BITS
    exponent = shifted >> 52
    mantissa = from_bits(bits_of(x) - (exponent << 52))
    # AVX2 cannot convert 64-bit integers to floats, so the rounding trick is run backwards.
    n = from_bits(exponent + _ROUNDER_BITS) - _ROUNDER
    s = (mantissa - 1.0) / (mantissa + 1.0)
    value: float = n * _LN2 + 2.0 * (s + s * (s * s) * polynomial(s * s, _ATANH))
    return value if x == x else x


@inline
def log1p(x: float) -> float:
    total = 1.0 + x
    return log(total) + (x - (total - 1.0)) / total


@inline
def log_ratio(a: float, b: float) -> float:
    """ln(a / b), to full relative precision even when a is close to b."""
    ratio = a / b
    remainder: float = fma(-ratio, b, a)
    return log(ratio) + remainder / a


@inline
def sincos(x: float) -> tuple[float, float]:
    """To an absolute error of a few 1e-16, for |x| up to 1e14."""
    rounded = fma(x, 1 / math.pi, _ROUNDER)
    n = rounded - _ROUNDER
    r = fma(-n, _PI_REST, fma(-n, math.pi, x))
    square = r * r
    sine = r + r * square * polynomial(square, _SIN)
    cosine = 1.0 + square * polynomial(square, _COS)
    flip = bits_of(rounded) << 63  # an odd number of half turns changes both signs
    return from_bits(bits_of(sine) ^ flip), from_bits(bits_of(cosine) ^ flip)


@inline
def atan2(y: float, x: float) -> float:
    """For finite arguments that are not both zero."""
    low, high = min(abs(x), abs(y)), max(abs(x), abs(y))
    folded = low > _TAN_PI_8 * high
    r = (low - high if folded else low) / (low + high if folded else high)
    angle = r + r * (r * r) * polynomial(r * r, _ATAN) + (math.pi / 4 if folded else 0.0)
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    return math.copysign(math.pi - angle if x < 0.0 else angle, y)
