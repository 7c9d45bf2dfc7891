"""One photograph, from start to end: grade, segment, measure, check."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_retina.imaging.field import find_field
from napari_retina.metrics.calibration import Calibration
from napari_retina.metrics.checks import IMAGE, Exclusion
from napari_retina.metrics.measurements import Measurements, measure_masks
from napari_retina.pipeline.grading import grade
from napari_retina.pipeline.segmenting import Model, open_model, segment_field
from napari_retina.quality import Quality
from napari_retina.segmentation import Segmentation
from napari_retina.settings import Settings
from napari_retina.storage.photographs import as_rgb, read_photograph
from napari_retina.storage.pictures import Picture


@dataclass(frozen=True, eq=False)
class Analysis:
    quality: Quality
    segmentation: Segmentation
    measurements: Measurements
    exclusions: list[Exclusion]
    """The checks that failed, widest scope first. A rejected photograph is measured all the same."""


def analyse(
    photograph: np.ndarray | str | Path,
    model: str | Path | Model | None = None,
    device: str | None = None,
    settings: Settings | None = None,
    grader: str | Path | None = None,
) -> Analysis:
    """Analyse a file or an RGB array. ``model`` and ``grader`` are model files of your own."""
    is_file = isinstance(photograph, str | Path)
    picture = read_photograph(Path(str(photograph))) if is_file else Picture(as_rgb(np.asarray(photograph)))
    quality, masks = examine(picture.pixels, open_model(model, device), grader)
    measurements = measure_masks(masks, settings or Settings(), Calibration(picture.microns_per_pixel, "file"))
    return Analysis(quality, masks, measurements, quality_exclusions(quality) + measurements.exclusions)


def examine(rgb: np.ndarray, model: Model, grader: str | Path | None = None) -> tuple[Quality, Segmentation]:
    field = find_field(rgb)
    return grade(rgb, grader, field=field), segment_field(rgb, field, model)


def quality_exclusions(quality: Quality | None) -> list[Exclusion]:
    if quality is None or quality.label != "reject":
        return []
    return [Exclusion(IMAGE, "its quality is graded reject" if quality.is_fundus else "it is not a fundus photograph")]
