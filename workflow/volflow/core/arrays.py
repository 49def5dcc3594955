"""The arguments of public functions: broadcast, checked, and brought to the one type of kernels."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from volflow.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Columns = tuple[Floats, ...]
Values = Any
"""A result: a float if every argument was a scalar, else an array of their broadcast shape."""

_SCALARS = {float, int, np.float64}  # which one array holds at a third of the cost of one each
_KINDS = {"call": 1.0, "put": -1.0}


class Batch(NamedTuple):
    """Arguments as flat, contiguous, read-only float64 columns."""

    shape: tuple[int, ...]
    columns: Columns

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def rows(self, part: slice) -> Columns:
        if part.stop - part.start == self.size:
            return self.columns
        return tuple([column[part] if column.size > 1 else column for column in self.columns])

    def restore(self, flat: NDArray[Any]) -> Values:
        """A flat result in the shape of the arguments."""
        return flat.reshape(self.shape) if self.shape else flat[0]


def broadcast(**arguments: ArrayLike) -> Batch:
    """Broadcast as NumPy does. Kernels then meet one array type, and compile once."""
    return _batch(arguments, spread_scalars=True)


def broadcast_sparingly(**arguments: ArrayLike) -> Batch:
    """As `broadcast`, but a scalar stays a column of one, for kernels too quick to wait for it."""
    return _batch(arguments, spread_scalars=False)


def _batch(arguments: Mapping[str, ArrayLike], *, spread_scalars: bool) -> Batch:
    if _SCALARS.issuperset(map(type, arguments.values())):
        numbers = np.array([*arguments.values()], np.float64)[:, None]
        numbers.setflags(write=False)
        return Batch((), tuple(numbers))
    arrays = {name: as_floats(name, value) for name, value in arguments.items()}
    try:
        shape = np.broadcast(*arrays.values()).shape
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(f"these shapes do not broadcast together: {shapes}") from None
    columns = []
    for array in arrays.values():
        if array.shape != shape and (spread_scalars or array.ndim):
            array = np.full(shape, array)
        column = array.ravel()  # a new view, so the caller's array stays writeable
        column.setflags(False)  # type: ignore[call-arg]  # write=False, without a keyword's cost
        columns.append(column)
    return Batch(shape, tuple(columns))


def as_floats(name: str, value: ArrayLike) -> Floats:
    try:
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None


def encode(name: str, value: ArrayLike, codes: Mapping[str, float]) -> Floats | float:
    """The code of each word. Letter case and surrounding space do not matter."""
    if isinstance(value, str):
        if (word := value.strip().lower()) not in codes:
            raise InputError(f"{name} must be one of {', '.join(codes)}, not {value!r}")
        return codes[word]
    words = np.asarray(value)
    if words.dtype.kind != "U":
        words = words.astype(str)
    result = np.full(words.shape, np.nan)
    while (unknown := np.isnan(result)).any():
        spelling = str(words.flat[unknown.argmax()])
        np.putmask(result, words == spelling, encode(name, spelling, codes))
    return result


def signs(kind: ArrayLike) -> Floats | float:
    """+1 for a call and -1 for a put, from those words or those numbers."""
    if isinstance(kind, str):
        return encode("kind", kind, _KINDS)
    kinds = np.asarray(kind)
    if kinds.dtype.kind not in "iuf" and not (
        kinds.size and isinstance(kinds.flat[0], int | float)
    ):
        return encode("kind", kinds, _KINDS)
    numbers = as_floats("kind", kinds)
    require("kind", numbers, np.abs(numbers) == 1, "call, put, +1 or -1")
    return numbers if numbers.ndim else float(numbers)


def require(name: str, values: Floats, valid: Booleans, expectation: str) -> None:
    """Refuse an argument, quoting its first bad value."""
    if not valid.all():
        bad = values.flat[valid.argmin()]
        raise InputError(f"{name} must be {expectation}, not {bad:g}")


def require_positive(**arguments: Floats) -> None:
    """NaN passes: a missing input gives a missing result."""
    for name, values in arguments.items():
        require(name, values, ~((values <= 0) | np.isinf(values)), "positive and finite")


def require_non_negative(**arguments: Floats) -> None:
    """NaN passes: a missing input gives a missing result."""
    for name, values in arguments.items():
        require(name, values, ~((values < 0) | np.isinf(values)), "finite and not negative")
