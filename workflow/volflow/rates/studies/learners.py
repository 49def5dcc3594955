"""The four learners: regression or a network, on values alone or with their gradients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from volflow.core.arrays import Floats
from volflow.learning.differential import DifferentialLoss, value_and_gradient
from volflow.learning.neighbours import local_noise
from volflow.learning.network import Activation, Network, seeded
from volflow.learning.pca import differential_pca
from volflow.learning.regression import Regression, fit_regression
from volflow.learning.training import Schedule, train
from volflow.rates.studies.samples import Samples

Learner = Literal["regression", "differential_regression", "network", "differential_network"]

HIDDEN = (20, 20, 20, 20)
ACTIVATION: Activation = "silu"
_MANY_INPUTS = 3  # from here on, a differential learner starts with differential PCA
_SPLINE_SHARE = 0.95


@dataclass(frozen=True)
class Training:
    """How a network is fitted."""

    network_steps: int = 600
    seed: int = 0
    device: str = "cpu"


@dataclass(frozen=True)
class LearnedPricer:
    centre: Floats
    projection: Floats
    """From centred inputs to those of the core."""
    level: float
    scale: float
    core: Regression | Network

    def __call__(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Prices, and their gradients by the inputs."""
        features = (inputs - self.centre) @ self.projection
        if isinstance(self.core, Regression):
            values, gradients = self.core(features)
        else:
            results = value_and_gradient(self.core, torch.from_numpy(features).float())
            values, gradients = (result.detach().double().numpy() for result in results)
        return self.level + self.scale * values, self.scale * gradients @ self.projection.T


def learn(learner: Learner, samples: Samples, training: Training) -> LearnedPricer:
    differential = learner.startswith("differential")
    centre, spread = samples.inputs.mean(0), samples.inputs.std(0)
    level, scale = float(samples.values.mean()), float(samples.values.std()) or 1.0
    spread = np.where(spread > 0, spread, 1.0)
    gradients, axes = samples.gradients * spread / scale, np.eye(len(centre))
    if differential and len(centre) >= _MANY_INPUTS:
        axes = differential_pca(gradients)
        # Splines on two axes do far better than polynomials on more, unless the rest hold much.
        essential = differential_pca(gradients, _SPLINE_SHARE).shape[1]
        if learner.endswith("regression") and essential <= 2:
            axes = axes[:, :2]
    projection = axes / spread[:, None]
    features = (samples.inputs - centre) @ projection
    scaled = Samples(features, (samples.values - level) / scale, gradients @ axes)

    core: Regression | Network
    if learner.endswith("network"):
        core = _fit_network(scaled, differential, training)
    else:
        core = fit_regression(features, scaled.values, scaled.gradients if differential else None)
    return LearnedPricer(centre, projection, level, scale, core)


def _fit_network(samples: Samples, differential: bool, training: Training) -> Network:
    noise = local_noise(samples.inputs, np.column_stack(samples[1:]))[1].mean(0).diagonal()
    weights = torch.tensor(differential * noise[0] / noise[1:], dtype=torch.float32)
    data = [torch.tensor(part, dtype=torch.float32) for part in samples]
    with seeded(training.seed):
        network = Network(samples.inputs.shape[1], HIDDEN, ACTIVATION)
    network.standardise_to(data[0])
    schedule = Schedule(training.network_steps, batch_size=1024, learning_rate=0.02)
    loss = DifferentialLoss(network, weights)
    train(network, loss, data, schedule, seed=training.seed, device=training.device)
    return network
