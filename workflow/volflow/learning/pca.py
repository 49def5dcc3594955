"""Differential PCA (Huge and Savine 2021): the directions along which a price moves.

Ordinary PCA keeps the directions in which the inputs vary, which the price may not care about.
"""

import numpy as np

from volflow.core.arrays import Floats


def differential_pca(gradients: Floats, keep: float = 0.999) -> Floats:
    """The fewest orthonormal columns that hold the share `keep` of the squared gradients.

    The inputs should be standardised. Multiply both inputs and gradients by the result.
    """
    energies, directions = np.linalg.eigh(gradients.T @ gradients)
    count = np.searchsorted(np.cumsum(energies[::-1]), keep * energies.sum()) + 1
    return np.ascontiguousarray(directions[:, ::-1][:, :count])
