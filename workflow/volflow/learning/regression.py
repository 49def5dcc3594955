"""Regression on values and, if they are given, their gradients (Huge and Savine 2020).

Labels are weighted by the inverse of their covariance nearby, which also settles how much a
gradient counts beside a value. The smoothing penalty maximises the marginal likelihood.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from volflow.core.arrays import Floats
from volflow.learning.bases import Basis, Polynomials, Splines
from volflow.learning.neighbours import local_noise

_PENALTIES = np.logspace(-7, 6, 53)
_EVENNESS = 0.05  # the least penalty is at the sharpest bend; this limits the greatest
_MOST_POLYNOMIALS = 300
_MEDIAN_SQUARE = 0.455  # of a standard normal


@dataclass(frozen=True)
class Regression:
    """Beyond the range of its training inputs it goes on in a straight line."""

    centre: Floats
    radius: Floats
    basis: Basis
    coefficients: Floats

    def __call__(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Values and gradients."""
        scaled = (inputs - self.centre) / self.radius
        inside = scaled.clip(-1, 1)
        slopes = [self.basis(inside, axis) @ self.coefficients for axis in range(inside.shape[1])]
        gradients = np.stack(slopes, axis=1)
        values = self.basis(inside) @ self.coefficients + ((scaled - inside) * gradients).sum(1)
        return values, gradients / self.radius


def fit_regression(
    inputs: Floats,
    values: Floats,
    gradients: Floats | None = None,
    *,
    degree: int | None = None,
) -> Regression:
    """On polynomials of `degree`. By default, on splines for one or two inputs."""
    low, high = inputs.min(0), inputs.max(0)
    centre, radius = (high + low) / 2, np.where(high > low, (high - low) / 2, 1.0)
    scaled = (inputs - centre) / radius
    basis = _default_basis(scaled) if degree is None else Polynomials(inputs.shape[1], degree)
    labels = values[:, None] if gradients is None else np.column_stack([values, gradients * radius])

    roughness = basis.roughness()
    size, derivatives = roughness.shape[1], [None, *range(labels.shape[1] - 1)]
    gram, moments = np.zeros((size, size)), np.zeros(size)
    for cell, noise in zip(*local_noise(scaled, labels), strict=True):
        whitening = np.linalg.inv(np.linalg.cholesky(noise))
        design = np.stack([basis(scaled[cell], along) for along in derivatives])
        design = np.tensordot(whitening, design, 1).reshape(-1, size)
        gram += design.T @ design
        moments += (whitening @ labels[cell].T).ravel() @ design
    # A second fit eases the penalty where the first bends most, as it does beside a barrier.
    bends = (roughness @ _smooth(gram, moments, roughness)) ** 2
    eased = roughness / np.sqrt(_EVENNESS + bends / (bends.mean() or 1.0))[:, None]
    return Regression(centre, radius, basis, _smooth(gram, moments, eased))


def _default_basis(inputs: Floats) -> Basis:
    rows, width = inputs.shape
    if width == 1:
        return Splines.over(inputs, (math.ceil(5 * rows**0.25),))
    if width == 2:
        return Splines.over(inputs, (math.ceil(2.5 * rows**0.25), math.ceil(0.5 * rows**0.25)))
    most = min(_MOST_POLYNOMIALS, rows // 4)
    degree = max((n for n in range(1, 8) if math.comb(width + n, n) <= most), default=1)
    return Polynomials(width, degree)


def _smooth(gram: Floats, moments: Floats, roughness: Floats) -> Floats:
    """One basis makes both matrices diagonal, so that every penalty can be tried at no cost."""
    penalty = roughness.T @ roughness
    penalty *= gram.trace() / (penalty.trace() or 1.0)
    ridge = 1e-13 * gram.trace() * np.eye(len(gram))
    shares, vectors = eigh(gram + ridge, gram + ridge + penalty)
    shares, projections = shares.clip(0, 1), vectors.T @ moments
    gains = 1 / (shares + _PENALTIES[:, None] * (1 - shares))
    explained = gains @ projections**2 / _noise_level(shares, projections)
    best = np.argmax(explained + np.log(gains * _PENALTIES[:, None])[:, shares < 1 - 1e-12].sum(1))
    return np.asarray(vectors @ (gains[best] * projections))


def _noise_level(shares: Floats, projections: Floats) -> float:
    """Of the weighted labels, as seen in the rougher half of the basis, which holds little else.

    It is one for independent labels. Quasi-random ones cancel each other, and need less smoothing.
    """
    seen = shares > 1e-10
    squares = projections[seen] ** 2 / shares[seen]
    return float(np.clip(np.median(squares[: len(squares) // 2 + 1]) / _MEDIAN_SQUARE, 1e-12, 1))
