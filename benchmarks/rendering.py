"""Photographs of vessels whose widths are known."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

SIZE, TRUNKS = 1400, 12
ABSORPTION = {"artery": (0.10, 0.32, 0.25), "vein": (0.22, 0.45, 0.30)}  # of red, green and blue, by a thick vessel


def render(seed):
    """A photograph, and each vessel's middle as (row, column), its width, and whether it has a central reflex."""
    random, centre = np.random.default_rng(seed), np.array([SIZE / 2, SIZE / 2])
    radius = np.hypot(*(np.indices((SIZE, SIZE)) - centre[:, None, None]))
    mottling = sum(gaussian_filter(random.normal(size=(SIZE // 4,) * 2), s) * s * 0.05 for s in (1, 4, 16))
    light = (1 - 0.35 * (radius / SIZE * 2) ** 2) * (
        1 + cv2.resize(mottling, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    )
    on_disc = 1 / (1 + np.exp((radius - 100) / 5))[..., None]
    rgb = light[..., None] * random.uniform((160, 75, 30), (215, 110, 60)) * (1 - on_disc) + on_disc * (240, 175, 105)
    vessels = []
    for index, width in enumerate(random.uniform(4, 20, TRUNKS)):
        along = np.arange(20, SIZE / 2, 0.25)
        angle = (
            2 * np.pi * index / TRUNKS + seed + 0.06 * np.sin(along / random.uniform(50, 110) + random.uniform(0, 6))
        )
        line = centre + along[:, None] * np.c_[np.sin(angle), np.cos(angle)]
        near = cv2.polylines(
            np.zeros((SIZE, SIZE), np.uint8), [line[::8, ::-1].astype(np.int32)], False, 1, int(width) + 8
        )
        pixels = np.argwhere(near)
        offsets = (KDTree(line).query(pixels)[0][:, None] + np.linspace(-0.4, 0.4, 5)) / (width / 2)
        has_reflex = width > 8 and random.random() < 0.4
        # Light crosses a cylinder of blood; a thin vessel absorbs less of it, and a thick one nearly all that it can.
        depth = 1 - np.exp(-width / 7 * np.sqrt(np.maximum(1 - offsets**2, 0)))
        depth = (depth * (1 - 0.45 * has_reflex * np.exp(-((offsets / 0.25) ** 2)))).mean(1)
        rgb[tuple(pixels.T)] *= 1 - depth[:, None] * ABSORPTION["vein" if index % 2 else "artery"]
        vessels.append((line[len(line) // 2], width, has_reflex))
    rgb = gaussian_filter(rgb, (1, 1, 0)) + random.normal(0, 1.5, rgb.shape)
    return (rgb.clip(0, 255) * (radius < 0.49 * SIZE)[..., None]).astype(np.uint8), vessels
