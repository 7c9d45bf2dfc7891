"""Augmentation of batches, on the training device. Images are RGB in [0, 1]."""

import math
from collections.abc import Callable

import numpy as np
import scipy
import torch
from torch import Tensor
from torch.nn import functional as F

from napari_retina_train.crops import Draw
from napari_retina_train.recipe import Augmentation

TO_YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
COSINES = torch.from_numpy(scipy.fft.dct(np.eye(8, dtype=np.float32), norm="ortho"))


def augment(draw: Draw, crop: int, how: Augmentation) -> Tensor:
    """8-bit squares of planes to crops in [0, 1]. The first three planes are the image, the fourth its field."""
    planes = move(draw, crop, how).div_(255).clamp_(0, 1)
    planes[:, 3] = planes[:, 3] > 0.5
    planes = sometimes(planes, 0.12 * how.degradation, cut_aperture)
    planes[:, 4:] *= planes[:, 3:4]
    planes[:, :3] = spoil(planes[:, :3], how)
    return planes


def spoil(image: Tensor, how: Augmentation) -> Tensor:
    """Other cameras, pigmentation, lesions, cataract, defocus, sensor noise and file formats."""
    image = sometimes(image, 0.15 * how.degradation, add_lesions)
    image = sometimes(image, 0.25 * how.degradation, add_choroid)
    image = sometimes(image, how.lighting, relight)
    image = sometimes(image, 0.5 * how.lighting, mix_colours)
    optics = {add_haze: 0.25, blur: 0.3, defocus: 0.2}
    camera = {add_grain: 0.3, sharpen: 0.15, recompress: 0.6, keep_green: 0.03}
    for effect, odds in (optics | camera).items():
        image = sometimes(image, odds * how.degradation, effect)
    return image.clamp(0, 1).mul_(255).round_().div_(255)


def sometimes(batch: Tensor, odds: float, effect: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply the effect, in place, to a random part of the batch. Drawing on the CPU spares the GPU a wait."""
    chosen = (torch.rand(len(batch)) < odds).nonzero()[:, 0].to(batch.device, non_blocking=True)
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


def turned_grid(across: Tensor, down: Tensor, angle: Tensor) -> Tensor:
    """Where to sample, as ``grid_sample`` takes it."""
    cos, sin = angle.cos(), angle.sin()
    return torch.stack([cos * across - sin * down, sin * across + cos * down], -1)[:, 0]


def move(draw: Draw, crop: int, how: Augmentation) -> Tensor:
    """Flip, turn and zoom every plane alike, and cut out the crop."""
    planes = torch.stack(draw.squares)
    angle = uniform(planes, -1, 1) * math.radians(how.rotation_deg)
    zoom = how.zoom ** uniform(planes, -1, 0.7) / 2 ** (uniform(planes, 0, 1) * draw.at_crossing.view(-1, 1, 1, 1))
    centres = 2 * draw.centres.flip(1)[:, None, None] / planes.shape[-1] - 1
    axis = torch.linspace(1 / crop - 1, 1 - 1 / crop, crop, device=planes.device)
    across, down = axis * (1 - 2 * chance(planes, 0.5)), axis[:, None] * (1 - 2 * chance(planes, 0.5))
    grid = centres + zoom * crop / planes.shape[-1] * turned_grid(across, down, angle)
    # Bilinear sampling would leave every training image softer than those that the network is later given.
    image = F.grid_sample(planes[:, :3].float(), grid, "bicubic", align_corners=False)
    return torch.cat([image, F.grid_sample(planes[:, 3:].float(), grid, align_corners=False)], 1)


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


def add_choroid(image: Tensor) -> Tensor:
    """Choroidal vessels, which pass for retinal ones: bright bands in a tessellated fundus, dark in a pale one."""
    axis = torch.linspace(-0.6, 0.6, image.shape[-1], device=image.device)
    angle, across = uniform(image, 0, math.pi), axis + 12 / len(axis) * smooth_noise(image, 90)
    down = axis[:, None] + 12 / len(axis) * smooth_noise(image, 90)
    grid = turned_grid(across, down, angle)
    noise = torch.randn(len(image), 2, len(axis) // 9 + 2, len(axis) // 36 + 2, device=image.device)
    ridges = F.grid_sample(noise, grid * uniform(image, 0.25, 0.9), "bicubic", align_corners=False)
    bands = torch.exp(-((ridges / 0.45) ** 2)).amax(1, keepdim=True) - 0.5
    bands *= uniform(image, 0.08, 0.35) * torch.sigmoid(2 * smooth_noise(image, 200) + smooth_noise(image, 60) + 1)
    colours = (1, 0.65, 0.4), (uniform(image, -0.3, 0.1), -0.7, -0.45)
    bright, dark = (torch.cat([bands * share for share in shares], 1) for shares in colours)
    return image * (1 + torch.lerp(bright, dark, chance(image, 0.5)))


def relight(image: Tensor) -> Tensor:
    gamma = torch.exp(uniform(image, -0.35, 0.35) + uniform(image, -0.12, 0.12, 3))
    gain = uniform(image, -0.45, 0.2) + uniform(image, -0.18, 0.18, 3)
    lighting = smooth_noise(image, 150) * uniform(image, 0, 0.3) * chance(image, 0.5)
    image = image.clamp(1e-4, 1).log_().mul_(gamma).add_(gain).add_(lighting).exp_()
    return torch.lerp(image, image.mean(1, keepdim=True), uniform(image, -0.25, 0.45) * chance(image, 0.5))


def mix_colours(image: Tensor) -> Tensor:
    """Another sensor: its channels overlap, its red may saturate, and its blue may be nearly empty."""
    gain = torch.cat([uniform(image, -0.2, 0.35), uniform(image, -0.1, 0.1), uniform(image, -0.9, 0.35)], 1).exp()
    leak = uniform(image, -0.08, 0.15, 3) * (image[:, 1:2] - image) + uniform(image, -0.05, 0.1, 3) * image[:, :1]
    return ((image + leak) * gain).clamp_(0, 1)


def add_haze(image: Tensor) -> Tensor:
    density = uniform(image, 0, 0.55) * torch.sigmoid(smooth_noise(image, 200) + 1)
    return torch.lerp(image, (0.25 + image.mean((2, 3), keepdim=True)).expand_as(image), density)


def blur(image: Tensor, most_px: float = 2.3) -> Tensor:
    """Defocus, which astigmatism and movement make stronger in one direction."""
    reach, sigma = round(2.6 * most_px), uniform(image, 0.5, most_px)
    taps = torch.arange(-reach, reach + 1, device=image.device).view(1, 1, 1, -1)
    planes = F.pad(image.reshape(1, -1, *image.shape[-2:]), (reach,) * 4, mode="replicate")
    for axis in (2, 3):
        kernel = torch.exp(-0.5 * (taps / (sigma * uniform(image, 0.7, 1.1))) ** 2)
        kernel = (kernel / kernel.sum(-1, keepdim=True)).repeat_interleave(3, 0)
        planes = F.conv2d(planes, kernel.transpose(axis, 3), groups=len(kernel))
    return planes.reshape(image.shape)


def defocus(image: Tensor) -> Tensor:
    """So strong that a vessel looks much wider than it is."""
    return blur(image, 4.5)


def sharpen(image: Tensor) -> Tensor:
    return torch.lerp(image, blur(image), uniform(image, -1.2, -0.2))


def recompress(image: Tensor) -> Tensor:
    """Store at another resolution, with JPEG's losses at qualities of about 40 to 95. A codec would need the CPU."""
    stored = 16 * math.ceil(image.shape[-1] / 16 * 2 ** (1.6 * torch.rand(()).item() - 1.1))
    forth, back = (matrix.to(image.device, non_blocking=True) for matrix in (TO_YCBCR, TO_YCBCR.inverse()))
    resized = F.interpolate(image.clamp(0, 1), stored, mode="bicubic", antialias=True)
    luma, chroma = (forth @ resized.flatten(2)).view_as(resized).split([1, 2], 1)
    strength = 10 ** uniform(image, -1, 0.1)
    chroma = F.interpolate(_round_blocks(F.avg_pool2d(chroma, 2), 1.6 * strength), stored, mode="bilinear")
    decoded = back @ torch.cat([_round_blocks(luma, strength), chroma], 1).flatten(2)
    return F.interpolate(decoded.view_as(resized), image.shape[-1], mode="bicubic", antialias=True)


def _round_blocks(planes: Tensor, strength: Tensor) -> Tensor:
    """Round the cosine transform of each block of 8 by 8, more coarsely the finer the detail."""
    cosines, frequency = COSINES.to(planes.device, non_blocking=True), torch.arange(8.0, device=planes.device)
    step = strength[..., None, None] * (11 + 1.6 * (frequency[:, None] ** 2 + frequency**2)).clamp_max(100) / 255
    spectrum = torch.einsum(
        "bchiwj,iu,jv->bchwuv", planes.unflatten(3, (-1, 8)).unflatten(2, (-1, 8)), cosines, cosines
    )
    return torch.einsum("bchwuv,iu,jv->bchiwj", (spectrum / step).round_() * step, cosines, cosines).reshape_as(planes)


def add_grain(image: Tensor) -> Tensor:
    return image + (torch.randn_like(image) + smooth_noise(image, 3) * chance(image, 0.5)) * uniform(image, 0, 0.012)


def keep_green(image: Tensor) -> Tensor:
    return image[:, 1:2].expand_as(image)
