"""Random numbers as pure functions of a key and a counter, for vectorised loops.

Draw number i is the i-th output of SplitMix64 (Steele, Lea and Flood 2014), reached without
stepping through the others, so paths come out the same however they are shared among threads.
"""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from volflow.core.kernel import inline
from volflow.numerics.intrinsics import bits_of, from_bits

_PIECE_BITS = 6  # the normal quantile is linear on 64 pieces of each halving of the tail
_FIRST_PIECE = 1023 << _PIECE_BITS


def _quantile_lines() -> NDArray[np.float64]:
    """Intercept and slope of each piece, in n = 2^33 p, through the piece's two Gauss points."""
    octave, part = np.divmod(np.arange(32 << _PIECE_BITS), 1 << _PIECE_BITS)
    offsets = 0.5 + np.array([[-0.5], [0.5]]) / np.sqrt(3)
    n = 2.0**octave * (1 + (part + offsets) / (1 << _PIECE_BITS))
    z = np.vectorize(NormalDist().inv_cdf)(n / 2**33)
    slopes = (z[1] - z[0]) / (n[1] - n[0])
    return np.column_stack([z[0] - slopes * n[0], slopes])


_QUANTILE_LINES = _quantile_lines()


@inline
def random_bits(key: int, counter: int) -> tuple[int, int]:
    """Two independent 32-bit integers."""
    z = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.int64(z >> np.uint64(32)), np.int64(z & np.uint64(0xFFFFFFFF))  # type: ignore[return-value]


@inline
def gaussian(bits: int) -> float:
    """The normal quantile of (bits + 1/2) / 2^32, to 1e-5 and with no bias.

    It is a table look-up, three times as quick as a vectorised formula. Give it a loop of its own.
    """
    upper = bits >> 31
    n = float(2 * ((bits ^ -upper) & 0x7FFFFFFF) + 1)
    piece = np.uint64((bits_of(n) >> (52 - _PIECE_BITS)) - _FIRST_PIECE)
    z = _QUANTILE_LINES[piece, 0] + _QUANTILE_LINES[piece, 1] * n
    signed: float = from_bits(bits_of(z) ^ (upper << 63))
    return signed


@cache
def sobol_bits(dimensions: int, points: int) -> NDArray[np.uint32]:
    """Scrambled Sobol points as 32-bit integers, a row per dimension. `points` is a power of two.

    XOR each row with random bits for an independent, unbiased replicate.
    """
    from scipy.stats import qmc  # half a second to import, which pseudo-random users need not pay

    unit = qmc.Sobol(dimensions, bits=32, rng=0).random(points)
    return np.ascontiguousarray((unit * 2.0**32).astype(np.uint32).T)
