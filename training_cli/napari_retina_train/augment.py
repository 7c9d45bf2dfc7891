"""Augmentation of batches, on the training device. Images are RGB in [0, 1]."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from napari_retina_train.recipe import Augmentation


def augment(windows: Tensor, at_crossing: Tensor, crop: int, how: Augmentation) -> Tensor:
    """8-bit windows of planes to crops in [0, 1]. The first three planes are the image, the fourth its field."""
    planes = move(windows.float(), at_crossing, crop, how).div_(255)
    planes[:, 3] = planes[:, 3] > 0.5
    planes = sometimes(planes, 0.12 * how.degradation, cut_aperture)
    planes[:, 4:] *= planes[:, 3:4]
    planes[:, :3] = spoil(planes[:, :3], how)
    return planes


def spoil(image: Tensor, how: Augmentation) -> Tensor:
    """Other cameras, pigmentation, lesions, cataract, defocus and sensor noise."""
    image = sometimes(image, 0.15 * how.degradation, add_lesions)
    image = sometimes(image, how.lighting, relight)
    for odds, effect in ((0.2, add_haze), (0.3, blur), (0.3, add_grain), (0.04, keep_green)):
        image = sometimes(image, odds * how.degradation, effect)
    return image.clamp(0, 1).mul_(255).round_().div_(255)


def sometimes(batch: Tensor, odds: float, effect: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply the effect, in place, to a random part of the batch. Drawing on the CPU spares the GPU a wait."""
    chosen = (torch.rand(len(batch)) < odds).nonzero()[:, 0].to(batch.device)
    if len(chosen):
        batch[chosen] = effect(batch[chosen])
    return batch


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def chance(like: Tensor, odds: float) -> Tensor:
    return (uniform(like, 0, 1) < odds).float()


def smooth_noise(like: Tensor, cell_px: int) -> Tensor:
    cells = max(like.shape[-1] // cell_px, 2)
    coarse = torch.randn(len(like), 1, cells, cells, device=like.device)
    return F.interpolate(coarse, size=like.shape[-2:], mode="bilinear")


def move(planes: Tensor, at_crossing: Tensor, crop: int, how: Augmentation) -> Tensor:
    """Flip, turn and zoom every plane alike, and cut out the middle."""
    angle = uniform(planes, -1, 1) * math.radians(how.rotation_deg)
    zoom = how.zoom ** uniform(planes, -1, 0.7) / 2 ** (uniform(planes, 0, 1) * at_crossing.view(-1, 1, 1, 1))
    reach = zoom * crop / planes.shape[-1]
    flip_x, flip_y = 1 - 2 * chance(planes, 0.5), 1 - 2 * chance(planes, 0.5)
    cos, sin, zero = reach * angle.cos(), reach * angle.sin(), torch.zeros_like(angle)
    matrix = torch.cat([cos * flip_x, -sin * flip_y, zero, sin * flip_x, cos * flip_y, zero], 1).view(-1, 2, 3)
    grid = F.affine_grid(matrix, [len(planes), 1, crop, crop], align_corners=False)
    return F.grid_sample(planes, grid, align_corners=False)


def cut_aperture(planes: Tensor) -> Tensor:
    """Put the rim of a new field through the crop."""
    axis = torch.linspace(-1, 1, planes.shape[-1], device=planes.device)
    direction, radius = uniform(planes, 0, 2 * math.pi), uniform(planes, 2, 5)
    away = radius - uniform(planes, 0.1, 0.8)
    inside = (axis - away * direction.cos()) ** 2 + (axis[:, None] - away * direction.sin()) ** 2 < radius**2
    return planes * inside


def add_lesions(image: Tensor) -> Tensor:
    spots = smooth_noise(image, 8) + 0.6 * smooth_noise(image, 32) + 0.5 * smooth_noise(image, 150)
    dark = torch.sigmoid(6 * (spots - 2)) * chance(image, 0.7) * uniform(image, 0.15, 0.45)
    bright = torch.sigmoid(9 * (-spots - 2)) * chance(image, 0.7) * uniform(image, 0.2, 0.7)
    return image * (1 + torch.cat([0.4 * bright - 0.5 * dark, bright - dark, 0.5 * bright - 0.8 * dark], 1))


def relight(image: Tensor) -> Tensor:
    gamma = torch.exp(uniform(image, -0.35, 0.35) + uniform(image, -0.12, 0.12, 3))
    gain = uniform(image, -0.45, 0.2) + uniform(image, -0.18, 0.18, 3)
    lighting = smooth_noise(image, 150) * uniform(image, 0, 0.3) * chance(image, 0.5)
    image = image.clamp(1e-4, 1).log_().mul_(gamma).add_(gain).add_(lighting).exp_()
    return torch.lerp(image, image.mean(1, keepdim=True), uniform(image, -0.25, 0.45) * chance(image, 0.5))


def add_haze(image: Tensor) -> Tensor:
    density = uniform(image, 0, 0.55) * torch.sigmoid(smooth_noise(image, 200) + 1)
    return torch.lerp(image, (0.25 + image.mean((2, 3), keepdim=True)).expand_as(image), density)


def blur(image: Tensor) -> Tensor:
    taps = torch.arange(-6, 7, device=image.device).view(1, 1, 1, -1)
    kernel = torch.exp(-0.5 * (taps / uniform(image, 0.5, 2.3)) ** 2)
    kernel = (kernel / kernel.sum(-1, keepdim=True)).repeat_interleave(3, 0)
    planes = F.pad(image.reshape(1, -1, *image.shape[-2:]), (6, 6, 6, 6), mode="replicate")
    planes = F.conv2d(planes, kernel, groups=len(kernel))
    return F.conv2d(planes, kernel.transpose(2, 3), groups=len(kernel)).reshape(image.shape)


def add_grain(image: Tensor) -> Tensor:
    return image + (torch.randn_like(image) + smooth_noise(image, 3) * chance(image, 0.5)) * uniform(image, 0, 0.012)


def keep_green(image: Tensor) -> Tensor:
    return image[:, 1:2].expand_as(image)
