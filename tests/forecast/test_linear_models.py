from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forecast.surface_histories import history_of, random_walk, reverting
from volflow.forecast.classical import arima, har, moving_average, pca_var
from volflow.forecast.combination import combine
from volflow.forecast.reversion import SHARES, progress, reversion_forecasts
from volflow.forecast.ridge import ridge_forecasts
from volflow.forecast.signals import HALF_LIVES, find_signals

ONE_CELL = {"tenors": [30.0], "strikes": [1.0]}


def ratio(history, forecasts, step=0, start=500):
    outcomes = history.outcomes(step + 1)[start:, step]
    return np.sqrt(np.nanmean((outcomes - forecasts[start:, step]) ** 2) / np.nanmean(outcomes**2))


def test_the_reversion_shares_are_the_best_for_the_stylised_vol():
    level = pd.Series(reverting(300_000))
    gaps = np.column_stack([level.ewm(halflife=life).mean() - level for life in HALF_LIVES])
    for days in (1, 5, 10):
        best = np.linalg.lstsq(gaps[:-days], level.diff(days)[days:])[0]
        np.testing.assert_allclose(progress(days)[-1] @ SHARES / (1 + 30 / 91), best, atol=0.03)


def test_arima_finds_the_forecast_of_a_simulated_process():
    phi, theta = 0.6, -0.3
    shocks = 0.01 * np.random.default_rng(1).normal(size=5000)
    changes = lfilter([1, theta], [1, -phi], shocks)
    forecasts = arima(history_of(changes.cumsum(), **ONE_CELL), 3)[-500:, :, 0]
    best = np.outer(phi * changes + theta * shocks, [1, 1 + phi, 1 + phi + phi**2])[-500:]
    assert np.linalg.norm(forecasts - best) < 0.12 * np.linalg.norm(best)


def test_har_is_least_squares_on_the_outcomes_known_at_the_cut_off():
    history = history_of(reverting(300), **ONE_CELL)
    level, cut = pd.Series(history.log_vol[:, 0]), len(history.known())
    gaps = np.column_stack([level.rolling(n, min_periods=1).mean() - level for n in (5, 22, 66)])
    best = np.linalg.lstsq(gaps[: cut - 4], level.diff(4)[4:cut])[0]
    np.testing.assert_allclose(har(history, 4)[cut:, 3, 0], gaps[cut:] @ best)


def test_pca_var_finds_the_decay_of_one_factor():
    level = reverting(1200, factors=[(3, 0.01)])
    forecasts = pca_var(history_of(level), 3)[-100:, 2]
    assert np.abs(forecasts + 0.5 * level[-100:, None]).mean() < 0.008


def test_the_moving_average_is_of_vols():
    history = history_of(random_walk(100))
    vols = np.exp(history.log_vol)
    forecast = vols[-1] * np.exp(moving_average(history, 2, window=7)[-1])
    np.testing.assert_allclose(forecast, [vols[-7:].mean(axis=0)] * 2)


def test_the_ridge_learns_that_noise_in_the_shape_goes_away():
    history = history_of(0.2 * random_walk(900), noise=0.03)
    signals = find_signals(history)
    assert ratio(history, reversion_forecasts(history, signals, 1)) > 0.9
    assert ratio(history, ridge_forecasts(history, signals, 1)) < 0.82  # the best is 0.74


def test_the_ridge_uses_the_underlying_where_it_leads():
    random = np.random.default_rng(2)
    returns = 0.012 * random.normal(size=1500)
    history = history_of(lfilter([0, -2], [1, -0.98], returns), noise=0.005)
    with_spot = replace(history, log_spot=returns.cumsum())
    blind, sighted = (
        ratio(each, ridge_forecasts(each, find_signals(each), 1)) for each in (history, with_spot)
    )
    assert sighted < blind - 0.1


def test_a_member_has_no_record_from_before_its_first_fit():
    history = history_of(reverting(300))
    signals, truth = find_signals(history), np.nan_to_num(history.outcomes(3))
    hindsight = truth * (np.arange(len(history)) < history.periods()[0].start)[:, None, None]
    _, weights = combine(history, signals, [hindsight, -hindsight])
    np.testing.assert_allclose(weights, 0.5)


def test_the_mix_trusts_the_member_with_the_record():
    history = history_of(reverting(1500))
    signals, truth = find_signals(history), np.nan_to_num(history.outcomes(3))
    noise = 0.1 * np.random.default_rng(3).normal(size=(len(history), 1, 1)) * np.ones_like(truth)
    _, weights = combine(history, signals, [truth, noise, -truth])
    assert weights[:, 0] == pytest.approx(1, abs=0.05)
    _, weights = combine(history, signals, [noise, -truth])
    assert weights.sum(axis=1).max() < 0.1
