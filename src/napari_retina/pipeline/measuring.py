"""Measure masks that come from anywhere."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_retina.errors import RetinaError
from napari_retina.metrics.calibration import Calibration
from napari_retina.metrics.measurements import Measurements, measure_masks
from napari_retina.segmentation import LAYERS, Point, Segmentation
from napari_retina.settings import Settings
from napari_retina.storage.masks import as_mask, read_classes, read_mask, require_same_size, split_classes

Mask = np.ndarray | str | Path
NO_CLASSES = "no artery or vein mask was given"


def measure(
    artery: Mask | None = None,
    vein: Mask | None = None,
    disc: Mask | None = None,
    *,
    vessel: Mask | None = None,
    av: Mask | None = None,
    field: Mask | None = None,
    fovea: Point | None = None,
    microns_per_pixel: float | None = None,
    left_out: Iterable[Point] = (),
    settings: Settings | None = None,
) -> Measurements:
    """Measure masks, given as arrays or files.

    ``av`` holds both classes, as red, blue and green or as labels. ``fovea`` is (row, column). ``left_out`` are points
    on trunks that must not enter CRAE or CRVE. Without ``field`` the whole array is in view.
    """
    settings = settings or Settings()
    if microns_per_pixel is not None:
        settings = replace(settings, microns_per_pixel=microns_per_pixel)
    given = {"artery": artery, "vein": vein, "disc": disc, "vessel": vessel, "av": av, "field": field}
    masks = gather_masks({role: mask for role, mask in given.items() if mask is not None}, fovea)
    return measure_masks(replace(masks, left_out=tuple(left_out)), settings, Calibration())


def gather_masks(given: Mapping[str, Mask], fovea: Point | None = None) -> Segmentation:
    if "av" in given and given.keys() & {"artery", "vein"}:
        raise RetinaError("Give either av, or artery and vein, but not both.")
    if not given.keys() - {"field"}:
        raise RetinaError("There is nothing to measure. Give artery and vein masks, av, or a vessel mask.")
    parts = {role: _read(role, source) for role, source in given.items()}
    require_same_size({_name(role, given[role]): next(iter(part.values())) for role, part in parts.items()})
    masks: dict[str, np.ndarray] = {}
    for part in parts.values():
        masks |= {role: mask | masks[role] if role in masks else mask for role, mask in part.items()}
    empty = np.zeros_like(next(iter(masks.values())))
    field = masks.get("field", ~empty)
    if not field.any():
        raise RetinaError(f"Nothing is in view: {_name('field', given['field'])} is empty.")
    if fovea is not None:
        if np.shape(fovea) != (2,) or not all(math.isfinite(at) and -1 < at < n for at, n in zip(fovea, empty.shape)):
            raise RetinaError(f"The fovea must be a (row, column) inside the masks, not {fovea}.")
        fovea = float(fovea[0]), float(fovea[1])
    why = None if masks.keys() & {"artery", "vein"} else NO_CLASSES
    vessel, artery, vein, disc = (masks.get(role, empty) for role in LAYERS)
    return Segmentation(vessel, artery, vein, disc, field, fovea, why).repaired()


def _name(role: str, source: Mask) -> str:
    return f"{role} ({Path(source).name})" if isinstance(source, str | Path) else role


def _read(role: str, source: Mask) -> dict[str, np.ndarray]:
    if isinstance(source, str | Path):
        return read_classes(Path(source)) if role == "av" else {role: read_mask(Path(source))}
    return split_classes(source, role) if role == "av" else {role: as_mask(source, role)}
