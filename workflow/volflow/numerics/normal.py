"""The normal distribution for vectorised loops, built on the Mills ratio R(z) = N(-z) / n(z).

R is smooth in u = 6 / (z + 6) all the way to infinite z, so one polynomial serves with no branch.
The tables are Chebyshev interpolants, as in `elementary`; mpmath is the oracle.
"""

import math

from volflow.core.kernel import inline
from volflow.numerics.elementary import exp, log
from volflow.numerics.intrinsics import polynomial, polynomial_chord

INVERSE_SQRT_2PI = 1 / math.sqrt(2 * math.pi)
MILLS_FLOOR = -0.75
"""The Mills ratio is accurate from here up."""

# R(z) / u in u - 1/2, for z >= MILLS_FLOOR
_MILLS = (
    0.3247553217937349, 0.5857230181147012, 0.9507956744056022,
    1.3833365747683102, 1.7912315239990217, 2.0411337955777724,
    2.0098991922499216, 1.6569315826541082, 1.0726840326349918,
    0.4559481180338866, 0.014061712324752472, -0.15517142821155797,
    -0.11080277012263863, -0.00367818870312212, 0.04651475354929291,
    0.024613858108077622, -0.011714086521840245, -0.016894699989392293,
    0.0005545955067659522, 0.009321048972830837, 0.0017737939477339615,
    -0.0049568558565898655, -0.0014979084030254334, 0.002553368511719491,
    0.0006779954098267803, -0.0010608147135070072, -0.00011829267740594449,
    0.00021800088647931092,
)  # fmt: skip
# |quantile(p)| / w in w - 2.4, where w^2 = -ln(4 p (1 - p)), for w <= 4.8
_QUANTILE = (
    1.3167353845961602, 0.03451095858218089, -0.005071654056605796,
    -0.0017016654312238528, 0.0012980820333017842, -0.00020931953457837703,
    -0.00015835445153662692, 8.961193084118762e-05, 9.922992279800898e-06,
    -2.0463693882085582e-05, 1.1457993192876199e-06, 3.2726744972096133e-06,
    -3.607853091463983e-07, -3.582561956737379e-07, 3.680918286330186e-08,
    2.391463845891337e-08, -1.4307262308796417e-09, -7.262338000402196e-10,
)  # fmt: skip
# -ln N(-z) - z^2 / 2 in z - 3, for -0.9 <= z <= 7
_EXPONENTIAL = (
    2.107726087415228, 0.28309859892359035, -0.035278737027497425,
    0.005245101399687757, -0.0007896460218393879, 0.00011324537976680954,
    -1.4494584843800066e-05, 1.608453469583067e-06, -1.8441665443958542e-07,
    8.28503108850828e-09, 7.636069624968364e-09, -1.8131894430696915e-09,
    5.152516306525425e-11, 1.2086252112070312e-11,
)  # fmt: skip


@inline
def normal_pdf(z: float) -> float:
    return INVERSE_SQRT_2PI * exp(-0.5 * z * z)


@inline
def mills_ratio(z: float) -> float:
    u = 6.0 / (z + 6.0)
    ratio: float = u * polynomial(u - 0.5, _MILLS)
    return ratio


@inline
def mills_pair(centre: float, offset: float) -> tuple[float, float]:
    """R(centre - offset), and its excess over R(centre + offset) with no cancellation."""
    near, far = 6.0 / (centre - offset + 6.0), 6.0 / (centre + offset + 6.0)
    value, slope = polynomial_chord(near - 0.5, far - 0.5, _MILLS)
    return near * value, offset * (1 / 3) * near * far * (value + far * slope)


@inline
def normal_cdf(z: float) -> float:
    tail = normal_pdf(z) * mills_ratio(abs(z))
    return tail if z < 0.0 else 1.0 - tail


@inline
def normal_quantile(p: float) -> float:
    """To 1e-7, for p at least 1e-10 from 0 and 1: enough for sampling and for first guesses."""
    w = math.sqrt(abs(log(4.0 * p * (1.0 - p))))
    return math.copysign(w * polynomial(w - 2.4, _QUANTILE), p - 0.5)


@inline
def exponential_of_gaussian(z: float) -> float:
    """-ln N(-z), which is exponentially distributed; to 1e-6, with z clipped to [-0.9, 7]."""
    z = min(max(z, -0.9), 7.0)
    value: float = 0.5 * z * z + polynomial(z - 3.0, _EXPONENTIAL)
    return value
