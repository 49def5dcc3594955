from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from forecast.surface_histories import fit, grid_of, history_of, random_walk, reverting, study_of
from volflow.forecast.classical import arima, har, moving_average, pca_var
from volflow.forecast.intervals import QUANTILES, error_quantiles
from volflow.forecast.preparation import build_history
from volflow.forecast.scores import Comparison, diebold_mariano
from volflow.forecast.study import StudySettings, choose_model, run_study

RARE_REFITS = {"refit_months": 120, "steps": 1}


@pytest.fixture(scope="module")
def study():
    grid = grid_of(reverting(1600), noise=0.005)
    sparse = grid[grid["date"].dt.day_of_week.isin([0, 2, 4])].sample(frac=0.97, random_state=0)
    return study_of(build_history(sparse), reach=10, **RARE_REFITS)


def made_until(today, grid, spot):
    """Every model's forecasts, and ours with its intervals, from the origins up to `today`."""
    history = build_history(grid, spot)
    networks = {
        name: fit(history, name, refit_months=2).forecast(history)
        for name in ("volflow_network", "forecaster")
    }
    changes = [model(history, 5) for model in (har, pca_var, arima)]
    changes += [moving_average(history, 5, 20), *(each.changes for each in networks.values())]
    backtest = run_study(history, networks, StudySettings(5, 20, 0, 0.1)).backtest
    ours = backtest[backtest["origin"] <= today].drop(columns="iv_outcome")
    return np.array(changes)[:, history.dates <= today], ours


def test_no_forecast_or_interval_moves_when_later_days_change():
    # The first day of a month, so that a fit which saw even one day too many would show.
    today = np.datetime64("2001-09-04")
    grid = grid_of(reverting(230), noise=0.02).sample(frac=0.95, random_state=1)
    spot = pd.Series(np.exp(0.5 * random_walk(230)), np.unique(grid["date"]))
    shocks = (grid["date"] > today) * np.random.default_rng(0).normal(size=len(grid))
    changes, ours = made_until(today, grid, spot)
    other_changes, other_ours = made_until(
        today,
        grid.assign(iv=grid["iv"] * np.exp(shocks)),
        spot.where(spot.index <= today, 0.95 * spot),
    )
    np.testing.assert_array_equal(changes, other_changes)
    pd.testing.assert_frame_equal(ours, other_ours, check_exact=True)


def test_earlier_forecasts_stay_when_days_are_added():
    history = history_of(reverting(230), noise=0.02)
    short, long = (study_of(h, refit_months=2).backtest for h in (history.before(170), history))
    both = short.merge(
        long, on=["origin", "horizon", "tenor_days", "moneyness"], suffixes=("", "_")
    )
    assert len(both) == len(short)
    for name in ("iv", *QUANTILES):
        np.testing.assert_allclose(both[name], both[f"{name}_"], rtol=1e-6)


def test_ours_is_delivered_where_vol_reverts(study):
    ours = study.tables()["scores"].query("model == 'volflow'").set_index("horizon")
    assert ours.loc[10, "ratio_to_no_change"] < 0.96
    assert ours["coverage_90"].between(0.87, 0.93).all()
    assert ours["coverage_50"].between(0.45, 0.55).all()
    assert set(study.forecast["model"]) == {"volflow"}


def test_scores_are_those_of_the_backtest_table(study):
    rows = study.backtest.query("horizon == 7 and tenor_days <= 45")
    score = study.regions.query("model == 'volflow' and horizon == 7 and region.str.contains('45')")
    ours, no_change = (
        np.sqrt(np.mean((rows[c] - rows["iv_outcome"]) ** 2)) for c in ("iv", "iv_today")
    )
    inside = rows["iv_outcome"].between(rows["lower_90"], rows["upper_90"]).mean()
    reported = score[["rmse", "ratio_to_no_change", "coverage_90"]].to_numpy()[0]
    np.testing.assert_allclose(reported, [ours, ours / no_change, inside])
    assert rows["origin"].min() >= pd.Timestamp("2002-01-03")


def test_the_forecast_has_nested_intervals_that_widen(study):
    forecast = study.forecast
    assert len(forecast) == 10 * 9
    assert (np.diff(forecast[["lower_90", "lower_50", "iv", "upper_50", "upper_90"]]) > 0).all()
    width = (forecast["upper_90"] - forecast["lower_90"]).groupby(forecast["horizon"]).mean()
    assert width[10] > 1.8 * width[1]


def test_no_change_is_delivered_for_a_random_walk():
    study = study_of(history_of(random_walk(1000)), **RARE_REFITS)
    assert set(study.forecast["model"]) == {"no_change"}
    np.testing.assert_allclose(study.forecast["iv"], study.forecast["iv_today"])
    assert (study.forecast["upper_90"] > 1.02 * study.forecast["iv"]).all()
    loss = {name: score["ratio"] - 1 for name, score in study.summary["pooled"].items()}
    assert loss["volflow"] < loss["volflow_reversion"] / 2


def test_a_surface_that_never_moves_is_forecast_to_stay():
    study = study_of(history_of(np.zeros(130)))
    np.testing.assert_allclose(
        study.forecast[["lower_90", "upper_90"]].T, [study.forecast["iv"]] * 2, 1e-4
    )
    assert study.summary["delivered"] == "no_change"


def test_the_shortest_history_of_one_cell_has_a_forecast_and_no_record():
    history = history_of(random_walk(63), tenors=[30.0], strikes=[1.0])
    study = study_of(replace(history, strike_ratios=False))
    assert study.regions.empty
    assert (study.forecast["lower_90"] < study.forecast["upper_90"]).all()


def test_days_further_apart_than_the_horizon_still_give_intervals():
    grid = grid_of(random_walk(700))
    study = study_of(build_history(grid[grid.index // 9 % 10 == 0]), **RARE_REFITS)
    last = study.forecast.iloc[-1]
    # Five steps of the walk have a 90% interval of 7.4% either side.
    assert 1.04 < last["upper_90"] / last["iv"] < 1.13


def test_another_model_must_win_by_more_than_luck():
    tie = {"volflow": Comparison(1.0, 0.5), "no_change": Comparison(1.0, np.nan)}
    assert choose_model(tie | {"har": Comparison(0.98, 0.05)}, 0.1) == "no_change"
    assert choose_model(tie | {"har": Comparison(0.9, 0.001)}, 0.1) == "har"


@pytest.mark.parametrize("spacing", [1, 2])
def test_diebold_mariano_keeps_its_size_on_overlapping_losses(spacing):
    shocks = np.random.default_rng(0).normal(size=(1500, 409))
    gains, day = lfilter(np.ones(10), 1, shocks)[:, 9::spacing], np.arange(0, 400, spacing)
    size, power = (np.mean([diebold_mariano(g + s, day, 10) < 0.05 for g in gains]) for s in (0, 2))
    assert 0.035 < size < 0.07
    assert power > 0.9


def test_quantiles_of_normal_errors_are_the_normal_ones():
    history = history_of(np.zeros(1500))
    errors = np.random.default_rng(0).normal(size=(1500, 2, 9))
    quantiles = error_quantiles(history, errors)[500:].mean(axis=(0, 1))
    np.testing.assert_allclose(quantiles, [-1.645, -0.674, 0.674, 1.645], atol=0.04)
