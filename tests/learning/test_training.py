import json

import pytest
import torch
from safetensors.torch import save_file

from volflow.core.errors import InputError, VolflowError
from volflow.learning.differential import DifferentialLoss
from volflow.learning.model_file import load_model, save_model
from volflow.learning.network import Network, seeded
from volflow.learning.training import Schedule, train


def learn(weight, points, schedule):
    """The error, on new points, of a network that learns sin(3 x) cos(2 y)."""
    with seeded(0):
        network, inputs, fresh = (
            Network(2, [24, 24]),
            torch.rand(points, 2) * 2,
            torch.rand(500, 2) * 2,
        )

    def truth(x):
        return torch.sin(3 * x[..., 0]) * torch.cos(2 * x[..., 1])

    network.standardise_to(inputs)
    data = [inputs, truth(inputs), torch.vmap(torch.func.grad(truth))(inputs)]
    train(network, DifferentialLoss(network, torch.full((2,), weight)), data, schedule, seed=1)
    return (network(fresh) - truth(fresh)).abs().mean().item()


def test_derivatives_make_up_for_few_samples():
    schedule = Schedule(300, 64, 0.02)
    assert learn(0.1, 16, schedule) < learn(0.0, 16, schedule) / 2


def test_training_repeats_exactly():
    assert learn(0.1, 256, Schedule(30, 64, 0.02)) == learn(0.1, 256, Schedule(30, 64, 0.02))


def test_soap_beats_adam_where_inputs_are_nearly_collinear():
    def final_loss(optimiser):
        with seeded(0):
            network, inputs = Network(8, []), torch.randn(256, 1) + 0.02 * torch.randn(256, 8)
        values = inputs[:, 0] - inputs[:, 1]
        loss, schedule = (
            DifferentialLoss(network, torch.zeros(1)),
            Schedule(1200, 256, 0.02, optimiser),
        )
        return train(network, loss, [inputs, values, values], schedule, seed=0)[-1].training_loss

    assert final_loss("soap") < final_loss("adam") / 100


def test_divergence_is_an_error():
    with pytest.raises(VolflowError, match="diverged"):
        learn(0.0, 64, Schedule(50, 64, 1e6, "sgd"))


def test_a_model_file_says_why_it_cannot_be_used(tmp_path):
    path, weights = tmp_path / "model.safetensors", {"w": torch.arange(3.0)}
    save_model(path, "toy", weights, {"size": 3})
    assert load_model(path, "toy")[1] == {"size": 3}
    with pytest.raises(InputError, match="of kind 'toy', not 'other'"):
        load_model(path, "other")
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="damaged"):
        load_model(path, "toy")
    save_file(weights, path, {"volflow": json.dumps({"format_version": 99})})
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        load_model(path, "toy")
