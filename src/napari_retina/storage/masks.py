"""Read masks that users already have: plain, labelled, or in the red, blue and green convention."""

from pathlib import Path

import numpy as np

from napari_retina.errors import RetinaError
from napari_retina.storage.pictures import read_picture

LABEL_CONVENTION = "1 artery, 2 vein, 3 both (a crossing) and 4 a vessel of unknown class"


def read_mask(path: Path) -> np.ndarray:
    return as_mask(read_picture(path).pixels, path.name)


def read_classes(path: Path) -> dict[str, np.ndarray]:
    picture = read_picture(path)
    indices = picture.palette_indices
    if indices is not None and indices.max() <= 4 and not _has_class_colours(picture.pixels):
        return split_classes(indices, path.name)
    return split_classes(picture.pixels, path.name)


def as_mask(array: np.ndarray, name: str) -> np.ndarray:
    """Labels count wherever they are not zero; soft or compressed edges count from half their height."""
    pixels = _without_alpha(array, name)
    if pixels.ndim == 3:
        pixels = pixels.max(2)
    if pixels.dtype == bool:
        return np.ascontiguousarray(pixels.view(np.uint8) != 0)  # Pillow stores True as 255, which OpenCV would see
    highest = pixels.max()
    is_soft = highest <= 1 if pixels.dtype.kind == "f" else highest >= 128 and _has_many_levels(pixels)
    return np.ascontiguousarray(pixels > (max(highest, 1) / 2 if is_soft else 0))


def split_classes(array: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """Vessel, artery and vein from one picture. White, or label 4, is a vessel of unknown class."""
    pixels = _without_alpha(array, name)
    if pixels.ndim == 3 and (pixels != pixels[..., :1]).any():
        red, green, blue = np.ascontiguousarray(np.moveaxis(pixels > pixels.max() / 2, 2, 0))
        unknown = red & green & blue
        return {"vessel": red | green | blue, "artery": (red | green) & ~unknown, "vein": (blue | green) & ~unknown}
    labels = pixels if pixels.ndim == 2 else pixels[..., 0]
    if labels.dtype == bool or not np.isin(labels, range(5)).all():
        raise RetinaError(
            f"{name} does not tell arteries from veins. Colour arteries red, veins blue and crossings green, "
            f"or label them {LABEL_CONVENTION}."
        )
    return {"vessel": labels > 0, "artery": np.isin(labels, (1, 3)), "vein": np.isin(labels, (2, 3))}


def require_same_size(masks: dict[str, np.ndarray]) -> None:
    if len({mask.shape[:2] for mask in masks.values()}) > 1:
        sizes = ", ".join(f"{name} is {mask.shape[1]} × {mask.shape[0]}" for name, mask in masks.items())
        raise RetinaError(f"The sizes differ: {sizes}.")


def _without_alpha(array: np.ndarray, name: str) -> np.ndarray:
    pixels = np.asarray(array)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.shape[2:] > (4,) or pixels.dtype.kind not in "buif":
        raise RetinaError(f"{name} is not a mask: it must be a 2D array of numbers, but has the shape {pixels.shape}.")
    if pixels.dtype.kind == "f":
        pixels = np.nan_to_num(pixels)
    if pixels.shape[2:] not in ((2,), (4,)):
        return pixels
    colour, opaque = pixels[..., :-1], pixels[..., -1:] > pixels[..., -1].max() / 2
    if opaque.all() or not opaque.any():
        return colour
    visible = colour * opaque
    return visible if visible.any() else opaque  # black strokes on a clear background


def _has_many_levels(pixels: np.ndarray) -> bool:
    """Whether a mask is mostly black and full white with other levels between, as JPEG and resizing leave it."""
    lit = pixels[pixels > 0]
    return bool((lit > 0.9 * lit.max()).sum() > 0.4 * (lit > 0.25 * lit.max()).sum()) and len(np.unique(lit)) > 8


def _has_class_colours(pixels: np.ndarray) -> bool:
    strong = pixels[..., :3] > pixels.max() / 2
    return bool((strong == (1, 0, 0)).all(2).any() and (strong == (0, 0, 1)).all(2).any())
