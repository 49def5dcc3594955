"""Black's formula in the variables of Jaeckel, "Let's be rational" (2015).

With x = |ln F/K| and s = vol sqrt(t), the out-of-the-money option is worth sqrt(F K) b(x, s), and
b rises from 0 to exp(-x/2). Both b and its distance from that cap are the vega db/ds times a
combination of Mills ratios, which keeps full relative precision in the wings and at tiny s.
"""

from volflow.core.kernel import inline
from volflow.numerics.elementary import exp
from volflow.numerics.normal import INVERSE_SQRT_2PI, MILLS_FLOOR, mills_pair


@inline
def vega_exponent(distance: float, half_s: float) -> float:
    """ln(sqrt(2 pi) db/ds), where `distance` is x / s."""
    return -0.5 * (distance * distance + half_s * half_s)


@inline
def value_per_vega(distance: float, half_s: float, from_cap: bool) -> float:
    """b / vega, or (cap - b) / vega. Below half the cap use the first, above it the second."""
    centre = half_s if from_cap else distance
    offset = distance if from_cap else half_s
    near, excess = mills_pair(centre, offset)
    return 2.0 * near - excess if from_cap else excess


@inline
def normalised_black(x: float, s: float, cap: float) -> tuple[float, float]:
    """b(x, s) and db/ds. The caller has cap = exp(-x/2) at hand, as min(F, K) / sqrt(F K)."""
    distance, half_s = x / max(s, 1e-150), 0.5 * s
    from_cap = distance - half_s < MILLS_FLOOR
    vega = INVERSE_SQRT_2PI * exp(vega_exponent(distance, half_s))
    part = vega * value_per_vega(distance, half_s, from_cap)
    return (cap - part if from_cap else part), vega
