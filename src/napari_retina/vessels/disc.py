"""The optic disc as a circle, from its mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_retina.errors import Unmeasurable
from napari_retina.vessels.sections import sample

MAX_HIDDEN_RIM = 0.2  # a cut this long takes 2 % off the diameter
MAX_SECOND_REGION = 0.25  # of the largest one's area; smaller ones are specks


@dataclass(frozen=True)
class Disc:
    centre: complex
    radius: float
    """Of the circle with the disc's area."""


def fit_disc(mask: np.ndarray, field: np.ndarray) -> Disc:
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not outlines:
        raise Unmeasurable("no optic disc was found or drawn")
    *others, outline = sorted(outlines, key=cv2.contourArea)
    if cv2.contourArea(outline) < 12:
        raise Unmeasurable("the optic disc's mask is only a few pixels")
    if others and cv2.contourArea(others[-1]) > MAX_SECOND_REGION * cv2.contourArea(outline):
        raise Unmeasurable("the optic disc's mask has more than one region")
    left, top, width, height = cv2.boundingRect(outline)
    moments = cv2.moments(cv2.fillPoly(np.zeros((height, width), np.uint8), [outline - (left, top)], 1), True)
    centre = complex(left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"])
    if moments["m00"] < 0.6 * cv2.contourArea(cv2.convexHull(outline)):
        raise Unmeasurable("the optic disc's mask is not a filled, round region")
    rim = outline[:, 0] @ (1, 1j) - centre
    beyond = centre + rim + np.maximum(2, 0.08 * abs(rim)) * np.exp(1j * np.angle(rim))
    if 1 - sample(field, beyond).mean() > MAX_HIDDEN_RIM:
        raise Unmeasurable("the optic disc is cut by the edge of the field of view")
    return Disc(centre, float(np.sqrt(moments["m00"] / np.pi)))
