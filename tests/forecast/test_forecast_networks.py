import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from forecast.surface_histories import TINY, fit, history_of, random_walk
from volflow.app.config.settings import load_settings
from volflow.forecast.architecture import positional_embedding
from volflow.forecast.fitting import load_network, save_network
from volflow.forecast.networks import Design, build_network
from volflow.forecast.reversion import reversion_forecasts
from volflow.forecast.signals import find_signals
from volflow.learning.network import seeded

NAMES = ["volflow_network", "forecaster", "lstm", "lstm_attention"]
ORIGINS = torch.arange(20, 24)


@pytest.fixture(scope="module")
def history():
    return history_of(random_walk(150))


def build(name, history, reach=5, **design):
    with seeded(0):
        return build_network(name, history, replace(TINY, **design), reach)


def test_the_full_baseline_has_the_published_size():
    design = Design(**load_settings({}).forecast.design("forecaster", "full"))
    axis = np.arange(1.0, 20)
    history = history_of(random_walk(70), tenors=30 * axis, strikes=axis / 10)
    with torch.device("meta"):
        network = build_network("forecaster", history, design, 10)
    megabytes = 4 * sum(weights.numel() for weights in network.parameters()) / 1e6
    assert 44 < megabytes < 52  # "about 50 MB"


def test_positions_are_sines_and_cosines_of_calendar_days():
    expected = [math.sin(3), math.cos(3), math.sin(0.03), math.cos(0.03)]
    assert positional_embedding(torch.tensor(3.0), 4).tolist() == pytest.approx(expected)


def test_a_gap_in_the_window_changes_the_forecast(history):
    spread = replace(history, dates=history.dates + 10 * (np.arange(len(history)) > 18))
    one, other = (build("forecaster", h).decode(ORIGINS, 5).surfaces for h in (history, spread))
    assert not torch.allclose(one, other)


def test_the_loss_is_rmse_plus_temporal_and_spatial_terms(history):
    network = build("forecaster", history, teacher_forcing=0, temporal_weight=2, spatial_weight=3)
    targets = torch.tensor(history.targets(5))[ORIGINS]
    vols = np.exp(history.log_vol)
    path = network.decode(ORIGINS, 5).surfaces.detach().numpy()
    rmse = np.sqrt(np.mean((path - vols[targets]) ** 2))
    temporal = 5 * np.abs(np.diff(path, axis=1, prepend=vols[ORIGINS][:, None])).mean()
    grids = path.reshape(4, 5, 3, 3)
    slopes = [np.diff(grids, axis=axis, append=grids.take([-1], axis)) for axis in (2, 3)]
    expected = rmse + 2 * temporal + 3 * 5 * np.hypot(*slopes).mean()
    assert network.loss(ORIGINS, targets).item() == pytest.approx(expected, rel=1e-4)
    assert network.eval().loss(ORIGINS, targets).item() == pytest.approx(rmse, rel=1e-5)


def test_a_teacher_acts_only_on_the_steps_after_it(history):
    network, teacher = build("forecaster", history), torch.full((4, 5, 9), torch.nan)
    teacher[:, 2] = 0.9
    free, taught = (network.decode(ORIGINS, 5, each).surfaces for each in (None, teacher))
    assert (free == taught).all(dim=(0, 2)).tolist() == [True, True, True, False, False]


def test_a_longer_horizon_reads_the_forecasts_of_the_first_block(history):
    network = build("lstm", history)
    rolled = network.decode(torch.tensor([30]), 12).surfaces[0].detach()
    log_vol = history.log_vol.copy()
    log_vol[31:36] = rolled[:5].log()
    second = build("lstm", replace(history, log_vol=log_vol)).decode(torch.tensor([35]), 5)
    assert rolled.shape == (12, 9)
    torch.testing.assert_close(second.surfaces[0], rolled[5:10])


def test_ours_starts_from_mean_reversion(history):
    network = build("volflow_network", history, reach=12)
    decoded = network.decode(ORIGINS, 12)
    expected = reversion_forecasts(history, find_signals(history), 12)[ORIGINS]
    changes = network.changes(ORIGINS, decoded.surfaces).detach()
    np.testing.assert_allclose(changes, expected, atol=1e-7)
    np.testing.assert_allclose(decoded.attention.detach().sum(dim=-1), 1, rtol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_each_network_learns_a_cycle(name):
    history = history_of(0.2 * np.sin(2 * np.pi * np.arange(130) / 6))
    design = {"horizon": 3, "steps": 80, "width": 16, "refit_months": 12}
    changes = fit(history, name, reach=3, **design).forecast(history)
    outcomes = history.outcomes(3)[70:-3]
    baseline = reversion_forecasts(history, find_signals(history), 3)[70:-3]
    # Ours may move only so far from reversion, and the forecaster's raw inputs make it slow.
    limit = {"volflow_network": 0.96, "forecaster": 0.8}.get(name, 0.3)
    error = np.linalg.norm(changes.changes[70:-3] - outcomes)
    assert error < limit * np.linalg.norm(baseline - outcomes)


def test_a_saved_network_forecasts_a_new_day_as_a_fresh_fit_would(history, tmp_path):
    earlier = history.before(len(history) - 3)
    save_network(fit(earlier, "lstm_attention"), earlier, tmp_path)
    loaded, fresh = load_network(tmp_path), fit(history, "lstm_attention")
    np.testing.assert_array_equal(loaded.forecast(history).changes, fresh.forecast(history).changes)
