"""From a photograph to its masks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import scipy

from napari_retina.imaging.field import find_field
from napari_retina.imaging.frame import Frame
from napari_retina.networks.shipped import SEGMENTATION_MODEL
from napari_retina.pipeline.classes import settle_classes
from napari_retina.pipeline.landmarks import find_disc, find_fovea
from napari_retina.segmentation import Segmentation
from napari_retina.storage.photographs import as_rgb

VESSELS_ONLY = "the model gives vessels only, without artery and vein"
NO_COLOUR = "arteries cannot be told from veins reliably in a greyscale or red-free photograph"
UNTESTED = "arteries and veins are untested in ultra-widefield and scanning-laser images, which this seems to be"
WIDEFIELD_DISC = 0.06  # of the field's diameter; it is 0.13 in a 45° photograph
MIN_COLOURFULNESS = 0.01
SPECK_SHARE = 1 / 80  # of the field's diameter


class Model(Protocol):
    """A network that runs here or in another process."""

    @property
    def size(self) -> int: ...

    def __call__(self, *inputs: np.ndarray) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Prediction:
    """A network's logits, in its own square."""

    logits: dict[str, np.ndarray]
    frame: Frame
    field: np.ndarray

    def probability(self, name: str) -> np.ndarray:
        """At the photograph's size, and zero outside the field."""
        return self.frame.to_photograph(scipy.special.expit(self.logits[name])) * self.field


def segment(rgb: np.ndarray, model: str | Path | Model | None = None, device: str | None = None) -> Segmentation:
    """Vessel, artery, vein and disc masks, the field of view and the fovea, in the photograph's own pixels."""
    rgb = as_rgb(rgb)
    return segment_field(rgb, find_field(rgb), open_model(model, device))


def open_model(model: str | Path | Model | None, device: str | None) -> Model:
    if callable(model):
        return model
    from napari_retina.networks.inference import load_runner

    return load_runner(Path(model or SEGMENTATION_MODEL), device)


def segment_field(rgb: np.ndarray, field: np.ndarray, model: Model) -> Segmentation:
    return to_masks(predict(rgb, field, model), why_no_classes(rgb, field))


def predict(rgb: np.ndarray, field: np.ndarray, model: Model) -> Prediction:
    frame = Frame.around(field)
    aperture = cv2.threshold(frame.mask_to_square(field, model.size), 127, 255, cv2.THRESH_BINARY)[1]
    square = frame.to_square(rgb, model.size)
    # The network always sees the brighter half on the right, so it treats left and right eyes alike.
    brightness = cv2.reduce(square, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0].sum(1)
    step = 1 if brightness @ np.linspace(-1, 1, model.size) >= 0 else -1
    logits = model(*(np.ascontiguousarray(part[:, ::step]) for part in (square, aperture)))
    return Prediction({name: np.ascontiguousarray(part[:, ::step]) for name, part in logits.items()}, frame, field)


def to_masks(prediction: Prediction, why: str | None = None) -> Segmentation:
    logits, frame, field = prediction.logits, prediction.frame, prediction.field
    likely = cv2.convertScaleAbs(0.5 + 0.5 * np.tanh(logits["vessel"] / 2), alpha=255)
    _erase_specks(likely)
    vessel = (frame.to_photograph(likely) > 127) & field
    disc = find_disc(logits["disc"], frame, field) if "disc" in logits else np.zeros_like(field)
    fovea = find_fovea(logits["fovea"], frame, field, disc) if "fovea" in logits else None
    why = why if "artery" in logits else VESSELS_ONLY
    if not why and 0 < np.count_nonzero(disc) < np.pi * (WIDEFIELD_DISC * frame.side / 2) ** 2:
        why = UNTESTED
    if why:
        return Segmentation(vessel, np.zeros_like(field), np.zeros_like(field), disc, field, fovea, why)
    on_disc = frame.mask_to_square(disc, len(likely)) > 127
    only_artery, only_vein = settle_classes(likely > 127, logits["artery"], logits["vein"], on_disc)
    artery, vein = (vessel & (frame.to_photograph(other) < 160) for other in (only_vein, only_artery))
    return Segmentation(vessel, artery, vein, disc, field, fovea)


def _erase_specks(likely: np.ndarray) -> None:
    for outline in cv2.findContours(likely >> 7, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if np.hypot(*cv2.boundingRect(outline)[2:]) < SPECK_SHARE * len(likely):
            cv2.fillPoly(likely, [outline], 0)


def why_no_classes(rgb: np.ndarray, field: np.ndarray) -> str | None:
    step = max(max(field.shape) // 128, 1)
    pixels = rgb[::step, ::step][field[::step, ::step]].astype(float)
    # In greyscale, and in one channel shown in a tint, the channels all rise and fall together.
    strengths = np.linalg.svd(pixels, compute_uv=False)
    if len(strengths) < 3 or strengths[1] <= MIN_COLOURFULNESS * strengths[0]:
        return NO_COLOUR
    red, green, blue = pixels.mean(0)
    return UNTESTED if green > 0.9 * red and blue < 0.3 * green else None  # two lasers leave no blue
