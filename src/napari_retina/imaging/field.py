"""Find the camera's field of view."""

import cv2
import numpy as np

WORKING_SIDE = 512
SUBPIXEL_BITS = 4


def find_field(rgb: np.ndarray) -> np.ndarray:
    """Boolean mask of the lit aperture; the whole picture where it has no plain surround."""
    height, width = rgb.shape[:2]
    outline = _outline(rgb)
    if outline is None:
        return np.ones((height, width), bool)
    # Look again at the aperture alone: behind a wide margin it was coarse, and may have a second surround.
    left, top = np.maximum(outline.min(0) - 0.02 * np.ptp(outline, axis=0), 0).astype(int)
    right, bottom = (outline.max(0) + 0.02 * np.ptp(outline, axis=0) + 1).astype(int)
    if cv2.contourArea(outline.astype(np.float32)) > 0.95 * np.ptp(outline, axis=0).prod():
        (left, top), (right, bottom) = np.ceil(outline.min(0)).astype(int) + 1, outline.max(0).astype(int)
    inner = rgb[top:bottom, left:right]
    if inner.size < 0.95 * rgb.size and (closer := _outline(inner)) is not None:
        outline = closer + np.array([left, top])
    corners = np.round(outline * 2**SUBPIXEL_BITS).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners, 1, shift=SUBPIXEL_BITS).view(bool)


def field_diameter(field: np.ndarray) -> int:
    """The longer side of the box around the field: an aperture is often clipped above and below."""
    return max(cv2.boundingRect(field.view(np.uint8))[2:])


def _outline(rgb: np.ndarray) -> np.ndarray | None:
    """The aperture's convex outline as (x, y), or None."""
    shape = np.array(rgb.shape[1::-1])
    if shape.min() < 16:
        return None
    size = np.maximum(np.round(shape * WORKING_SIDE / shape.max()).astype(int), 16)
    small = cv2.medianBlur(cv2.resize(rgb, tuple(size), interpolation=cv2.INTER_LINEAR), 5)
    surround = _surround_colour(small)
    if surround is None:
        return None
    red, green, blue = cv2.split(cv2.absdiff(small, np.array([*surround, 0.0])))
    unlike = np.maximum(np.maximum(red, green), blue)
    sample = unlike[::4, ::4]
    bright = sample[sample > 0.25 * np.percentile(sample, 99)]
    if not bright.size:
        return None
    lit = (unlike > max(3, 0.12 * np.median(bright))).view(np.uint8)
    # Opening drops burnt-in text and the camera's notch; eroding drops the rim's half-lit pixels.
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21)))
    outlines, _ = cv2.findContours(
        cv2.erode(lit, np.ones((3, 3), np.uint8)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return None
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))[:, 0].astype(float)
    hull += 0.5 * (hull == size - 1) - 0.5 * (hull == 0)  # a clipped aperture reaches the picture's very edge
    return (hull + 0.5) * shape / size - 0.5


def _surround_colour(small: np.ndarray) -> np.ndarray | None:
    """The plain black, grey or white that at least two corners share."""
    ends = (slice(1, 7), slice(-7, -1))
    corners = np.array([np.median(small[rows, columns], axis=(0, 1)) for rows in ends for columns in ends])
    plain = corners[(np.ptp(corners, axis=1) < 14) | (corners.max(1) < 30)]
    if len(plain) < 4 and np.ptp(corners, axis=0).max() < 20 and (corners[:, 0] <= corners[:, 1] + 5).all():
        return np.median(corners, axis=0)  # scanned film leaves a tinted surround
    if len(plain) < 2:
        return None
    alike = np.abs(plain[:, None] - plain).max(2) < 8
    shared = plain[alike[alike.sum(1).argmax()]]
    colour = np.median(shared, axis=0)
    # In a greyscale picture every corner is grey, so a light surround must show in all four.
    return colour if len(shared) >= (2 if colour.max() < 40 else 4) else None
