"""Bring a photograph of any depth and channel layout to 8-bit RGB."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_retina.errors import RetinaError
from napari_retina.storage.pictures import Picture, read_picture, refuse_if_large

MIN_SIDE = 64


def read_photograph(path: Path) -> Picture:
    picture = read_picture(path)
    return replace(picture, pixels=as_rgb(picture.pixels, path.name), palette_indices=None)


def as_rgb(array: np.ndarray, name: str = "The image") -> np.ndarray:
    """Greyscale, alpha, 10 to 16 bit and floating-point pixels all give the 8-bit RGB that they stand for."""
    shape = np.shape(array)
    if len(shape) not in (2, 3) or (len(shape) == 3 and shape[2] > 4):
        raise RetinaError(
            f"{name} has the shape {shape}, which is not one photograph. Give rows × columns × RGB, and "
            "split a stack into its pictures first."
        )
    if min(shape[:2]) < MIN_SIDE:
        raise RetinaError(f"{name} is only {shape[1]} × {shape[0]} pixels; a photograph needs {MIN_SIDE} each way.")
    try:
        refuse_if_large(*shape[:2])
    except RetinaError as error:
        raise RetinaError(f"{name} cannot be used: {error}.") from None
    pixels = np.atleast_3d(np.asarray(array))
    has_alpha = pixels.shape[2] in (2, 4)
    colour = _to_bytes(pixels[..., :-1] if has_alpha else pixels, name)
    if has_alpha and (alpha := pixels[..., -1:]).any():
        colour = colour * (alpha > 0)
    return np.ascontiguousarray(np.broadcast_to(colour, (*shape[:2], 3)))


def _to_bytes(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "buif" or not np.isfinite(pixels).all():
        raise RetinaError(f"{name} has pixels that are not numbers.")
    brightest = float(pixels.max())
    if pixels.dtype.kind in "bf" and brightest < 2:
        return np.round(np.clip(pixels, 0, 1) * 255.0).astype(np.uint8)
    # Cameras keep 10, 12 or 14 bits in a 16-bit file without saying so.
    bits = next((bits for bits in (8, 10, 12, 14) if brightest < 2**bits), 16)
    return (np.clip(pixels, 0, min(brightest, 65535)).astype(np.uint16) >> (bits - 8)).astype(np.uint8)
