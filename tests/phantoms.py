"""Drawn vessels whose measures are known. Places are complex: column + 1j * row."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def grid(size):
    rows, columns = np.mgrid[:size, :size]
    return columns + 1j * rows


def heading(degrees):
    return np.exp(1j * np.radians(degrees))


def stroke(size, start, end, width, rounded=True):
    mask = np.zeros((size, size), bool)
    low, high = (
        np.clip([pick(start.imag, end.imag) + pad, pick(start.real, end.real) + pad], 0, size).astype(int)
        for pick, pad in ((min, -width - 1), (max, width + 2))
    )
    rows, columns = np.ogrid[low[0] : high[0], low[1] : high[1]]
    length = abs(end - start)
    local = (columns + 1j * rows - start) * length / (end - start)
    along = local.real.clip(0, length)
    inside = abs(local - along) <= width / 2
    mask[low[0] : high[0], low[1] : high[1]] = inside if rounded else inside & (along == local.real)
    return mask


def arc(size, centre, radius, middle_deg, sweep_deg, width, rounded=True):
    local = (grid(size) - centre) / heading(middle_deg)
    angle = np.angle(local).clip(-np.radians(sweep_deg) / 2, np.radians(sweep_deg) / 2)
    inside = abs(local - radius * np.exp(1j * angle)) <= width / 2
    return inside if rounded else inside & (angle == np.angle(local))


def disc(size, centre, radius):
    return abs(grid(size) - centre) <= radius


def fork(size, root, apex, width, daughters, length):
    """``daughters`` are (signed angle from the parent's direction, width)."""
    onward = (apex - root) / abs(apex - root)
    arms = [stroke(size, apex, apex + length * onward * heading(angle), wide) for angle, wide in daughters]
    return np.any([stroke(size, root, apex, width), *arms], axis=0)


def spokes(size, centre, widths, first_deg, reach, start=0):
    directions = heading(first_deg + 360 * np.arange(len(widths)) / len(widths))
    return np.any([stroke(size, centre + start * d, centre + reach * d, w) for d, w in zip(directions, widths)], axis=0)


ARTERIES = (16, 14, 12, 10, 9, 8)
VEINS = (18, 17, 15, 13, 11, 10)


def eye(size=600, radius=50, first_deg=11):
    """Masks of a disc-centred eye, with six straight arteries and six straight veins."""
    centre = size / 2 + 0.3 + 1j * (size / 2 - 0.2)
    return {
        "artery": spokes(size, centre, ARTERIES, first_deg, 0.46 * size, 0.8 * radius),
        "vein": spokes(size, centre, VEINS, first_deg + 27, 0.46 * size, 0.8 * radius),
        "disc": disc(size, centre, radius),
    }


def photograph(masks, seed=0):
    """A crude fundus photograph of the masks."""
    size = len(masks["disc"])
    rgb = np.zeros((size, size, 3)) + (190, 95, 45)
    for name, colour in (("disc", (245, 200, 120)), ("artery", (170, 60, 35)), ("vein", (125, 40, 35))):
        rgb[masks[name]] = colour
    rgb = gaussian_filter(rgb, (0.7, 0.7, 0)) + np.random.default_rng(seed).normal(0, 2, rgb.shape)
    return (rgb.clip(0, 255) * disc(size, (1 + 1j) * (size - 1) / 2, 0.49 * size)[..., None]).astype(np.uint8)


def sierpinski(size, corner, side, degrees, seed=0):
    corners = corner + side * heading(degrees) * np.array([0, 1, heading(60)])
    picks = np.random.default_rng(seed).integers(3, size=(12, 400_000))
    places = (corners[picks] * 0.5 ** np.arange(1, 13)[:, None]).sum(0)
    mask = np.zeros((size, size), bool)
    mask[np.rint(places.imag).astype(int), np.rint(places.real).astype(int)] = True
    return mask


def save_masks(folder, count, size=600):
    """Folders artery, vein and disc, with a slightly different eye under each name."""
    for index in range(count):
        for role, mask in eye(size, 50 - index % 5, 11 + index).items():
            (folder / role).mkdir(parents=True, exist_ok=True)
            Image.fromarray(mask).save(folder / role / f"{index:02}.png")
    return [part for role in ("artery", "vein", "disc") for part in (f"--{role}", folder / role)]
