"""An order that puts near rows side by side, and what that tells of the noise in their labels."""

import numpy as np

from volflow.core.arrays import Floats, Integers

_ROWS_PER_CELL, _MOST_CELLS = 64, 64
_NOISE_FLOOR = 0.02  # of the mean variance, so that no cell is trusted without limit


def neighbour_order(inputs: Floats) -> Integers:
    """The leaves of a k-d tree: halve the rows by the first input, each half by the next, ..."""
    rows, width = inputs.shape
    if width == 1:
        return np.argsort(inputs[:, 0], kind="stable")
    order = np.argsort(inputs[:, 0], kind="stable")
    for level in range(1, (rows - 1).bit_length()):
        cells = (np.arange(rows) << level) // rows
        order = order[np.lexsort((inputs[order, level % width], cells))]
    return order


def local_noise(inputs: Floats, labels: Floats) -> Floats:
    """The variance of each label around each row, from the gaps between neighbours."""
    order, rows = neighbour_order(inputs), len(inputs)
    count = min(max(rows // _ROWS_PER_CELL, 1), _MOST_CELLS)
    squares = np.diff(labels[order], axis=0) ** 2 / 2
    cells = np.array([cell.mean(0) for cell in np.array_split(squares, count)])
    noise = np.empty_like(labels)
    noise[order] = cells[np.arange(rows) * count // rows]
    # Labels with no noise at all are weighted by their size, and labels that are all zero by one.
    floor = _NOISE_FLOOR * cells.mean(0) + 1e-12 * np.mean(labels**2, axis=0)
    return noise + np.where(floor > 0, floor, 1.0)
