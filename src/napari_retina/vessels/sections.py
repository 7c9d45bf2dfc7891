"""Find a vessel's walls along rays, to a fraction of a pixel."""

import cv2
import numpy as np

CHUNK = 30_000  # OpenCV remaps fewer than 2**15 rows at a time


def sample(mask: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The mask at the nearest pixels; False outside the picture."""
    rows, columns = np.rint(places.imag).astype(int), np.rint(places.real).astype(int)
    inside = (rows >= 0) & (rows < mask.shape[0]) & (columns >= 0) & (columns < mask.shape[1])
    return (mask.take(rows * mask.shape[1] + columns, mode="clip") > 0) & inside


def wall_distances(image: np.ndarray, origins: np.ndarray, headings: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """How far each ray runs inside a mask of 0 and 255; NaN where it meets no wall in about its reach.

    The distance is the integral of the interpolated mask, so the pixels' staircase averages out at every angle.
    """
    distances = np.empty(len(origins))
    classes = np.ceil(2 * np.log2(np.maximum(reach, 5))).astype(int)
    for size in np.unique(classes):
        steps = np.arange(int(2 ** (size / 2)) + 1, dtype=np.float32)[:, None]
        members = np.flatnonzero(classes == size)
        for rays in np.array_split(members, len(members) // CHUNK + 1):
            places = origins[rays].astype(np.complex64) + headings[rays].astype(np.complex64) * steps
            profiles = cv2.remap(image, places[..., None].view(np.float32), None, cv2.INTER_LINEAR)
            # A ray ends at its first dip below a half: what follows is another vessel.
            has_ended = np.logical_or.accumulate((profiles[:-1] < 128) & (profiles[1:] >= profiles[:-1]))
            total = profiles[0] / 2 + (profiles[1:] * ~has_ended).sum(0)
            distances[rays] = np.where(has_ended[-1] | (profiles[-1] == 0), total / 255, np.nan)
    return distances


def cross_sections(
    image: np.ndarray, places: np.ndarray, normals: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each section's width, and how far along its normal its middle lies."""
    rays = np.tile(places, 2), np.concatenate([normals, -normals]), np.tile(1.5 * radii + 3, 2)
    ahead, behind = wall_distances(image, *rays).reshape(2, -1)
    return np.where(ahead + behind > 0.3, ahead + behind, np.nan), (ahead - behind) / 2
