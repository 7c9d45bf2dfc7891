"""Turn a network's disc and fovea maps into one filled region and one point, or into nothing."""

import cv2
import numpy as np
import scipy

from napari_retina.imaging.frame import Frame
from napari_retina.segmentation import Point

MAP_SIDE = 512
MIN_DISC_DIAMETER = 0.045  # of the field's
MIN_DISC_CONFIDENCE = 0.8  # the mean probability inside it
MIN_FOVEA_PEAK = 0.5
FOVEA_FROM_DISC = (1.5, 5)  # disc diameters; 2.7 is usual


def find_disc(logits: np.ndarray, frame: Frame, field: np.ndarray) -> np.ndarray:
    inside = frame.mask_to_square(field, MAP_SIDE) > 0
    probability = scipy.special.expit(cv2.resize(logits, (MAP_SIDE, MAP_SIDE), interpolation=cv2.INTER_CUBIC)) * inside
    count, regions = cv2.connectedComponents((probability > 0.5).view(np.uint8))
    if count == 1:
        return np.zeros_like(field)
    found = regions > 0
    region = regions == np.bincount(regions[found], probability[found] ** 4).argmax()
    too_small = region.sum() < np.pi * (MIN_DISC_DIAMETER * MAP_SIDE / 2) ** 2
    if too_small or probability[region].mean() < MIN_DISC_CONFIDENCE:
        return np.zeros_like(field)
    outlines = cv2.findContours(region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    filled = cv2.fillPoly(np.zeros(region.shape, np.uint8), outlines, 255)
    # Smoothing closes the notches that vessels leave in the rim.
    return (frame.to_photograph(cv2.GaussianBlur(filled, (0, 0), np.sqrt(region.sum()) / 14)) > 127) & field


def find_fovea(logits: np.ndarray, frame: Frame, field: np.ndarray, disc: np.ndarray) -> Point | None:
    """Only beside a disc: alone, any dark patch can pass for a fovea."""
    side = len(logits)
    moments = cv2.moments(frame.mask_to_square(disc, side) / 255)
    if not (area := moments["m00"]):
        return None
    rows, columns = np.ogrid[:side, :side]
    down, across = rows - moments["m01"] / area, columns - moments["m10"] / area
    away = np.hypot(down, across) / (4 * area / np.pi) ** 0.5
    heat = (
        scipy.special.expit(logits)
        * (away > FOVEA_FROM_DISC[0])
        * (away < FOVEA_FROM_DISC[1])
        * (abs(down) < abs(across))
    )
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    near = np.hypot(rows - row, columns - column) < 0.04 * side
    weights = np.maximum(heat - heat.max() / 2, 0) * near
    # A peak at the rim is the flank of a fovea that lies beyond it.
    in_view = frame.mask_to_square(field, side)[np.hypot(rows - row, columns - column) < 0.025 * side].min() > 127
    if heat.max() < MIN_FOVEA_PEAK or not in_view or min(row, column, side - 1 - row, side - 1 - column) < 0.025 * side:
        return None
    centre = float((weights * rows).sum() / weights.sum()), float((weights * columns).sum() / weights.sum())
    return frame.point_to_photograph(centre, side)
