"""An order that puts near rows side by side, and what that tells of the noise in their labels."""

import numpy as np

from volflow.core.arrays import Floats, Integers

_ROWS_PER_CELL = 256  # with fewer, a cell's weight would follow its own luck, and bias the fit
_NOISE_FLOOR = 0.1  # of the mean variance, so that no cell is trusted without limit


def neighbour_order(inputs: Floats) -> Integers:
    """The leaves of a k-d tree: halve the rows by the first input, each half by the next, ..."""
    rows, width = inputs.shape
    order = np.argsort(inputs[:, 0], kind="stable")
    for level in range(1, (rows - 1).bit_length() if width > 1 else 1):
        cells = (np.arange(rows) << level) // rows
        order = order[np.lexsort((inputs[order, level % width], cells))]
    return order


def local_noise(inputs: Floats, labels: Floats) -> tuple[list[Integers], Floats]:
    """Cells of near rows, and the covariance of the labels in each, from neighbours' gaps."""
    cells = np.array_split(neighbour_order(inputs), max(len(inputs) // _ROWS_PER_CELL, 1))
    gaps = [np.diff(labels[cell], axis=0) for cell in cells]
    noise = np.array([gap.T @ gap / (2 * len(gap)) for gap in gaps])
    # Labels with no noise at all are weighted by their size, and labels that are all zero by one.
    floor = _NOISE_FLOOR * noise.mean(0).diagonal() + 1e-12 * np.mean(labels**2, axis=0)
    return cells, noise + np.diag(np.where(floor > 0, floor, 1.0))
