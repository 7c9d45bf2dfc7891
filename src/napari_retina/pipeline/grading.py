"""Grade a photograph as good, usable or reject."""

from pathlib import Path

import cv2
import numpy as np
import scipy

from napari_retina.imaging.field import find_field
from napari_retina.networks.shipped import QUALITY_MODEL
from napari_retina.quality import GRADES, Quality
from napari_retina.storage.photographs import as_rgb


def grade(rgb: np.ndarray, model: str | Path | None = None, *, field: np.ndarray | None = None) -> Quality:
    """The photograph's quality. ``model`` is a grader of your own; ``field`` spares finding the field again."""
    from napari_retina.networks.inference import load_runner

    runner = load_runner(Path(model or QUALITY_MODEL), "cpu", grader=True)
    rgb = as_rgb(rgb)
    outputs = runner(grading_view(rgb, find_field(rgb) if field is None else field, runner.size))
    if outputs["strangeness"] > 1:
        return Quality("reject", {name: float(name == "reject") for name in GRADES}, is_fundus=False)
    probabilities = scipy.special.softmax(outputs["grades"])
    return Quality(GRADES[probabilities.argmax()], dict(zip(GRADES, probabilities.tolist())))


def grading_view(rgb: np.ndarray, field: np.ndarray, size: int) -> np.ndarray:
    """The middle square of the field, black outside it: the same view however the camera framed it."""
    left, top, width, height = cv2.boundingRect(field.view(np.uint8))
    side = min(width, height)
    top, left, step = top + (height - side) // 2, left + (width - side) // 2, max(side // (3 * size), 1)
    middle = np.s_[top : top + side : step, left : left + side : step]
    inside = cv2.resize(field[middle].view(np.uint8), (size, size), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.resize(rgb[middle], (size, size), interpolation=cv2.INTER_AREA) * inside[..., None]
