"""One training photograph, and reading it with whatever labels it has."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from napari_retina.errors import RetinaError
from napari_retina.quality import GRADES
from napari_retina.segmentation import Point
from napari_retina.storage.masks import read_classes, read_mask, require_same_size
from napari_retina.storage.photographs import read_photograph


@dataclass(frozen=True, eq=False)
class Example:
    image: Path
    dataset: str
    group: str
    """The patient, where known. A group is never split between training and validation."""
    split: str = "train"
    masks: dict[str, Path] = field(default_factory=dict)
    """Any of vessel, av (one coloured picture), artery, vein, disc and field."""
    fovea: Point | None = None
    quality: str = ""

    @property
    def labels(self) -> set[str]:
        """Which of vessel, classes, disc, fovea and quality it can teach."""
        named = {"classes" if name in ("av", "artery", "vein") else name for name in self.masks}
        return (named - {"field"}) | {name for name in ("fovea", "quality") if getattr(self, name)}

    def read(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The photograph and its masks. With classes comes ``uncertain``: vessel pixels that have none."""
        rgb = read_photograph(self.image).pixels
        masks = {name: read_mask(path) for name, path in self.masks.items() if name != "av"}
        classes = read_classes(self.masks["av"]) if "av" in self.masks else {}
        files = {f"{path.parent.name}/{path.name}": masks.get(name) for name, path in self.masks.items()}
        require_same_size({self.image.name: rgb} | {k: classes["vessel"] if m is None else m for k, m in files.items()})
        if "vessel" in masks and masks["vessel"].mean() > 0.5:
            raise RetinaError(f"{self.masks['vessel'].name} marks most of the picture as vessel. Is it inverted?")
        if self.fovea and not all(0 <= at < side for at, side in zip(self.fovea, rgb.shape)):
            raise RetinaError(f"The fovea given for {self.image.name} lies outside the picture.")
        if self.quality not in ("", *GRADES):
            raise RetinaError(f"The quality of {self.image.name} is {self.quality!r}, not good, usable or reject.")
        drawn = classes.pop("vessel", masks.get("vessel"))
        masks |= classes
        if "artery" in masks and drawn is not None:
            masks["uncertain"] = drawn & ~(masks["artery"] | masks["vein"])
        return rgb, masks
