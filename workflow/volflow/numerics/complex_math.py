"""Complex functions that vectorise. Numba's own have branches and call libm."""

import math

from volflow.core.kernel import inline
from volflow.numerics.elementary import atan2, exp, log1p, sincos


@inline
def squared_modulus(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inline
def scaled(z: complex, factor: float) -> complex:
    """z times a real number, in two multiplications where numba would spend four."""
    return complex(z.real * factor, z.imag * factor)


@inline
def reciprocal(z: complex) -> complex:
    return scaled(z.conjugate(), 1.0 / squared_modulus(z))


@inline
def complex_sqrt(z: complex) -> complex:
    """The principal root, for z with a positive real part."""
    real = math.sqrt(0.5 * (math.sqrt(squared_modulus(z)) + z.real))
    return complex(real, 0.5 * z.imag / real)


@inline
def complex_exp(z: complex) -> complex:
    sine, cosine = sincos(z.imag)
    return scaled(complex(cosine, sine), exp(z.real))


@inline
def complex_log1p(z: complex) -> complex:
    """The principal value of ln(1 + z), accurate for small z."""
    return complex(0.5 * log1p(2.0 * z.real + squared_modulus(z)), atan2(z.imag, 1.0 + z.real))
