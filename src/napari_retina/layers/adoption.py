"""Make a case of labels layers that the user brought."""

from dataclasses import replace

import numpy as np
from napari.layers import Image, Labels

from napari_retina.cohort.reviewing import Case, new_case
from napari_retina.errors import RetinaError
from napari_retina.imaging.field import find_field
from napari_retina.layers.photograph import read_layer
from napari_retina.pipeline.measuring import gather_masks
from napari_retina.storage.masks import require_same_size
from napari_retina.storage.pictures import upright


def case_of_layers(chosen: dict[str, Labels], image: Image | None) -> tuple[Case, dict[str, Labels]]:
    """Also returns the layers that can be edited in their roles. One chosen as both artery and vein is split."""
    for layer in chosen.values():
        if layer.ndim != 2 or layer.multiscale:
            raise RetinaError(f"{layer.name} is a stack. Measure one photograph's masks at a time.")
    arrays = {role: np.asarray(layer.data) for role, layer in chosen.items()}
    require_same_size({chosen[role].name: array for role, array in arrays.items()})
    editable = dict(chosen)
    if "artery" in chosen and chosen["artery"] is chosen.get("vein"):
        arrays["av"] = arrays.pop("artery")
        del arrays["vein"], editable["artery"], editable["vein"]
    if len(set(editable.values())) < len(editable):
        raise RetinaError("One layer is chosen for two masks. Only artery and vein may share a layer.")
    for role, layer in editable.items():
        arrays[role] = arrays[role] != 0
        if not (isinstance(layer.data, np.ndarray) and layer.data.flags.writeable):
            layer.data = np.array(layer.data)
    picture, source = read_layer(image) if image else (None, None)
    if image and picture:
        if picture.orientation != 1 and not np.array_equal(picture.pixels, image.data):
            undone = {6: 8, 8: 6}.get(picture.orientation, picture.orientation)  # the masks fit the layer as it lies
            picture, source = replace(picture, pixels=np.ascontiguousarray(upright(picture.pixels, undone))), None
        require_same_size({image.name: picture.pixels, "each mask": next(iter(arrays.values()))})
        arrays["field"] = find_field(picture.pixels)
    name = source.name if source else (image or next(iter(chosen.values()))).name
    return new_case(name, source, picture, None, gather_masks(arrays)), editable
