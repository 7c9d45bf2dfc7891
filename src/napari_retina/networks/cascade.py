"""The default network. As in RMHAS, a vessel trunk guides what follows; the branch has MSFE skips."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_retina.networks.base import Segmenter
from napari_retina.networks.blocks import Conv, MultiScaleSkip, ResNetEncoder, doubled


def local_contrast(image: Tensor, field: Tensor) -> Tensor:
    """Three channels that are free of the illumination, scaled by the green one's spread."""
    coarse = F.avg_pool2d(image * field, 16), F.avg_pool2d(field, 16)
    light, weight = (F.avg_pool2d(F.avg_pool2d(part, 3, 1, 1), 3, 1, 1) for part in coarse)
    background = F.interpolate((light / weight.clamp_min(1e-4)).contiguous(), scale_factor=16.0, mode="bilinear")
    contrast = (image - background).div_(background.add_(0.08)).mul_(field)
    spread = contrast[:, 1:2].abs().sum((2, 3), keepdim=True) / field.sum((2, 3), keepdim=True).clamp_min(1)
    return contrast.div_(2 * spread + 0.01).clamp_(-6, 6)


def overview(image: Tensor, field: Tensor, contrast: Tensor) -> Tensor:
    """The branch's half-size input: local contrast tells the classes apart, and brightness shows the landmarks."""
    image, field, contrast = (F.avg_pool2d(part, 2) for part in (image, field, contrast))
    mean = (image * field).sum((2, 3), keepdim=True) / field.sum((2, 3), keepdim=True).clamp_min(1)
    return 0.5 * contrast + 1.5 * (image - mean) / (mean + 0.08) * field


class VesselTrunk(nn.Module):
    """A U-Net at half size with added skips. Its four logits a cell unfold to the input's size."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(Conv(3, widths[0], kernel=4, stride=2), Conv(widths[0], widths[0]))
        self.down = nn.ModuleList(nn.Sequential(Conv(a, b, stride=2), Conv(b, b)) for a, b in pairwise(widths))
        self.reduce = nn.ModuleList(Conv(b, a, kernel=1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(Conv(width, width) for width in widths[:-1])
        self.vessel = nn.Conv2d(widths[0], 4, 1)

    def forward(self, contrast: Tensor) -> tuple[Tensor, Tensor]:
        x, skips = self.stem(contrast), []
        for down in self.down:
            skips.append(x)
            x = down(x)
        for reduce, up in zip(reversed(self.reduce), reversed(self.up)):
            x = up(doubled(reduce(x)).add_(skips.pop()))
        return x, self.vessel(x)


class ContextBranch(nn.Module):
    """Sees the whole fundus. Returns fine features at half its input's size and context at a quarter."""

    WIDTHS = (48, 64, 96, 128)

    def __init__(self, multi_scale: bool) -> None:
        super().__init__()
        self.encoder = ResNetEncoder()
        self.bottom = nn.Sequential(Conv(256, 128, stride=2), Conv(128, 128))
        self.skip = nn.ModuleList(
            nn.Sequential(Conv(a, b, kernel=1), MultiScaleSkip(b) if multi_scale and level else nn.Identity())
            for level, (a, b) in enumerate(zip(ResNetEncoder.WIDTHS[1:], self.WIDTHS))
        )
        self.reduce = nn.ModuleList(Conv(b, a, kernel=1) for a, b in pairwise(self.WIDTHS))
        self.up = nn.ModuleList(Conv(width, width) for width in self.WIDTHS[:-1])

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        fine, *levels = self.encoder(x)
        x = self.bottom(levels[-1])
        for skip, reduce, up in zip(reversed(self.skip), reversed(self.reduce), reversed(self.up)):
            x = up(doubled(reduce(x)).add_(skip(levels.pop())))
        return fine, x


class CascadeNet(Segmenter):
    """Vessel at full size; artery and vein at half; disc and fovea at an eighth."""

    architecture = "default"
    classes_given_vessel = True
    stride = 64

    def __init__(self, size: int = 1024, trunk: Sequence[int] = (32, 48, 64, 96), multi_scale: bool = True) -> None:
        super().__init__(size, trunk=list(trunk), multi_scale=multi_scale)
        context = ContextBranch.WIDTHS[0]
        self.trunk = VesselTrunk(trunk)
        self.branch = ContextBranch(multi_scale)
        self.landmarks = nn.Conv2d(context, 2, 3, padding=1)
        self.from_context = Conv(context, 32, kernel=1)
        self.from_encoder = Conv(ResNetEncoder.WIDTHS[0], 32, kernel=1)
        self.from_trunk = Conv(trunk[0], 32, kernel=2, stride=2)
        self.merge = nn.Sequential(Conv(32, 32), nn.Conv2d(32, 16, 1))
        self.detail = Conv(trunk[0], 16, kernel=1)
        self.head = nn.Sequential(Conv(16, 16), nn.Conv2d(16, 6, 1))
        with torch.no_grad():
            self.get_parameter("landmarks.bias").fill_(-4.5)
            self.get_parameter("head.1.weight")[:4] = 0  # the trunk's vessel map starts out uncorrected
            self.get_parameter("head.1.bias")[:4] = 0

    def forward(self, image: Tensor, field: Tensor, detailed: int | None = None) -> dict[str, Tensor]:
        """Training saves time by asking for vessels on the first ``detailed`` images only."""
        with torch.autocast(image.device.type, enabled=False):  # sums over the field overflow half precision
            contrast = local_contrast(image, field)
            wide = overview(image, field, contrast)
        fine, context = self.branch(wide.contiguous(memory_format=torch.channels_last))
        disc, fovea = self.landmarks(context).split(1, 1)
        features, vessel = self.trunk(contrast[:detailed].contiguous(memory_format=torch.channels_last))
        merged = doubled(self.from_context(context[:detailed])).add_(self.from_encoder(fine[:detailed]))
        merged = self.merge(merged.add_(self.from_trunk(features)))
        correction, artery, vein = self.head(doubled(merged).add_(self.detail(features))).split([4, 1, 1], 1)
        vessel = F.pixel_shuffle(vessel + correction, 2)
        return {"vessel": vessel, "artery": artery, "vein": vein, "disc": disc, "fovea": fovea}
