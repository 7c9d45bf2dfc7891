"""Where a layer lies in the viewer, and what its scale says about the size of a pixel."""

from typing import Any

import numpy as np
from napari.layers import Layer

from napari_retina.errors import RetinaError

PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units")


def placement_of(layer: Layer) -> dict[str, Any]:
    """New layers inherit none of this by themselves."""
    return {name: getattr(layer, name) for name in PLACEMENT} | {"affine": layer.affine.affine_matrix}


def place_like(layer: Layer, model: Layer) -> None:
    own = placement_of(layer)
    for name, value in placement_of(model).items():
        if not np.array_equal(own[name], value):
            setattr(layer, name, value)


def microns_per_pixel(layer: Layer) -> float | None:
    """A scale without a unit is taken as microns, unless it is 1."""
    units: Any = layer.units
    is_length = all(unit.dimensionality == "[length]" for unit in units)
    rows, columns = (abs(s) * ((1 * u).to("um").magnitude if is_length else 1) for s, u in zip(layer.scale, units))
    if abs(rows - columns) > 0.01 * rows:
        raise RetinaError("The layer's pixels are not square, so its scale gives no microns.")
    return float(rows) if is_length or rows != 1 else None
