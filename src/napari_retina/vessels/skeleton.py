"""Thin a mask to a line one pixel wide. Only the mask's own pixels are visited, which is what makes it fast."""

from dataclasses import dataclass

import cv2
import numpy as np

# From east, anticlockwise, as (rows, columns).
NEIGHBOURS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
SOLID_DEPTH = 1 / 40  # of the field's diameter: no vessel reaches this far from its walls


@dataclass(frozen=True, eq=False)
class Skeleton:
    places: np.ndarray
    posed: np.ndarray
    """The same pixels as (row, column) in the mask's own pose, in raster order there."""
    radii: np.ndarray
    solid: np.ndarray
    """The places that lie too deep inside the mask to be part of a vessel."""


def fill_pinholes(mask: np.ndarray, scale: float) -> np.ndarray:
    """The mask as 0 and 255, without the holes that would split one vessel into two."""
    filled = mask.view(np.uint8) * np.uint8(255)
    outlines = cv2.findContours(filled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    limit = (1.5 + scale / 300) ** 2  # a hole's outline runs through the pixels around it
    for outline in outlines:
        if 0 < cv2.contourArea(outline, oriented=True) <= limit:
            cv2.fillPoly(filled, [outline], 255)
    return filled


def thin(mask: np.ndarray, scale: float) -> Skeleton:
    """Guo and Hall's thinning, peeling in order of distance from the walls so that no direction is favoured."""
    image = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    width, flat = image.shape[1], image.ravel()
    depth = cv2.distanceTransform(image, cv2.DIST_L2, 5).ravel()
    pixels = np.flatnonzero(flat > 0)
    levels = (depth[pixels] + 0.45).astype(np.uint16)
    solid = pixels[levels > max(SOLID_DEPTH * scale, 4)]
    step = int(scale / 512) + 1  # far finer than any box that they are counted in
    solid = solid[(solid % width % step == 0) & (solid // width % step == 0)]
    pose = _pose(image)
    offsets = NEIGHBOURS @ pose @ (width, 1)
    layers = np.split(pixels[np.argsort(levels, kind="stable")], np.cumsum(np.bincount(levels))[:-1])
    left = pixels[:0]
    for layer in layers[1:]:
        left = _peel(flat, np.concatenate([left, layer]), offsets, rounds=2)
        left = left[depth[left] > depth[layer].max(initial=0) - 2.5]
    pixels = _peel(flat, pixels[flat[pixels] > 0], offsets, rounds=len(flat))
    posed = np.stack(np.divmod(pixels, width), 1) @ pose.T
    order = np.lexsort(posed.T[::-1])
    pixels = pixels[order]

    def places(indices: np.ndarray) -> np.ndarray:
        return (indices % width - 1) + 1j * (indices // width - 1)

    return Skeleton(places(pixels), posed[order], np.maximum(depth[pixels] - 0.3, 0.5), places(solid))


def _pose(image: np.ndarray) -> np.ndarray:
    """Axes that flip and turn with the mask. Ties are broken along them, so a mirrored mask gives the same graph."""
    moments = cv2.moments(image, True)
    axes = np.diag([1 if moments[skew] >= 0 else -1 for skew in ("mu03", "mu30")])
    return axes if moments["mu20"] >= moments["mu02"] else axes[::-1]


def _peel(flat: np.ndarray, pixels: np.ndarray, offsets: np.ndarray, rounds: int) -> np.ndarray:
    for _ in range(rounds):
        before = len(pixels)
        for removable in _REMOVABLE:
            goes = removable[np.packbits(flat.take(pixels[:, None] + offsets), bitorder="little")]
            flat[pixels[goes]] = 0
            pixels = pixels[~goes]
        if len(pixels) == before:
            break
    return pixels


def _removable() -> tuple[np.ndarray, np.ndarray]:
    """For each of the 256 neighbourhoods, whether the pixel goes in the first and in the second half-round."""
    x = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little").astype(bool)
    sides, corners, next_sides = x[0::2], x[1::2], np.roll(x[0::2], -1, axis=0)
    is_simple = (~sides & (corners | next_sides)).sum(0) == 1
    crowd = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    free = is_simple & (crowd >= 2) & (crowd <= 3)
    return free & ~((x[1] | x[2] | ~x[7]) & x[0]), free & ~((x[5] | x[6] | ~x[3]) & x[4])


_REMOVABLE = _removable()


def spread_from(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Give every pixel the value of the nearest of these centreline points."""
    background = np.ones(shape, np.uint8)
    background[rows, columns] = 0
    nearest = cv2.distanceTransformWithLabels(background, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    by_label = np.zeros((nearest.max() + 1, *values.shape[1:]), np.float32)
    by_label[nearest[rows, columns]] = values
    return by_label[nearest]
