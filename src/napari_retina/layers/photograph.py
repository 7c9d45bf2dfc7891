"""The photograph in an image layer: reading it, and showing it in ways that bring out faint vessels."""

from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from napari.layers import Image

from napari_retina.errors import RetinaError
from napari_retina.storage.photographs import as_rgb, read_photograph
from napari_retina.storage.pictures import Picture, upright

VIEWS = ("Colour", "CLAHE", "Red-free")


def read_layer(layer: Image) -> tuple[Picture, Path | None]:
    """The upright photograph, and its file where the layer still holds that file's pixels."""
    if layer.ndim != 2:
        raise RetinaError(
            f"{layer.name} is a stack of pictures. Split it first; or, if it is one photograph whose colours were "
            "opened as slices, use Open photograph."
        )
    rgb = as_rgb(np.asarray(layer.data[0] if layer.multiscale else layer.data), layer.name)
    if path := layer.metadata.get("path") or layer.source.path:
        with suppress(RetinaError):
            picture = read_photograph(Path(path))
            # napari's own reader ignores the EXIF orientation.
            if any(np.array_equal(picture.pixels, view) for view in (rgb, upright(rgb, picture.orientation))):
                return picture, Path(path).resolve()
    return Picture(rgb.copy()), None


def enhanced(rgb: np.ndarray, view: str) -> np.ndarray:
    equalise = cv2.createCLAHE(3, (8, 8)).apply
    if view == "Red-free":
        return cv2.cvtColor(equalise(rgb[..., 1]), cv2.COLOR_GRAY2RGB)
    lightness, a, b = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB))
    return cv2.cvtColor(cv2.merge([equalise(lightness), a, b]), cv2.COLOR_LAB2RGB)
