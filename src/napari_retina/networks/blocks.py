"""Building blocks that the architectures share."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import fuse_conv_bn_eval


class Conv(nn.Sequential):
    """Convolution, batch norm and ReLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1, relu: bool = True
    ) -> None:
        padding = dilation * ((kernel - 1) // 2)
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True) if relu else nn.Identity(),
        )


def double_conv(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Conv(inputs, outputs), Conv(outputs, outputs))


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


def fold_batch_norm(network: nn.Module) -> None:
    """Merge each batch norm into the convolution registered just before it. The network must be in eval mode."""
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())


class MultiScaleSkip(nn.Module):
    """MSFE (UNet-MSFE-DR, equations 3 to 7): three dilated convolutions, channel attention, a residual."""

    def __init__(self, width: int) -> None:
        super().__init__()
        branch = width // 2
        self.branches = nn.ModuleList(Conv(width, branch, dilation=rate) for rate in (1, 2, 3))
        self.attention = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(3 * branch, branch, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(branch, 3 * branch, 1),
            nn.Sigmoid(),
        )
        self.project = nn.Conv2d(3 * branch, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        scales = torch.cat([branch(x) for branch in self.branches], 1)
        return x + self.project(scales * self.attention(scales))


class UNet(nn.Module):
    """The papers' U-Net: two convolutions a level, max pooling, and skips that are concatenated."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], multi_scale: bool = False) -> None:
        super().__init__()
        self.down = nn.ModuleList(double_conv(a, b) for a, b in pairwise([inputs, *widths]))
        self.skip = nn.ModuleList(MultiScaleSkip(width) if multi_scale else nn.Identity() for width in widths[:-1])
        self.reduce = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(double_conv(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for down, skip in zip(self.down, self.skip):
            x = down(x)
            skips.append(skip(x))
            x = F.max_pool2d(x, 2)
        x = self.down[-1](x)
        for reduce, up in zip(reversed(self.reduce), reversed(self.up)):
            x = up(torch.cat([skips.pop(), doubled(reduce(x))], 1))
        return self.head(x)


class Residual(nn.Module):
    """ResNet's basic block, under the parameter names of published ImageNet weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity() if stride == 1 else Conv(inputs, outputs, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.downsample(x)).relu_()


class ResNetEncoder(nn.Module):
    """ResNet-18 without its last stage, which holds three quarters of its weights."""

    WIDTHS = (64, 64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(Residual(a, b), Residual(b, b)) for a, b in pairwise(self.WIDTHS)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        """Features at a half, a quarter, an eighth and a sixteenth of the input's size."""
        half = self.bn1(self.conv1(x)).relu_()
        quarter = self.layer1(F.max_pool2d(half, 3, 2, 1))
        eighth = self.layer2(quarter)
        return [half, quarter, eighth, self.layer3(eighth)]
