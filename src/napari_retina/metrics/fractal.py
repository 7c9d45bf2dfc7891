"""Box-counting and multifractal dimensions."""

import numpy as np

from napari_retina.errors import Unmeasurable

BOXES_ACROSS = (64, 32, 16, 8)
MIN_BOX_PX = 6


def dimensions(places: np.ndarray) -> tuple[float, float, float]:
    """D0, D1 and D2 of a set of pixels."""
    points = np.stack([places.real, places.imag])
    extent = np.ptp(points, axis=1).max() + 1 if len(places) else 0
    across = [count for count in BOXES_ACROSS if extent / count >= MIN_BOX_PX]
    if len(across) < 3:
        raise Unmeasurable("the vessels span too few pixels to count boxes of three sizes")
    side = 2 * across[0]
    middle = (points.min(1) + points.max(1))[:, None] / 2
    columns, rows = ((points - middle) / extent * side + side / 2).astype(int)
    halves = np.bincount(rows * side + columns, minlength=side**2).reshape(side, side).astype(np.int32)
    entropies = []
    for _ in across:
        # Boxes are laid at every half step, which averages over where the grid happens to start.
        padded = np.pad(halves, 1)
        strips = padded[1:] + padded[:-1]
        boxes = strips[:, 1:] + strips[:, :-1]
        shares = boxes[boxes > 0] / (4 * len(places))
        entropies.append((np.log(len(shares)), -shares @ np.log(shares), -np.log(shares @ shares)))
        halves = boxes[1::2, 1::2]
    # A set that is n boxes long touches n + 1 of them. Partly filled boxes at its rim weigh less in D1 and D2.
    sizes = np.log(np.array(across)[:, None] + np.array([1, 1 / 2, 1 / 3]))
    sizes -= sizes.mean(0)
    d0, d1, d2 = (sizes * entropies).sum(0) / (sizes**2).sum(0)
    return d0, d1, d2
