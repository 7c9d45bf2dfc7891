"""RMHAS's multi-branch U-Net: a vessel trunk, whose map joins the image for three branches."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from napari_retina.networks.base import Segmenter
from napari_retina.networks.blocks import UNet


class RmhasNet(Segmenter):
    architecture = "rmhas"

    def __init__(self, size: int = 512, widths: Sequence[int] = (8, 16, 32, 80)) -> None:
        super().__init__(size, widths=list(widths))
        self.trunk = UNet(3, 1, widths)
        self.branches = nn.ModuleDict({name: UNet(4, 1, widths) for name in ("artery", "vein", "disc")})

    def forward(self, image: Tensor, field: Tensor) -> dict[str, Tensor]:
        vessel = self.trunk(image)
        guided = torch.cat([image, vessel.sigmoid()], 1)
        return {"vessel": vessel} | {name: branch(guided) for name, branch in self.branches.items()}
