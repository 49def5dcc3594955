"""Our forecast: a mix of models, weighted by their out-of-sample record up to each cut-off.

Weights are not negative and add up to one at most. What is left over goes to no change.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from volflow.core.arrays import Floats
from volflow.forecast.history import History
from volflow.forecast.regression import evidence, nearness, walk_forward
from volflow.forecast.signals import Signals

# With no record the models share equally, and each weight is believed to within this.
_DEVIATION = 0.3


def combine(history: History, signals: Signals, members: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The mixed forecasts, and the latest weights by horizon and member."""
    stacked = np.stack(members, axis=-1)
    horizon, count = stacked.shape[1], len(members)
    borrowing, weights = nearness(horizon), np.zeros((horizon, count))
    borrowing /= borrowing.mean(axis=1, keepdims=True)

    def solve(gram: Floats, moment: Floats) -> Floats:
        information = np.tensordot(borrowing, gram, axes=1) + np.eye(count) / _DEVIATION**2
        pull = borrowing @ moment + 1 / count / _DEVIATION**2
        for step, root in enumerate(np.linalg.cholesky(information)):
            weights[step], _ = nnls(root.T, np.linalg.solve(root, pull[step]))
        weights[:] /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        return weights

    outcomes = history.outcomes(horizon)
    record = evidence(history, signals, outcomes)
    record[: history.periods()[0].start] = 0  # the members had yet to be fitted
    mixed = walk_forward(history, lambda rows, step: stacked[rows, step], outcomes, record, solve)
    return mixed, weights
