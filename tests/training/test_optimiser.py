import pytest
import torch
from torch import nn

from napari_retina_train.checkpoint import RunState, resume, save_checkpoint
from napari_retina_train.optimiser import Optimiser
from napari_retina_train.recipe import load_recipe

pytestmark = pytest.mark.parametrize("kind", ["adamw", "muon"])


def start(kind):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 16, 1), nn.ReLU(), nn.Conv2d(16, 1, 1))
    network.to(memory_format=torch.channels_last)
    return network, Optimiser(network, load_recipe("default", None, optimiser=kind))


def learn(network, optimiser, steps):
    """To find edges in noise."""
    for step in steps:
        image = torch.randn(4, 3, 12, 12, generator=torch.Generator().manual_seed(step))
        loss = (network(image)[:, 0] - (image[:, 1, 2:, 1:-1] - image[:, 1, :-2, 1:-1])).square().mean()
        optimiser.step(loss, 1e-2)
    return loss.item()


def test_hidden_filters_learn_and_frozen_ones_stay(kind):
    network, optimiser = start(kind)
    frozen = network[2].requires_grad_(False).weight.clone()
    assert learn(network, optimiser, range(1)) > 20 * learn(network, optimiser, range(1, 150))
    assert torch.equal(network[2].weight, frozen)


def test_steps_go_on_from_a_checkpoint_as_if_unbroken(kind, tmp_path):
    unbroken, resumed = start(kind), start(kind)
    learn(*unbroken, range(5))
    save_checkpoint(tmp_path / "checkpoint", RunState("run"), *unbroken)
    resume(tmp_path / "checkpoint", "run", *resumed)
    for run in (unbroken, resumed):
        learn(*run, range(5, 10))
    torch.testing.assert_close(unbroken[0].state_dict(), resumed[0].state_dict())
