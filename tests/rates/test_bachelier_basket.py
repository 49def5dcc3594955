"""Huge and Savine's test of learning in many dimensions: a call on a Bachelier basket.

Every asset starts at one, with no interest. States are drawn at year one, at 1.5 times the vol,
and the call expires at year two. A label is one antithetic pair of paths. They report a value RMSE
x 100 of 0.23 on 20 assets and 4,096 pseudo-random samples.
"""

import numpy as np
import pytest
from scipy.stats import norm

from volflow.core.seeds import generator
from volflow.learning.neighbours import neighbour_order
from volflow.rates.pricing.generators import Generator
from volflow.rates.studies.learners import Training, learn
from volflow.rates.studies.samples import Samples

_STRIKE, _BASKET_VOL, _WIDENING = 1.1, 0.2, 1.5
_TEST_POINTS = 4096


def bachelier_basket(assets, count, seed, kind):
    """Training samples, and exact values at test points, for a basket drawn from the seed."""
    random = generator(seed, "bachelier basket")
    weights = random.uniform(1, 10, assets)
    weights /= weights.sum()
    factors = random.uniform(-1, 1, (2 * assets, assets))
    factors *= random.uniform(5, 50, assets) / np.linalg.norm(factors, axis=0)
    factors *= _BASKET_VOL / np.linalg.norm(factors @ weights)

    spots = 1 + _WIDENING * random.standard_normal((count, 2 * assets)) @ factors
    spots = spots[neighbour_order(spots @ weights[:, None])]  # as the rates sampler orders states
    shocks = Generator(kind, seed).pairs(np.ones(1), 1, range(count), count).numpy().reshape(2, -1)
    gains = spots @ weights + _BASKET_VOL * shocks - _STRIKE
    training = Samples(spots, gains.clip(0).mean(0), np.outer((gains > 0).mean(0), weights))

    reach = 0.5 * (1 + 0.5 * np.sqrt((assets - 1) / 12))
    points = random.uniform(1 - reach, 1 + reach, (_TEST_POINTS, assets))
    scores = (points @ weights - _STRIKE) / _BASKET_VOL
    values = _BASKET_VOL * (scores * norm.cdf(scores) + norm.pdf(scores))
    return training, Samples(points, values, np.outer(norm.cdf(scores), weights))


@pytest.mark.parametrize("kind", ["sobol", "pseudo"])
def test_twenty_assets_at_half_the_published_error(kind):
    errors = []
    for seed in range(40):
        training, test = bachelier_basket(20, 4096, seed, kind)
        values, _ = learn("differential_regression", training, Training())(test.inputs)
        errors.append(100 * np.sqrt(np.mean((values - test.values) ** 2)))
    print(f"{kind}: value RMSE x 100 of {np.mean(errors):.3f}, sd {np.std(errors):.3f} by basket")
    assert np.mean(errors) <= 0.12
