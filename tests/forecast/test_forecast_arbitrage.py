import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from forecast.surface_histories import grid_of, random_walk, study_of
from volflow.forecast.arbitrage import remove_arbitrage
from volflow.forecast.preparation import build_history

TENORS, STRIKES = np.array([7.0, 30, 45, 365]), np.array([0.3, 0.8, 0.9, 0.975, 1, 1.025, 1.1, 1.9])
DAYS, RATIOS = (axis.ravel() for axis in np.meshgrid(TENORS, STRIKES, indexing="ij"))
SMILE = 0.2 + 0.2 * np.abs(np.log(RATIOS)) ** 1.5


def worst_spread(vols, tenors=TENORS, strikes=STRIKES):
    """The price of the cheapest call spread, butterfly or calendar spread."""
    deviation = np.reshape(vols, (len(tenors), -1)) * np.sqrt(tenors[:, None] / 365)
    d1 = -np.log(strikes) / deviation + deviation / 2
    calls = ndtr(d1) - strikes * ndtr(d1 - deviation)
    slopes = np.diff(calls, prepend=1) / np.diff(strikes, prepend=0)
    return min(np.diff(slopes, prepend=-1, append=0).min(), np.diff(calls, axis=0).min())


def test_a_sound_surface_is_left_alone():
    assert worst_spread(SMILE) > -1e-14
    np.testing.assert_array_equal(remove_arbitrage(SMILE, DAYS, RATIOS), SMILE)


def test_a_bad_cell_is_mended_alone_and_no_further_than_needed():
    spiked = np.where((DAYS == 30) & (RATIOS == 1), 0.23, SMILE)
    mended = remove_arbitrage(spiked, DAYS, RATIOS)
    assert np.flatnonzero(mended != spiked).tolist() == np.flatnonzero(spiked != SMILE).tolist()
    assert worst_spread(mended + 1e-6 * (spiked != SMILE)) < -1e-7 < worst_spread(mended)


def test_total_variance_rises_even_where_options_are_worthless():
    mended = remove_arbitrage(np.array([0.3, 0.1]), np.array([10.0, 40.0]), np.full(2, 0.2))
    assert mended == pytest.approx([0.3, 0.15])


@given(st.integers(0, 10_000), st.floats(0.02, 0.5))
def test_any_noisy_surface_is_mended_and_comes_nearer_the_truth(seed, noise):
    noisy = SMILE * np.exp(noise * np.random.default_rng(seed).normal(size=SMILE.size))
    mended = remove_arbitrage(noisy, DAYS, RATIOS)
    assert worst_spread(mended) > -1e-12
    assert np.linalg.norm(mended - SMILE) <= 1.05 * np.linalg.norm(noisy - SMILE)


def test_the_delivered_forecast_is_mended():
    grid = grid_of(random_walk(130), TENORS, STRIKES, noise=0.1)
    study = study_of(build_history(grid))
    assert worst_spread(grid["iv"].to_numpy()[-DAYS.size :]) < -1e-3
    assert study.summary["largest_repair"] > 0
    for _, day in study.forecast.groupby("horizon"):
        assert worst_spread(day["iv"].to_numpy()) > -1e-12
