"""The quality grader: a small head on pooled ImageNet features, and a test of whether they look like a fundus."""

import torch
from torch import Tensor, nn

from napari_retina.networks.base import Network
from napari_retina.networks.blocks import ResNetEncoder
from napari_retina.quality import GRADES

FEATURES = 2 * sum(ResNetEncoder.WIDTHS[1:])
USUAL_DIRECTIONS = 96


class Grader(Network):
    """Returns the grades' logits, and ``strangeness``, which passes 1 for what is no fundus photograph."""

    architecture = "quality"
    centre: Tensor
    spread: Tensor
    usual: Tensor
    strange_distance: Tensor

    def __init__(self, size: int = 192) -> None:
        super().__init__(size)
        self.encoder = ResNetEncoder()
        self.head = nn.Linear(FEATURES, len(GRADES))
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("spread", torch.ones(FEATURES))
        self.register_buffer("usual", torch.zeros(FEATURES, USUAL_DIRECTIONS))
        self.register_buffer("strange_distance", torch.ones(()))

    def describe(self, image: Tensor) -> Tensor:
        """The mean and the spread of every channel of the encoder's three stages."""
        levels = self.encoder((image - 0.45) / 0.225)[1:]
        means = [level.float().mean((2, 3)) for level in levels]
        squares = [level.float().square().mean((2, 3)) for level in levels]
        mean, square = torch.cat(means, 1), torch.cat(squares, 1)
        return torch.cat([mean, (square - mean**2).clamp_min(0).sqrt()], 1).sqrt()

    def standardised(self, features: Tensor) -> Tensor:
        return (features - self.centre) / self.spread

    def distance(self, standard: Tensor) -> Tensor:
        """How much of the features lies outside the directions in which fundus photographs vary."""
        return (standard - standard @ self.usual @ self.usual.T).norm(dim=1)

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        standard = self.standardised(self.describe(image))
        return {"grades": self.head(standard), "strangeness": self.distance(standard) / self.strange_distance}
