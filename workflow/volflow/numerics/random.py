"""Random numbers as pure functions of a key and a counter, for vectorised loops.

Draw number i is the i-th output of SplitMix64 (Steele, Lea and Flood 2014), reached without
stepping through the others, so paths come out the same however they are shared among threads.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from volflow.core.kernel import inline
from volflow.numerics.intrinsics import from_bits
from volflow.numerics.normal import normal_quantile

_ONE_BITS = 0x3FF0000000000000


@inline
def random_bits(key: int, counter: int) -> tuple[int, int]:
    """Two independent 32-bit integers."""
    z = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.int64(z >> np.uint64(32)), np.int64(z & np.uint64(0xFFFFFFFF))  # type: ignore[return-value]


@inline
def uniform(bits: int) -> float:
    """The middle of one of 2^32 equal parts of (0, 1)."""
    value: float = from_bits(_ONE_BITS | (bits << 20) | (1 << 19)) - 1.0
    return value


@inline
def gaussian(bits: int) -> float:
    return normal_quantile(uniform(bits))


@cache
def sobol_bits(dimensions: int, points: int) -> NDArray[np.uint32]:
    """Scrambled Sobol points as 32-bit integers, a row per dimension. `points` is a power of two.

    XOR each row with random bits for an independent, unbiased replicate.
    """
    from scipy.stats import qmc  # half a second to import, which pseudo-random users need not pay

    unit = qmc.Sobol(dimensions, bits=32, rng=0).random(points)
    return np.ascontiguousarray((unit * 2.0**32).astype(np.uint32).T)
