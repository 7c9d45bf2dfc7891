"""UNet-MSFE-DR: a U-Net with multi-scale skips, and a branch that rebuilds the image from content and style."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from napari_retina.networks.base import Segmenter
from napari_retina.networks.blocks import UNet, double_conv

CONTENT_CHANNELS = 8
STYLE_LENGTH = 8
SHARPNESS = 5  # a plain softmax lingers near one half, where rounding erases every channel


def round_through(x: Tensor) -> Tensor:
    """Round, but pass the gradient as if nothing had happened."""
    return x + (x.round() - x).detach()


class AdaIN(nn.Module):
    """Equations 1 and 2: the style sets each channel's mean and spread."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(STYLE_LENGTH, 32), nn.ReLU(inplace=True), nn.Linear(32, 2 * width))
        with torch.no_grad():
            self.get_parameter("mlp.2.bias")[:width] = 1

    def forward(self, content: Tensor, style: Tensor) -> Tensor:
        gamma, beta = self.mlp(style)[..., None, None].chunk(2, 1)
        return gamma * F.instance_norm(content) + beta


class StyleEncoder(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__()
        for a, b in pairwise([3, width, 2 * width, 4 * width, 4 * width]):
            self.extend([nn.Conv2d(a, b, 3, 2, 1), nn.LeakyReLU(0.2, inplace=True)])
        self.extend([nn.AdaptiveAvgPool2d(1), nn.Conv2d(4 * width, STYLE_LENGTH, 1), nn.Flatten()])


class StyledDecoder(nn.Module):
    """Returns an image in [-1, 1]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(a, width, 3, padding=1) for a in (CONTENT_CHANNELS, width, width))
        self.norms = nn.ModuleList(AdaIN(width) for _ in self.convs)
        self.paint = nn.Conv2d(width, 3, 7, padding=3)

    def forward(self, content: Tensor, style: Tensor) -> Tensor:
        for conv, norm in zip(self.convs, self.norms):
            content = norm(conv(content), style).relu()
        return self.paint(content).tanh()


class UNetMsfeDr(Segmenter):
    """Vessels only. With both switches off it is the paper's baseline U-Net."""

    architecture = "unet-msfe-dr"

    def __init__(
        self, size: int = 544, widths: Sequence[int] = (32, 64, 128, 256), msfe: bool = True, dr: bool = True
    ) -> None:
        super().__init__(size, widths=list(widths), msfe=msfe, dr=dr)
        self.dr = dr
        self.content_encoder = UNet(3, CONTENT_CHANNELS if dr else 2, widths, multi_scale=msfe)
        if dr:
            self.segmentor = nn.Sequential(double_conv(CONTENT_CHANNELS, widths[0]), nn.Conv2d(widths[0], 2, 1))
            self.style_encoder = StyleEncoder(widths[0])
            self.decoder = StyledDecoder(widths[0])

    def forward(self, image: Tensor, field: Tensor) -> dict[str, Tensor]:
        scores = self.content_encoder(2 * image - 1)
        extra = {}
        if self.dr:
            content = round_through((SHARPNESS * scores).softmax(1))
            scores, extra = self.segmentor(content), {"content": content} if self.training else {}
        # The sigmoid of this difference is the two-way softmax.
        return {"vessel": scores[:, 1:] - scores[:, :1], **extra}
