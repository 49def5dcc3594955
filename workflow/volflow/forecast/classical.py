"""The statistical baselines. Each is refitted at every month's cut-off."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from volflow.core.arrays import Floats
from volflow.forecast.history import History
from volflow.forecast.regression import walk_forward

_HAR_SPANS = (5, 22, 66)
_FACTORS = 3
_VAR_MEMORY = 1260  # trading days
_MA_COEFFICIENTS = np.linspace(-0.9, 0.9, 37)
_LARGEST_ROOT = 0.98


def moving_average(history: History, horizon: int, window: int) -> Floats:
    mean = pd.DataFrame(np.exp(history.log_vol)).rolling(window, min_periods=1).mean()
    return np.repeat((np.log(mean.to_numpy()) - history.log_vol)[:, None], horizon, axis=1)


def har(history: History, horizon: int) -> Floats:
    """Corsi's (2009) regression, on the gaps to weekly, monthly and quarterly means."""
    daily = history.every_day(history.log_vol)
    means = [daily.rolling(span, min_periods=1).mean().to_numpy() for span in _HAR_SPANS]
    gaps = np.stack(means, axis=-1)[history.day] - history.log_vol[..., None]
    return walk_forward(
        history,
        lambda origins, _: gaps[origins],
        history.outcomes(horizon),
        np.ones(1),
        lambda gram, moment: np.matvec(np.linalg.pinv(gram, hermitian=True), moment),
    )


def pca_var(history: History, horizon: int) -> Floats:
    """A VAR(1) on three principal components. What they leave out stays as it is today."""
    daily = history.every_day(history.log_vol).ffill().to_numpy()
    forecasts = np.zeros((len(history), horizon, history.cells))
    for period in history.periods():
        past = daily[: history.day[period.start - 1] + 1][-_VAR_MEMORY:]
        centre = past.mean(axis=0)
        past = past - centre
        loadings = np.linalg.eigh(past.T @ past).eigenvectors[:, -_FACTORS:]
        factors = past @ loadings
        transition = np.linalg.lstsq(factors[:-1], factors[1:], rcond=1e-6)[0]
        transition /= max(np.abs(np.linalg.eigvals(transition)).max(), 1)
        state = today = (history.log_vol[period] - centre) @ loadings
        for step in range(horizon):
            state = state @ transition
            forecasts[period, step] = (state - today) @ loadings.T
    return forecasts


def arima(history: History, horizon: int) -> Floats:
    """ARIMA(1,1,1) for each cell, by conditional least squares. Oracle: a simulated process.

    Given the MA coefficient the AR one has a closed form, so a grid over the first fits every
    cell at every cut-off at once.
    """
    daily = history.every_day(history.log_vol).ffill().to_numpy()
    changes = np.diff(daily, axis=0, prepend=daily[:1])
    periods = history.periods()
    origins = slice(periods[0].start, None)
    fitted_to = np.concatenate(
        [np.full(p.stop - p.start, history.day[p.start - 1]) for p in periods]
    )
    today = history.day[origins]
    least = np.full((len(today), history.cells), np.inf)
    decay, tomorrow = np.zeros_like(least), np.zeros_like(least)
    for theta in _MA_COEFFICIENTS:
        filtered = lfilter([1.0], [1.0, theta], changes, axis=0)
        lagged = np.vstack([np.zeros(history.cells), filtered[:-1]])
        xx, xy, yy = (
            product.cumsum(axis=0)[fitted_to]
            for product in (lagged**2, lagged * filtered, filtered**2)
        )
        phi = np.clip(xy / (xx + 1e-30), -_LARGEST_ROOT, _LARGEST_ROOT)
        squares = yy - 2 * phi * xy + phi**2 * xx
        expected = phi * changes[today] + theta * (filtered[today] - phi * lagged[today])
        better = squares < least
        for best, trial in ((least, squares), (decay, phi), (tomorrow, expected)):
            np.copyto(best, trial, where=better)
    forecasts = np.zeros((len(history), horizon, history.cells))
    powers = decay[:, None] ** np.arange(horizon)[:, None]
    forecasts[origins] = tomorrow[:, None] * powers.cumsum(axis=1)
    return forecasts
