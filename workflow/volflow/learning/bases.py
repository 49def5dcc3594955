"""The functions that a regression combines: splines for a few inputs, polynomials for more."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations_with_replacement

import numpy as np
from numpy.polynomial import legendre
from scipy.interpolate import BSpline

from volflow.core.arrays import Floats, Integers

_DEGREE = 3
_EVEN_SHARE = 0.3  # knots follow the data, but this share is spread evenly to serve the tails


class Basis(ABC):
    """Each function is a product of one-dimensional ones, on inputs between -1 and 1."""

    @property
    @abstractmethod
    def choices(self) -> Integers:
        """Which one-dimensional function each product takes: (input, function)."""

    @abstractmethod
    def factors(self, axis: int, points: Floats, derivative: int) -> Floats:
        """The one-dimensional functions of one input: (row, function)."""

    @abstractmethod
    def roughness(self) -> Floats:
        """Rows that, times the coefficients, are all zero for the smoothest functions."""

    def __call__(self, inputs: Floats, along: int | None = None) -> Floats:
        """Every function at every row, or their derivatives by the input `along`."""
        columns = (
            self.factors(axis, inputs[:, axis], int(axis == along))[:, chosen]
            for axis, chosen in enumerate(self.choices)
        )
        return reduce(np.multiply, columns)


@dataclass(frozen=True)
class Polynomials(Basis):
    """Legendre polynomials up to a total degree."""

    inputs: int
    degree: int

    @cached_property
    def choices(self) -> Integers:
        terms = combinations_with_replacement(range(self.inputs + 1), self.degree)
        return np.array([np.bincount(term, minlength=self.inputs + 1)[1:] for term in terms]).T

    def factors(self, axis: int, points: Floats, derivative: int) -> Floats:
        coefficients = legendre.legder(np.eye(self.degree + 1), derivative)
        return np.asarray(legendre.legvander(points, self.degree - derivative) @ coefficients)

    def roughness(self) -> Floats:
        degrees = self.choices.sum(0)
        return np.diag(degrees * (degrees - 1.0))


@dataclass(frozen=True)
class Splines(Basis):
    """A grid of cubic B-splines, with a penalty on their third derivatives."""

    knots: tuple[Floats, ...]
    """For each input, rising from -1 to 1."""

    @classmethod
    def over(cls, inputs: Floats, intervals: tuple[int, ...]) -> "Splines":
        knots = []
        for column, count in zip(inputs.T, intervals, strict=True):
            points = np.unique(np.append(column, [-1.0, 1.0]))
            ranks = (1 - _EVEN_SHARE) * np.linspace(-1, 1, len(points)) + _EVEN_SHARE * points
            knots.append(np.interp(np.linspace(-1, 1, count + 1), ranks, points))
        return cls(tuple(knots))

    @property
    def choices(self) -> Integers:
        sizes = [len(knots) + _DEGREE - 1 for knots in self.knots]
        return np.indices(sizes).reshape(len(sizes), -1)

    def factors(self, axis: int, points: Floats, derivative: int) -> Floats:
        knots = self._padded(axis)
        splines = BSpline(knots, np.eye(len(knots) - _DEGREE - 1), _DEGREE)
        return np.asarray(splines(points, derivative))

    def roughness(self) -> Floats:
        sizes = self.choices.max(1) + 1
        blocks = []
        for axis in range(len(sizes)):
            factors: list[Floats] = [np.eye(size) for size in sizes]
            factors[axis] = self._third_derivative(axis)
            blocks.append(reduce(lambda left, right: np.asarray(np.kron(left, right)), factors))
        return np.vstack(blocks)

    def _padded(self, axis: int) -> Floats:
        return np.pad(self.knots[axis], _DEGREE, mode="edge")

    def _third_derivative(self, axis: int) -> Floats:
        """On each interval, from the coefficients, weighted so that its squares integrate."""
        knots = self._padded(axis)
        rows = np.eye(len(knots) - _DEGREE - 1)
        for degree in range(_DEGREE, 0, -1):
            knots = knots[1:-1]
            rows = degree * np.diff(rows, axis=0) / (knots[degree:] - knots[:-degree])[:, None]
        return np.asarray(rows * np.sqrt(np.diff(knots))[:, None])
