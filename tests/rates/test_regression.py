"""Differential regression and PCA, on functions that are known."""

import numpy as np
import pytest

from volflow.learning.neighbours import local_noise, neighbour_order
from volflow.learning.pca import differential_pca
from volflow.learning.regression import fit_regression


def quadratic(x):
    form = np.sin(np.add.outer(*[np.arange(1.0, x.shape[1] + 1)] * 2))
    return ((x @ form) * x).sum(1), 2 * x @ form


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("differential", [False, True])
def test_exact_labels_are_reproduced(width, differential):
    random = np.random.default_rng(0)
    inputs, points = random.uniform(-2, 3, (2000, width)), random.uniform(-1, 2, (50, width))
    values, gradients = quadratic(inputs)
    fit = fit_regression(inputs, values, gradients if differential else None)
    for found, expected in zip(fit(points), quadratic(points), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_it_goes_on_in_a_straight_line():
    inputs = np.linspace(0, 1, 200)[:, None]
    values, gradients = fit_regression(inputs, inputs[:, 0] ** 2, 2 * inputs)(np.array([[3.0]]))
    assert (values[0], gradients[0, 0]) == pytest.approx((5, 2), rel=1e-4)


def test_gradients_cut_the_error_of_noisy_values():
    random, inputs = np.random.default_rng(1), np.linspace(-3, 3, 1000)[:, None]
    values = np.sin(3 * inputs[:, 0]) + random.normal(0, 1, 1000)
    gradients = 3 * np.cos(3 * inputs) + random.normal(0, 0.1, inputs.shape)
    plain, differential = (
        np.std(fit_regression(inputs, values, labels)(inputs)[0] - np.sin(3 * inputs[:, 0]))
        for labels in (None, gradients)
    )
    assert differential < plain / 5 < 0.05


def test_labels_that_are_all_zero_give_zero():
    inputs = np.linspace(0, 1, 64)[:, None]
    assert not fit_regression(inputs, np.zeros(64), np.zeros((64, 1)))(inputs)[0].any()


def test_differential_pca_finds_the_directions_that_matter():
    random = np.random.default_rng(2)
    plane = np.linalg.qr(random.normal(size=(10, 2))).Q
    axes = differential_pca(random.normal(size=(500, 2)) * [1, 0.2] @ plane.T)
    np.testing.assert_allclose(axes @ axes.T, plane @ plane.T, atol=1e-12)


def test_neighbours_are_near_and_show_the_local_noise():
    random = np.random.default_rng(3)
    inputs = random.uniform(size=(4000, 2))
    order = neighbour_order(inputs)
    assert sorted(order) == list(range(4000))
    assert np.abs(np.diff(inputs[order], axis=0)).mean() < 0.03
    loud = inputs[:, 0] > np.median(inputs[:, 0])
    labels = np.where(loud, 3, 1)[:, None] * random.normal(size=(4000, 1))
    cells, noise = local_noise(inputs, labels)
    share = np.array([loud[cell].mean() for cell in cells])
    assert noise[:, 0, 0] == pytest.approx(1.5 + 8 * share, rel=0.3)
